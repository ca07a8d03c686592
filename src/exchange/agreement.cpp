#include "exchange/agreement.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace stridepack::exchange {

void share_failure(Network& network, const Failure& own) {
  // The codes go first, so that only one rank's text is gathered.
  const auto codes = network.all_gather(std::string(own ? 1 : 0, own ? char(own->code()) : '\0'));
  const auto first = std::ranges::find_if_not(codes, &std::string::empty);
  if (first == codes.end()) return;
  const auto rank = first - codes.begin();
  const auto texts = network.all_gather(own && rank == network.rank() ? own->what() : "");
  detail::fail(static_cast<ErrorCode>(first->front()), "on rank {}: {}", rank, texts[rank]);
}

}  // namespace stridepack::exchange
