// Stands in for a GPU runtime. It answers as CUDA's driver does, for one range of addresses.
#include "preload/mock_gpu.hpp"

extern "C" {

MockGpu mock_gpu;

int cuPointerGetAttributes(unsigned count, const int* attributes, void** values,
                           unsigned long long address) {
  constexpr int attribute_memory_type = 2;
  constexpr int attribute_is_managed = 8;
  const bool known = --mock_gpu.ignored_queries < 0 &&
                     address - reinterpret_cast<unsigned long long>(mock_gpu.start) < mock_gpu.size;
  for (unsigned i = 0; i < count; ++i) {
    unsigned& value = *static_cast<unsigned*>(values[i]);
    if (attributes[i] == attribute_memory_type) value = known ? mock_gpu.memory_type : 0;
    if (attributes[i] == attribute_is_managed) value = known ? mock_gpu.is_managed : 0;
  }
  return mock_gpu.status;
}
}
