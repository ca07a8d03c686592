#include "peak.hpp"

#include <fstream>
#include <stdexcept>
#include <string>

namespace stridepack::benchmarks {
namespace {

/// A line of /proc/self/status, such as "VmRSS:".
double status_bytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != key;) {
  }
  double kib = 0;
  if (!(status >> kib)) throw std::runtime_error("cannot read /proc/self/status");
  return kib * 1024;
}

}  // namespace

double peak_bytes(const Contestant& contestant) {
  contestant.tidy();
  std::ofstream reset_peak("/proc/self/clear_refs");
  if (!(reset_peak << "5" << std::flush))
    throw std::runtime_error("cannot reset the peak of memory");
  const double before = status_bytes("VmRSS:");
  contestant.repeat(1);
  const double peak = status_bytes("VmHWM:");
  contestant.tidy();
  return peak - before;
}

}  // namespace stridepack::benchmarks
