// A tensor file that the ranks of a job write together.
#pragma once

#include <functional>
#include <memory>

#include "exchange/network.hpp"
#include "files/writer.hpp"
#include "stridepack/api.h"

namespace stridepack::exchange {

/// Rank 0 creates and publishes the files, and each rank writes to them itself. Making one is
/// collective, and so is the first `commit` or `discard`. Whatever fails on a rank, that rank
/// throws it, and the others throw the failure of the lowest.
class STRIDEPACK_API JointWriter : public detail::Writer {
 public:
  static std::shared_ptr<JointWriter> make(std::unique_ptr<Network> network,
                                           const std::function<detail::SavePlan()>& make_plan,
                                           const Output& output, const Poll& poll);

  void commit(const Poll& poll) override;
  /// Makes the other ranks' `commit` throw.
  void discard() noexcept override;

 private:
  using Writer::Writer;

  std::unique_ptr<Network> network_;  ///< Null once it is committed or discarded.
};

}  // namespace stridepack::exchange
