from pathlib import Path

from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.meson import MesonPackage

from spack.package import *


class Stridepack(MesonPackage, CudaPackage):
    """Packs, unpacks, copies and sends data that is not contiguous."""

    # The checkout that holds this recipe.
    git = (Path(__file__).resolve().parent / "../../../../../..").resolve().as_uri()

    version("main", branch="main")

    variant("cli", default=True, description="Build the stridepack command")
    variant("mpi", default=True, description="Build the MPI and preload libraries")
    variant("fortran", default=False, when="+mpi", description="Build the Fortran library")
    variant("python", default=False, description="Build the Python package")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("meson@1.0:", type="build")

    depends_on("fmt@9: +pic")
    depends_on("highway@1.0.3:")
    depends_on("isa-l@2.30:")
    depends_on("libzip@1.7:")
    depends_on("nlohmann-json@3.11:")
    depends_on("utf8cpp@3.2:")
    depends_on("cli11@2.1:", when="+cli")
    depends_on("mpi@3.1:", when="+mpi")
    depends_on("cuda@12.8:", when="+cuda")

    with when("+python"):
        extends("python")
        depends_on("python@3.11:", type=("build", "link", "run"))
        depends_on("py-nanobind@3.1:3", type="build")
        depends_on("py-numpy@2:", type=("build", "run"))
        depends_on("py-ml-dtypes@0.7:", type=("build", "run"))

    conflicts("%gcc@:11", msg="stridepack needs gcc 12 or later")
    requires("%gcc", when="+fortran", msg="the Fortran library needs gfortran")
    requires("default_library=shared", when="+fortran")
    requires("default_library=shared", when="+cuda")

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        # Some releases put the header in a folder of its own, and none has a pkg-config file.
        header = find(self.spec["utf8cpp"].prefix.include, "utf8.h")[0]
        env.append_path("CPATH", str(Path(header).parent))
        if self.spec.satisfies("+mpi"):
            env.set("MPICC", self.spec["mpi"].mpicc)

    def meson_args(self):
        args = ["-Dtests=disabled", "-Dbenchmarks=disabled"]
        for part in ("cli", "cuda", "fortran", "mpi", "python"):
            args.append(f"-D{part}={'enabled' if self.spec.satisfies('+' + part) else 'disabled'}")
        if self.spec.satisfies("+cuda") and not self.spec.satisfies("cuda_arch=none"):
            args.append("-Dgpu_architectures=" + ",".join(self.spec.variants["cuda_arch"].value))
        if self.spec.satisfies("+python"):
            args.append("-Dpython_interpreter=" + self.spec["python"].command.path)
            args.append(f"-Dpython.platlibdir={python_platlib}")
        return args
