// A tensor file that the ranks of a job write together.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "exchange/ballot.hpp"
#include "exchange/network.hpp"
#include "files/writer.hpp"
#include "stridepack/api.h"

namespace stridepack::exchange {

/// Rank 0 creates and publishes the files, and each rank writes to them itself. Making one is
/// collective, and then each rank calls `commit` or `discard`. Failures are shared as by `agree`.
class STRIDEPACK_API JointWriter : public detail::Writer, public Participant {
 public:
  static std::shared_ptr<JointWriter> make(std::unique_ptr<Network> network,
                                           const std::function<detail::SavePlan()>& make_plan,
                                           const Output& output, const Poll& poll);

  void commit(const Poll& poll) override;
  /// Makes the other ranks' `commit` throw, and waits for none of them.
  void discard() noexcept override;
  void leave() noexcept override { discard(); }
  /// Also after `commit`.
  bool settle() noexcept override;

 private:
  using Writer::Writer;

  void publish_together(std::shared_ptr<Files> files, const Poll& poll);

  std::mutex talking_;  ///< Guards the rest.
  std::unique_ptr<Network> network_;
  std::optional<Ballot> ballot_;
};

}  // namespace stridepack::exchange
