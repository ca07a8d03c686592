# A user's project. packages.sh adds the program and the wrap file.
project('user', 'cpp', default_options: ['cpp_std=c++20', 'buildtype=release'])
executable('program', 'program.cpp', dependencies: dependency('stridepack'))
