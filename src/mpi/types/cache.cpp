#include "mpi/types/cache.hpp"

#include <atomic>
#include <list>
#include <mutex>
#include <utility>
#include <variant>

#include "datatype/node.hpp"
#include "mpi/finalize.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::mpi {
namespace {

/// A datatype may die on a thread that must not call MPI, or after `MPI_Finalize`. So its handle is
/// only retired then, and is freed by the next export or by `MPI_Finalize`.
class Handles {
 public:
  using Entry = std::list<Type>::iterator;

  Entry add(Type type) {
    const std::scoped_lock lock(mutex_);
    retired_.clear();
    return live_.insert(live_.end(), std::move(type));
  }

  void retire(Entry entry) noexcept {
    const std::scoped_lock lock(mutex_);
    retired_.splice(retired_.end(), live_, entry);
  }

  void finalize() noexcept {
    const std::scoped_lock lock(mutex_);
    retired_.clear();
    for (Type& type : live_) type = Type();
  }

 private:
  std::mutex mutex_;
  std::list<Type> live_;
  std::list<Type> retired_;
};

Type export_if_affordable(const Datatype& type) try {
  return export_type(type);
} catch (const Error& error) {
  if (error.code() != ErrorCode::limit) throw;
  return {};
}

class Exported {
 public:
  explicit Exported(const Datatype& type) : entry_(handles_.add(export_if_affordable(type))) {}
  Exported(const Exported&) = delete;
  Exported& operator=(const Exported&) = delete;
  ~Exported() { handles_.retire(entry_); }

  [[nodiscard]] MPI_Datatype handle() const { return entry_->get(); }

 private:
  Handles& handles_ = finalized_with_mpi<Handles>();
  Handles::Entry entry_;
};

/// The entries of its lists. Those of a part that is used twice count twice, up to about `most`.
std::int64_t listed_blocks(const Datatype& type, std::int64_t most) {
  const detail::Arrangement& shape = type.node().shape;
  const auto* const blocks = std::get_if<detail::Blocks>(&shape);
  std::int64_t listed = blocks != nullptr ? blocks->count() : 0;
  for (const Datatype& part : children(shape)) {
    if (listed < most) listed += listed_blocks(part, most - listed);
  }
  return listed;
}

/// What a datatype's node keeps.
struct Export {
  static const Export& of(const Datatype& type) {
    // Exporting a listed block takes Open MPI 4.1 about as long as staging this much, on a Zen 5.
    constexpr std::int64_t bytes_per_listed_block = 1024;
    return type.node().exported.get<Export>(
        [&] { return Export{listed_blocks(type, 1 << 16) * bytes_per_listed_block, {}}; });
  }

  mutable std::atomic<std::int64_t> unpaid_bytes;
  detail::Slot exported;
};

}  // namespace

MPI_Datatype cached_export(const Datatype& type) {
  return Export::of(type).exported.get<Exported>([&] { return Exported(type); }).handle();
}

bool repays_export(const Datatype& type, std::int64_t bytes) {
  std::atomic<std::int64_t>& unpaid = Export::of(type).unpaid_bytes;
  return unpaid <= 0 || (unpaid -= bytes) <= 0;
}

}  // namespace stridepack::mpi
