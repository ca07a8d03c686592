core_sources += files('memory_map.cpp', 'svg.cpp')
