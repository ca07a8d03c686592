// The groups of races in stridepack_bench. Each has a table in tables.py and a section in
// docs/benchmarks/.
#pragma once

namespace stridepack::benchmarks {

/// "pack", "fragments" and "threads".
void add_move_races();

/// "seek" and "build".
void add_long_list_races();

/// "checksum" and "external32".
void add_stage_races();

/// "copy".
void add_copy_races();

/// "files".
void add_file_races();

}  // namespace stridepack::benchmarks
