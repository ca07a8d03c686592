# In place of upstream's, which does not name the licence.
project('cli11', version: '2.6.1')
licenses = files('LICENSE')

meson.override_dependency('CLI11', declare_dependency(include_directories: 'include'))
