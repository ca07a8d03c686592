project('utfcpp', version: '4.0.5')
licenses = files('LICENSE')

meson.override_dependency('utf8cpp', declare_dependency(include_directories: 'source'))
