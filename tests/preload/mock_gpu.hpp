// What the mock GPU runtime answers. It exports one of these as `mock_gpu`.
#pragma once

#include <cstddef>

struct MockGpu {
  static constexpr unsigned pinned = 1;
  static constexpr unsigned device = 2;
  static constexpr int not_initialized = 3;
  static constexpr int unknown_error = 999;

  const void* start = nullptr;
  std::size_t size = 0;
  unsigned memory_type = device;
  unsigned is_managed = 0;
  int status = 0;
  int ignored_queries = 0;  ///< The range is owned only after so many.
};
