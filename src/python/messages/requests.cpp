// Sends and receives as Python calls them.
#include <atomic>
#include <utility>

#include "python/messages/progress.hpp"
#include "tensor/overlapping.hpp"

namespace stridepack::python {
namespace {

/// That of the last call is kept, since mpi4py takes a tenth of a short message's time to find it.
nb::object mailbox_of(nb::handle comm) {
  static auto& last = *new std::pair<nb::object, nb::object>;
  static nb::ft_mutex mutex;
  {
    const nb::ft_lock_guard lock(mutex);
    if (comm.is(last.first) && !nb::inst_ptr<Mailbox>(last.second)->closed()) return last.second;
  }
  nb::object mailbox = package.mailbox_of(comm);
  std::pair found(nb::borrow(comm), mailbox);
  const nb::ft_lock_guard lock(mutex);
  last.swap(found);
  return mailbox;
}

/// Whether a thread advances what nobody waits for.
bool is_served() {
  static std::atomic<bool> served = false;
  if (!served && is_true(host.module.attr("start_serving")())) served = true;
  return served;
}

Array source_of(nb::handle array) {
  Array source = array_of(array);
  source.use(false);
  return source;
}

ReceiveOptions receive_options(nb::handle out, std::string_view framework, nb::handle overflow) {
  if (framework != "numpy" && framework != "torch") {
    detail::fail(ErrorCode::invalid_argument, "framework is '{}', but must be 'numpy' or 'torch'",
                 framework);
  }
  ReceiveOptions options{nb::borrow(out), {}, framework == "torch", overflow_of(overflow)};
  if (out.is_none()) return options;
  const Array& target = options.target.emplace(array_of(out));
  detail::require_writable(target.core);
  target.use(true);
  return options;
}

void require_status(nb::handle status) {
  if (!status.is_none()) host.module.attr("require_status")(status);
}

/// Python's `Request`.
class Ticket {
 public:
  /// A blocking call's operation, like a receive, ends with its request.
  Ticket(std::shared_ptr<Operation> operation, bool blocks)
      : operation_(std::move(operation)), abandons_(blocks || operation_->receives) {
    const ReturnsWithGil returns;
    operation_->detached = !blocks;
    try {
      post(operation_);
    } catch (...) {
      operation_->abandoned = true;
      throw;
    }
  }
  Ticket(Ticket&&) = default;
  Ticket& operator=(Ticket&&) = delete;
  ~Ticket() {
    if (operation_ && abandons_) operation_->abandoned.store(true, std::memory_order_release);
  }

  bool test() {
    const ReturnsWithGil returns;
    if (!operation_->over) advance_all();
    return operation_->over;
  }

  void finish() {
    const ReturnsWithGil returns;
    wait_until_over(*operation_);
  }

  nb::object wait(nb::handle status) {
    require_status(status);
    finish();
    const Operation& operation = *operation_;
    if (!status.is_none() && operation.receives) {
      status.attr("Set_source")(operation.peer);
      status.attr("Set_tag")(operation.tag);
    }
    if (!operation.failure.is_valid()) return operation.result;
    PyErr_SetObject(operation.failure.type().ptr(), operation.failure.ptr());
    throw nb::python_error();
  }

  bool cancel() {
    const ReturnsWithGil returns;
    const Turn turn;
    take_gil();
    Operation& operation = *operation_;
    if (!operation.receives || operation.matched || operation.over) return false;
    operation.result = nb::none();
    return operation.over = true;
  }

  /// An error that has been raised may lead back here, through the frames of its traceback.
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    const auto& operation = nb::inst_ptr<Ticket>(self)->operation_;
    if (operation.use_count() == 1) Py_VISIT(operation->failure.ptr());
    return 0;
  }

 private:
  std::shared_ptr<Operation> operation_;
  bool abandons_;
};

/// What a signal leaves unfinished is wound up by the thread that serves.
template <class Call>
nb::object blocking(const Call& call) {
  try {
    return call();
  } catch (const nb::python_error&) {
    is_served();
    throw;
  }
}

void send_array(nb::handle comm, nb::handle array, nb::handle dest, nb::handle tag) {
  auto send = make_send(mailbox_of(comm), source_of(array), dest, tag, true);
  blocking([&] { return Ticket(std::move(send), true).wait(nb::none()); });
}

Ticket isend_array(nb::handle comm, nb::handle array, nb::handle dest, nb::handle tag) {
  nb::object mailbox = mailbox_of(comm);
  return {make_send(std::move(mailbox), source_of(array), dest, tag, is_served()), false};
}

nb::object recv_array(nb::handle comm, nb::handle source, nb::handle tag, nb::handle out,
                      std::string_view framework, nb::handle overflow, nb::handle status) {
  auto receive =
      make_receive(mailbox_of(comm), source, tag, receive_options(out, framework, overflow));
  require_status(status);
  return blocking([&] { return Ticket(std::move(receive), true).wait(status); });
}

Ticket irecv_array(nb::handle comm, nb::handle source, nb::handle tag, nb::handle out,
                   std::string_view framework, nb::handle overflow) {
  auto receive =
      make_receive(mailbox_of(comm), source, tag, receive_options(out, framework, overflow));
  is_served();
  return {std::move(receive), false};
}

nb::object sendrecv_arrays(nb::handle comm, nb::handle array, nb::handle dest, nb::handle source,
                           nb::handle sendtag, nb::handle recvtag, nb::handle out,
                           std::string_view framework, nb::handle overflow, nb::handle status) {
  const nb::object mailbox = mailbox_of(comm);
  ReceiveOptions options = receive_options(out, framework, overflow);
  Array sent = source_of(array);
  if (options.target && detail::may_share(sent.core, options.target->core)) sent = held_apart(sent);
  auto receive = make_receive(mailbox, source, recvtag, std::move(options));
  auto send = make_send(mailbox, std::move(sent), dest, sendtag, true);
  require_status(status);
  return blocking([&] {
    Ticket sending(std::move(send), true);
    Ticket receiving(std::move(receive), true);
    sending.wait(nb::none());
    return receiving.wait(status);
  });
}

}  // namespace

void bind_messages(nb::module_& module) {
  using namespace nb::literals;
  module.def("connect_host", [](nb::object python_side, nb::handle mpi) {
    const auto constant = [&](const char* name) { return nb::cast<int>(mpi.attr(name)); };
    host = {python_side.release(),
            nb::object(mpi.attr("PACKED")).release(),
            mpi.attr("Status")().release(),
            constant("ANY_SOURCE"),
            constant("ANY_TAG"),
            constant("PROC_NULL")};
  });
  nb::class_<Mailbox>(module, "Mailbox")
      .def(nb::init<nb::object, int, int>())
      .def("close", [](Mailbox& self) {
        const ReturnsWithGil returns;
        // MPICH deletes a communicator's attributes in the test of its last request.
        std::optional<Turn> turn;
        if (!Turn::is_held()) turn.emplace();
        take_gil();
        self.close();
      });
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(Ticket::traverse)},
                                      {}};
  nb::class_<Ticket>(module, "Request", "A send or a receive that has been started.",
                     nb::type_slots(slots))
      .def("test", &Ticket::test, "Whether it is over, so that `wait` would not block.")
      .def("wait", &Ticket::wait, "status"_a = nb::none(),
           nb::sig("def wait(self, status: object = None) -> typing.Any"),
           "Returns what `recv` would, or raises its error. `status` gets the source and the tag.")
      .def("cancel", &Ticket::cancel,
           "Ends a receive that has matched no message, and returns whether it did.");

  const auto& any = anything;
  module.def("send", send_array, any, any, any, any);
  module.def("isend", isend_array, any, any, any, any);
  module.def("recv", recv_array, any, any, any, any, nb::arg(), any, any);
  module.def("irecv", irecv_array, any, any, any, any, nb::arg(), any);
  module.def("sendrecv", sendrecv_arrays, any, any, any, any, any, any, any, nb::arg(), any, any);
  module.def("serve", serve);
  module.def("stop_serving", [] {
    const ReturnsWithGil returns;
    stop_serving();
  });
}

}  // namespace stridepack::python
