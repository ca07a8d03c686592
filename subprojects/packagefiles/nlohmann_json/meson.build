# In place of upstream's, which does not name the licence.
project('nlohmann_json', version: '3.11.3')
licenses = files('LICENSE.MIT')

meson.override_dependency('nlohmann_json', declare_dependency(include_directories: 'single_include'))
