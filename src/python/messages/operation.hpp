// A send or a receive, and what it may use while it has the turn.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <vector>

#include "base/recent.hpp"
#include "python/messages/mailbox.hpp"
#include "python/tensor.hpp"
#include "wire/tiles.hpp"

namespace stridepack::python {

/// Memory for one MPI message.
struct Buffer {
  [[nodiscard]] std::byte* data() const { return memory.get(); }

  std::unique_ptr<std::byte[]> memory;
  std::int64_t capacity = 0;
  /// mpi4py's specification of its first `specified_bytes`, which is kept for the next message.
  nb::object specification;
  std::int64_t specified_bytes = -1;
};

/// The MPI messages of one tensor that are under way at once.
inline constexpr std::size_t max_flights = 4;

/// It is created and destroyed with the GIL. All that is not atomic needs the turn, until it is
/// over.
class Operation {
 public:
  using Earlier = std::span<const std::shared_ptr<Operation>>;

  /// `mailbox` holds a `Mailbox`.
  Operation(nb::object mailbox, bool is_receive, nb::handle given_peer, nb::handle given_tag);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  /// Nothing has been sent or consumed if it throws.
  virtual void start(Earlier /*earlier*/) {}
  /// Never waits, and returns whether it got further. It may be called again after an exception
  /// that is no `Exception` to Python.
  virtual bool advance(Earlier earlier) = 0;
  /// Gives MPI all that it still has to send as messages, so that others may follow with its tag.
  virtual void flush() {}
  /// The process is about to end.
  virtual void give_up() {}

  /// Calls `step`, and keeps its error unless there is one already. Returns whether it had none.
  template <class Step>
  bool attempt(const Step& step) {
    try {
      step();
      return true;
    } catch (...) {
      keep_failure();
      return false;
    }
  }

  [[nodiscard]] bool shares_mailbox(const Operation& other) const {
    return &mailbox_ == &other.mailbox_ && receives == other.receives;
  }
  [[nodiscard]] bool has_flights() const { return !flights_.empty(); }

  const bool receives;
  /// A receive replaces its wildcards when it matches a message.
  int peer;
  int tag;
  bool matched = false;
  /// Whether Python code may run between its start and its end.
  bool detached = false;
  /// The array is not touched again, but for what MPI has been lent.
  std::atomic<bool> abandoned = false;
  std::atomic<bool> over = false;
  nb::object result = nb::none();
  nb::object failure;  ///< An exception.

 protected:
  struct Flight {
    nb::object request;
    Buffer buffer;  ///< Empty if the array itself is lent.
    std::int64_t bytes = 0;
    nb::object specification;
  };

  /// A list of one, for `lent` memory or else with a buffer. It takes the GIL.
  static std::list<Flight> new_flight(std::int64_t bytes, std::byte* lent);
  /// Ends the first flight, and takes the GIL.
  void land();
  static void copy_tile(const wire::TileCopier& copier, const wire::TileCopier::Tile& tile,
                        std::byte* packed);
  /// The same for memory that another core holds.
  static void copy_piped_tile(const wire::TileCopier& copier, const wire::TileCopier::Tile& tile,
                              std::byte* shared, detail::Direction direction);
  /// Whether the array may still be used.
  bool may_use(const Array& array);

  nb::object mailbox_object_;
  Mailbox& mailbox_;
  std::list<Flight> flights_;

 private:
  /// Those of messages that are over are used again, since fresh pages cost more than the copy.
  static Buffer take_buffer(std::int64_t bytes);
  void keep_failure();
};

/// `attended` says that it will be advanced until it is over, whatever else this rank does.
std::shared_ptr<Operation> make_send(nb::object mailbox, Array source, nb::handle dest,
                                     nb::handle tag, bool attended);
/// The same values in memory of their own, with zeros in the gaps of records.
Array held_apart(const Array& source);

struct ReceiveOptions {
  nb::object out;  ///< May be None.
  std::optional<Array> target;
  bool for_torch;
  Overflow overflow;
};
std::shared_ptr<Operation> make_receive(nb::object mailbox, nb::handle source, nb::handle tag,
                                        ReceiveOptions options);

/// A program sends the same layouts again and again. An operation may outlast its value's place.
template <class Value>
using Recent = detail::Recent<std::shared_ptr<Value>, 32>;

/// It may drop the GIL for a while.
inline void copy_parts(const Array& source, const Array& target) {
  for_each_part(source, target, [](const View& from, const View& to) {
    without_gil(to.elements(), [&] { copy(from, to); });
  });
}

inline bool same_layout(const Layout& a, const Layout& b) {
  return a.format() == b.format() && a.offset_bits() == b.offset_bits() && a.shape() == b.shape() &&
         a.strides_bits() == b.strides_bits();
}

inline bool has_gaps(const Array& array) {
  return array.has_records() && is_true(array.record.attr("has_gaps"));
}

}  // namespace stridepack::python
