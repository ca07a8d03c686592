#!/usr/bin/env python3
"""Chooses an MPI library for src/mpi/meson.build, and prints what is known of it.

Each line is a key, two tabs, and values between tabs. A failure prints its reason instead, and
exits with 2 if MPICC is at fault. This file is not executable, so that Meson runs it with its own
Python, which may be 3.7.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

SYSTEM_FOLDER = re.compile(r"(/usr)?/(bin|include|lib(64)?(/[^/]+-linux-[^/]+)?)")
DERIVATIVE = re.compile(r"#define (I_MPI|MVAPICH2?|CRAY_MPICH)_VERSION ")
PROGRAM = "#include <mpi.h>\nint main(void) { return MPI_Init(0, 0); }\n"


class Unusable(Exception):
    pass


def is_system(folder: Path) -> bool:
    return SYSTEM_FOLDER.fullmatch(str(folder.resolve())) is not None


def output(command: list[str], text: str = "") -> str:
    try:
        ended = subprocess.run(command, input=text, capture_output=True, text=True)
    except OSError as error:
        raise Unusable(f"{command[0]} can't be run: {error.strerror}") from None
    if ended.returncode != 0:
        raise Unusable(
            "\n".join([f"`{' '.join(command)}` failed:", *ended.stderr.splitlines()[:10]])
        )
    return ended.stdout


def split(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        raise Unusable(f"`{command.strip()}` has an open quote") from None


def words_of(wrapper: list[str]) -> Iterator[str]:
    """What the wrapper gives the compiler and, unwrapped, the linker."""
    is_cray = Path(wrapper[0]).name in ("cc", "ftn")
    queries = ["--cray-print-opts=cflags", "--cray-print-opts=libs"] if is_cray else ["-show"]
    for query in queries:
        for word in split(output([*wrapper, query])):
            if word.startswith("-Wl,"):
                yield from word.split(",")[1:]
            elif word != "-Xlinker":
                yield word


def flags_of(wrapper: list[str]) -> dict[str, list[str]]:
    """Only those that find and link MPI, since the wrapper's compiler may not be ours."""
    folders: dict[str, list[Path]] = {"-I": [], "-isystem": [], "-L": [], "-rpath": []}
    common, libraries = [], []
    words = words_of(wrapper)
    for word in words:
        option = re.fullmatch(r"(-I|-isystem|-L|--?rpath(?!-))=?(.*)", word)
        if option:
            kind = option[1].replace("--", "-")
            folders[kind] += map(Path, (option[2] or next(words, "")).split(":"))
        elif word == "-pthread":
            common.append(word)
        elif re.fullmatch(r"-l.+|/.*\.(a|so[.0-9]*)", word):
            libraries.append(word)

    def own(paths: list[Path]) -> list[str]:
        # A relative one, as an empty entry is, would load libraries from the working directory.
        present = (path for path in dict.fromkeys(paths) if path.is_absolute() and path.is_dir())
        return [str(path) for path in present if not is_system(path)]

    def whole_path(word: str) -> str:
        files = [folder / f"lib{word[2:]}.{end}" for folder in folders["-L"] for end in ("so", "a")]
        return next((str(file) for file in files if word.startswith("-l") and file.exists()), word)

    files = [whole_path(word) for word in libraries]
    homes = [Path(file).resolve().parent for file in files if re.match(r"/.*/libmpi[^/]*$", file)]
    rpath = own(homes + folders["-rpath"])
    search = ["-L" + path for path in own(folders["-L"])] + ["-Wl,-rpath," + path for path in rpath]
    # A linker with a root of its own, as conda's has, does not see what the library itself needs.
    search.append("-Wl,--allow-shlib-undefined")
    return {
        # Not -isystem, which would let another dependency's folder supply another mpi.h.
        "compile": ["-I" + path for path in own(folders["-I"] + folders["-isystem"])] + common,
        # By their paths, so that no folder of LDFLAGS supplies another libmpi.
        "link": search + files + common,
        "link_by_name": search + libraries + common,
        "libdir": [str(home) for home in homes[:1]],
        "rpath": rpath,
    }


def companions(folders: list[Path], suffixes: list[str]) -> dict[str, list[str]]:
    """The launcher and the Fortran wrapper. On Debian, a name without a suffix may be another's."""

    def first(*names: str) -> list[str]:
        files = [path / (name + end) for path in folders for end in suffixes for name in names]
        return [str(file) for file in files if os.access(file, os.X_OK)][:1]

    # Intel's mpirun starts whichever Hydra is first on the PATH.
    found = {"launcher": first("mpiexec", "mpirun"), "fortran": first("mpif90", "mpifort", "ftn")}
    if found["fortran"]:
        try:
            output([*found["fortran"], "--version"])  # Its compiler may be missing.
            found.update({"fortran_" + key: x for key, x in flags_of(found["fortran"]).items()})
        except Unusable:
            found["fortran"] = []
    return found


def describe_wrapper(wrapper: list[str], compiler: list[str]) -> dict[str, list[str]]:
    path = Path(shutil.which(wrapper[0]) or wrapper[0]).absolute()
    flags = flags_of(wrapper)
    compile_c = [*compiler, *flags["compile"], "-x", "c", "-"]
    macros = output([*compile_c, "-E", "-dM"], PROGRAM)
    if "#define OPEN_MPI " in macros:
        family = "openmpi"
    elif "#define MPICH_VERSION " in macros:
        family = "mpich"
    else:
        raise Unusable("its mpi.h is not that of Open MPI, of MPICH, or of a derivative of either")
    with tempfile.TemporaryDirectory() as folder:
        output([*compile_c, "-x", "none", *flags["link"], "-o", folder + "/program"], PROGRAM)
    suffix = path.name[len("mpicc") :] if path.name.startswith("mpicc") else ""
    return {
        "wrapper": [str(path)],
        "family": [family],
        "derivative": DERIVATIVE.findall(macros),
        **flags,
        **companions([path.parent, path.resolve().parent], ["." + family, suffix]),
    }


def describe_package(family: str, prefix: str, libdir: str) -> dict[str, list[str]]:
    home = Path(libdir, "libmpi.so").resolve().parent
    return {
        "family": [family],
        "libdir": [libdir],
        "rpath": [] if is_system(home) else [libdir],
        **companions([Path(prefix, "bin")], ["." + family, ""]),
    }


def wrappers_on_path(system: bool) -> list[Path]:
    files = []
    for folder in map(Path, os.get_exec_path()):
        if is_system(folder) == system:
            is_cray = "CRAY_MPICH_DIR" in os.environ and (folder / "ftn").exists()
            names = ["cc"] if is_cray else ["mpicc", "mpicc.openmpi", "mpicc.mpich"]
            files += [folder / name for name in names]
    return [file for file in files if os.access(file, os.X_OK)]


def choose(asked: argparse.Namespace) -> dict[str, list[str]]:
    def first_of(wrappers: list[list[str]]) -> dict[str, list[str]]:
        for wrapper in wrappers:
            try:
                found = describe_wrapper(wrapper, asked.compiler)
            except Unusable as reason:
                if asked.also:
                    continue
                problem = f"the MPI wrapper {wrapper[0]} is of no use: {reason}"
                raise Unusable(f"{problem}\nTo choose another, set MPICC") from None
            if asked.family in ("auto", *found["family"]):
                return found
        return {}

    def on_path(system: bool) -> dict[str, list[str]]:
        return {} if asked.cross else first_of([[str(file)] for file in wrappers_on_path(system)])

    setting = os.environ.get("MPICC", "")
    named = [setting] if Path(setting).is_file() else split(setting)
    found = first_of([named] if named else [])
    if named and not found and not asked.also:
        raise Unusable(f"MPICC is {named[0]}, which is not the {asked.family} of -Dmpi_library")
    package = describe_package(*asked.package) if asked.package else {}
    # Ninja configures again by itself, perhaps without the variable or the module.
    if not found and asked.memory.exists() and (asked.build / "build.ninja").exists():
        lines = [line.split("\t") for line in asked.memory.read_text().splitlines()]
        before = {key: values for key, _, *values in lines}
        if "wrapper" not in before:
            found = package
        elif Path(before["wrapper"][0]).exists():
            found = before
    found = found or on_path(system=False) or package or on_path(system=True)
    if not found:
        kind, name = ("MPI", "openmpi") if asked.family == "auto" else (asked.family,) * 2
        raise Unusable(
            f"neither MPICC, mpicc nor pkg-config leads to {kind}. Load its module, or set MPICC. "
            f"On Debian, install lib{name}-dev"
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--family", required=True)
    parser.add_argument("--also", action="store_true", help="it is not the first host")
    parser.add_argument("--cross", action="store_true", help="the PATH is another machine's")
    parser.add_argument("--package", nargs=3, metavar=("FAMILY", "PREFIX", "LIBDIR"))
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--memory", type=Path, required=True, help="keeps the choice")
    parser.add_argument("--compiler", nargs=argparse.REMAINDER, required=True)
    asked = parser.parse_args()
    try:
        found = choose(asked)
    except Unusable as reason:
        print(reason)
        sys.exit(2 if os.environ.get("MPICC") else 1)
    text = "".join("\t".join([key, "", *values]) + "\n" for key, values in found.items() if values)
    asked.memory.write_text(text)
    print(text, end="")


if __name__ == "__main__":
    main()
