#include "mpi/types/cache.hpp"

#include <list>
#include <mutex>
#include <utility>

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

}  // namespace

MPI_Datatype cached_export(const Datatype& type) {
  return type.node().exported.get<Exported>([&] { return Exported(type); }).handle();
}

}  // namespace stridepack::mpi
