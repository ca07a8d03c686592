package_files = files(
  '__init__.py',
  '_allocation.py',
  '_arguments.py',
  '_call_site.py',
  '_convertor.py',
  '_copy.py',
  '_create.py',
  '_datatype.py',
  '_dtypes.py',
  '_errors.py',
  '_exchanges.py',
  '_foreign_arrays.py',
  '_group.py',
  '_host.py',
  '_input_streams.py',
  '_lists.py',
  '_load.py',
  '_messages.py',
  '_mpi.py',
  '_mpi_items.py',
  '_mpi_types.py',
  '_output.py',
  '_records.py',
  '_save.py',
  '_tensor_file.py',
  '_torch.py',
  '_view.py',
  'py.typed',
)
python.install_sources(package_files, subdir: 'stridepack', install_tag: 'python-runtime')

extension = python.extension_module(
  '_core', binding_sources,
  cpp_args: version_argument,
  dependencies: [core_dep, dlpack_dep, nanobind_headers],
  link_with: nanobind,
  link_args: '-Wl,--version-script=' + extension_exports,
  link_depends: extension_exports,
  # Most of the time of each file would go into nanobind's headers.
  override_options: ['unity=on', 'unity_size=1000'],
  install: true,
  install_tag: 'python-runtime',
  subdir: 'stridepack',
  kwargs: abi_settings,
)
python_package = [extension]
# With these copies, the package can be imported from src/python in the build directory.
foreach file : package_files
  python_package += import('fs').copyfile(file)
endforeach

# The stub's generator imports the extension. That takes a Python for the same processor, and a
# sanitizer's runtime would have to be loaded before it.
user_flags = ' '.join(get_option('cpp_args') + get_option('cpp_link_args'))
if meson.is_cross_build() or get_option('b_sanitize') != 'none' or user_flags.contains('-fsanitize=')
  message('The Python package will lack _core.pyi, since this build can\'t load its extension.')
else
  python_package += custom_target(
    output: '_core.pyi',
    command: [
      python, '-m', 'nanobind.stubgen', '--quiet', '--include-private',
      '--import', '@OUTDIR@', '--module', '_core', '--output-file', '@OUTPUT@',
    ],
    depends: extension,
    install: true,
    install_dir: python.get_install_dir() / 'stridepack',
    install_tag: 'python-runtime',
  )
endif
alias_target('python', python_package)
