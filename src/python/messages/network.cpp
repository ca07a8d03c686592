#include "python/messages/network.hpp"

#include <climits>
#include <utility>

#include "base/arithmetic.hpp"
#include "python/export.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/explain.hpp"

namespace stridepack::python {
namespace {

using std::int64_t;

/// Shorter blocks are packed by stridepack, since MPICH is slower on them.
constexpr int64_t min_typed_block_bytes = 512;

/// The state of one `over_network`.
struct NetworkUse {
  bool interruptible;
  std::exception_ptr raised = nullptr;
};
constinit thread_local NetworkUse* network_use = nullptr;

[[noreturn]] void report_raised() { detail::fail(ErrorCode::mpi, "Python raised an exception"); }

/// As `call_back`, but an exception of Python's is kept for `over_network` to raise.
template <class Step>
auto in_python(const Step& step) {
  return call_back([&] {
    try {
      return step();
    } catch (const nb::python_error&) {
      if (!network_use->raised) network_use->raised = std::current_exception();
    }
    report_raised();
  });
}

/// What MPI is given for a layout.
struct HostItems {
  int64_t offset_bytes;
  int64_t count;
  nb::object datatype;
  nb::object committed = {};  ///< Owns a derived datatype.
};

class MpiTransfer : public exchange::Transfer {
 public:
  MpiTransfer(nb::object comm, int peer, int tag, HostItems items)
      : comm_(std::move(comm)), peer_(peer), tag_(tag), items_(std::move(items)) {}
  MpiTransfer(const MpiTransfer&) = delete;
  MpiTransfer& operator=(const MpiTransfer&) = delete;
  ~MpiTransfer() override { take_gil(); }

  void send(const std::byte* origin) override { start(mpi4py::isend, origin); }
  void receive(std::byte* origin) override { start(mpi4py::irecv, origin); }

  bool test() override {
    return !request_.is_valid() || in_python([&] {
      if (has_finished(request_)) return true;
      // After Ctrl-C, the executor must not wait for the receiver of what it has lent.
      if (sends_ && network_use->raised) report_raised();
      if (network_use->interruptible && !network_use->raised) check_signals();
      return false;
    });
  }

  bool cancel() override {
    return in_python([&] { return is_true(host.module.attr("cancel")(std::move(request_))); });
  }

 private:
  void start(Method& method, const std::byte* origin) {
    sends_ = &method == &mpi4py::isend;
    const HostBuffer buffer{detail::displaced(origin, items_.offset_bytes), items_.count,
                            items_.datatype};
    in_python([&] { request_ = method(comm_, buffer, peer_, tag_); });
  }

  nb::object comm_;
  int peer_;
  int tag_;
  HostItems items_;
  nb::object request_;
  bool sends_ = false;
};

nb::bytes letter_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

std::vector<std::string> texts_in(nb::handle letters) {
  std::vector<std::string> texts;
  for (const nb::handle letter : letters) {
    const nb::bytes bytes(letter);
    texts.emplace_back(bytes.c_str(), bytes.size());
  }
  return texts;
}

class MpiNetwork : public exchange::Network {
 public:
  explicit MpiNetwork(nb::handle comm)
      : comm_(nb::borrow(comm)),
        rank_(nb::cast<int>(comm_.attr("rank"))),
        size_(nb::cast<int>(comm_.attr("size"))) {}
  MpiNetwork(const MpiNetwork&) = delete;
  MpiNetwork& operator=(const MpiNetwork&) = delete;
  ~MpiNetwork() override { take_gil(); }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  std::vector<std::string> all_gather(const std::string& own) override {
    return in_python(
        [&] { return texts_in(host.module.attr("all_gather")(comm_, letter_of(own))); });
  }

  std::map<int, std::string> all_to_all(const std::map<int, std::string>& letters) override {
    return in_python([&] {
      nb::list sent;
      for (int peer = 0; peer < size_; ++peer) {
        sent.append(letter_of(letters.contains(peer) ? letters.at(peer) : ""));
      }
      std::vector<std::string> all = texts_in(host.module.attr("all_to_all")(comm_, sent));
      std::map<int, std::string> arrived;
      for (int peer = 0; peer < size_; ++peer) {
        if (!all[peer].empty()) arrived[peer] = std::move(all[peer]);
      }
      return arrived;
    });
  }

  std::unique_ptr<exchange::Transfer> open(int peer, int tag, const Datatype& type,
                                           int64_t count) override {
    const int64_t bytes = packed_size(type, count);
    const int64_t block_bytes = bytes == 0 ? 0 : mean_block_bytes(type, count);
    if (block_bytes < std::min(bytes, min_typed_block_bytes)) return nullptr;
    return in_python([&] {
      HostItems items{type.true_lb(), bytes, nb::borrow(host.packed)};
      if (block_bytes != bytes || bytes > INT_MAX) {
        const nb::object committed = host.module.attr("exported")(
            nb::cpp_function([&](const Exporter& exporter) { exporter(contiguous(count, type)); }));
        items = {0, 1, committed.attr("datatype"), committed};
      }
      return std::make_unique<MpiTransfer>(comm_, peer, tag, std::move(items));
    });
  }

 private:
  nb::object comm_;
  int rank_;
  int size_;
};

}  // namespace

std::unique_ptr<exchange::Network> network_of(nb::handle comm) {
  return std::make_unique<MpiNetwork>(comm);
}

void over_network(bool interruptible, const std::function<void()>& job) {
  NetworkUse use{interruptible};
  NetworkUse* const outer = std::exchange(network_use, &use);
  std::exception_ptr thrown;
  drop_gil();
  try {
    job();
  } catch (...) {
    thrown = std::current_exception();
  }
  take_gil();
  network_use = outer;
  if (use.raised || thrown) std::rethrow_exception(use.raised ? use.raised : thrown);
}

}  // namespace stridepack::python
