# The package carries the licences of what is compiled into it, but for the system's libraries.
licenses = {'dlpack': files('../../../third_party/dlpack/LICENSE')}
foreach wrap, dep : libraries_used
  if dep.type_name() == 'internal'
    licenses += {wrap: subproject(wrap).get_variable('licenses', [])}
  endif
endforeach
licenses += {
  'nanobind': configure_file(
    command: [python, files('of_nanobind.py')],
    capture: true,
    output: 'LICENSE',
  ),
}
foreach name, texts : licenses
  install_data(
    texts,
    install_dir: python.get_install_dir() / 'stridepack' / 'licenses' / name,
    install_tag: 'python-runtime',
  )
endforeach
