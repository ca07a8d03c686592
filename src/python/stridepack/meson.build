package_files = files(
  '__init__.py',
  '_arguments.py',
  '_call_site.py',
  '_contents.py',
  '_convertor.py',
  '_copy.py',
  '_core.pyi',
  '_datatype.py',
  '_dtypes.py',
  '_errors.py',
  '_laid_out.py',
  '_mpi.py',
  '_mpi_types.py',
  '_results.py',
  '_save.py',
  '_sources.py',
  '_tensor_file.py',
  '_torch.py',
  '_view.py',
  'py.typed',
)
python.install_sources(package_files, subdir: 'stridepack', install_tag: 'python-runtime')

python_package = [
  python.extension_module(
    '_core', binding_sources,
    cpp_args: version_argument,
    dependencies: [core_dep, nanobind_headers],
    link_with: nanobind,
    link_args: '-Wl,--exclude-libs,ALL',
    # Most of the time of each file would go into nanobind's headers.
    override_options: ['unity=on', 'unity_size=1000'],
    install: true,
    install_tag: 'python-runtime',
    subdir: 'stridepack',
  ),
]
# With these copies, the package can be imported from src/python in the build directory.
foreach file : package_files
  python_package += import('fs').copyfile(file)
endforeach
alias_target('python', python_package)
