// The life of a Python peer, and the calls that say who it is, run its loop and talk to the user.
#include "session.hpp"

#include <thread>

#include "../master/plan.hpp"

namespace python {
namespace {

using Parts = Session::Parts;

Session* current_session = nullptr;

/// Calls `run(session, pickled call)`. That returns None, or the summary, the texts and the traceback of an exception.
class PythonApp final : public bsp::App {
 public:
  explicit PythonApp(nb::handle run) : run_(run) {}

  void options(bsp::Options& options) override { devices_.add_to(options); }

  void bsp(bsp::Peer& peer) override {
    const nb::gil_scoped_acquire gil;
    const nb::object session = nb::cast(Session(peer, devices_));
    current_session = nb::inst_ptr<Session>(session);
    const nb::object failure = run_(session, to_bytes(peer.shared(pickled_call)));
    // The job may fail in another way while this peer waits for its thread.
    if (!failure.is_none() && current_session->is_busy()) fmt::print(stderr, "{}", from_str(failure[2]));
    current_session->end();
    if (failure.is_none()) return;
    peer.explain_failure(from_str(failure[2]));
    current_session->rethrow_if_ours(from_str(failure[1]));
    throw std::runtime_error(from_str(failure[0]));
  }

 private:
  nb::handle run_;
  bsp::kernels::DeviceChoice devices_;
};

nb::dict describe_peer(const Parts& parts) {
  const bsp::Peer& peer = parts.peer;
  nb::list hosts;
  for (int other = 0; other < peer.count(); ++other) hosts.append(to_str(peer.host(other)));
  nb::dict facts;
  facts["hosts"] = hosts;
  facts["local_peers"] = peer.local_peers();
  facts["threads"] = peer.threads();
  facts["memory"] = peer.memory();
  facts["working_memory"] = peer.working_memory();
  return facts;
}

int enter_loop(Parts& parts, int limit, Session::LoopState state) {
  if (parts.loop) throw bsp::MisuseError("a job has at most one rounds() loop");
  parts.loop_state = std::move(state);
  bsp::Rounds& loop = parts.loop.emplace(parts.peer.rounds(limit, parts.loop_state));
  return *parts.round.emplace(without_gil([&] { return loop.begin(); }));
}

}  // namespace

void Session::LoopState::save(bsp::Writer& out) const {
  current().call_back([&](Parts& /*parts*/) {
    const nb::object state = to_bytes();
    bsp::Codec<std::string>::encode(out, view_of(nb::borrow<nb::bytes>(state)));
  });
}

void Session::LoopState::restore(bsp::Reader& in) const {
  current().call_back([&](Parts& /*parts*/) { from_bytes(python::to_bytes(bsp::Codec<std::string>::view(in))); });
}

Session& Session::current() { return *current_session; }

Session::Turn::Turn(Session& session) : is_busy_(&session.is_busy_) {
  if (!session.parts_) throw bsp::MisuseError("a peer cannot be used after its function has returned");
  if (std::exchange(*is_busy_, true))
    throw bsp::MisuseError("a peer was called during another of its calls, from a fold or from a second thread");
}

void Session::pass_on_error() {
  if (const nb::object raised = std::exchange(raised_in_callback_, {})) {
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
    throw nb::python_error();
  }
  try {
    throw;
  } catch (const nb::python_error&) {
    throw;
  } catch (const nb::builtin_exception&) {
    throw;
  } catch (const std::logic_error& error) {
    if (const std::string_view text = error.what();
        text.starts_with("channel \"") && text.find("python::") != text.npos)
      throw bsp::MisuseError(fmt::format("{} is used as two kinds of channel", text.substr(0, text.rfind('"') + 1)));
    throw;  // It is the app's mistake, and the summary of the Python exception says more.
  } catch (...) {
    last_error_ = std::current_exception();
    throw;
  }
}

void Session::rethrow_if_ours(const std::string& texts) const {
  try {
    if (last_error_) std::rethrow_exception(last_error_);
  } catch (const bsp::InputError& error) {
    if (texts.ends_with(error.what())) throw;
  } catch (const std::exception& error) {
    if (texts.find(error.what()) != std::string::npos) throw;
  }
}

void Session::end() {
  while (is_busy_) without_gil([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
  const std::unique_ptr<Parts> parts = std::move(parts_);
  if (!parts->device) return;
  bsp::kernels::DeviceChoice::count_statistics(parts->peer, *parts->device);
  bsp::kernels::keep_until_exit(std::move(parts->device));
}

nb::class_<Session> bind_session(nb::module_& module) {
  module.def("serve", [](nb::handle run) { without_gil([&] { bsp::serve(std::make_unique<PythonApp>(run)); }); });

  nb::class_<Session> session(module, "Session");
  session.def("describe", [](Session& self) { return self.use(describe_peer); })
      .def("superstep", [](Session& self) { return self.use([](Parts& parts) { return parts.peer.superstep(); }); })
      .def("setting",
           [](Session& self, std::string_view key) {
             return self.use([&](Parts& parts) { return to_str(parts.peer.config().get(key, "")); });
           })
      .def("add_to_counter",
           [](Session& self, std::string_view name, std::int64_t amount) {
             return self.use([&](Parts& parts) { return parts.peer.counter(name) += amount; });
           })
      .def(
          "report",
          [](Session& self, const std::string& name, nb::handle value) {
            self.use([&](Parts& parts) {
              const std::pair report(name, pack(parts.peer, value));
              without_gil([&] { parts.peer.report(reported, report); });
            });
          },
          nb::arg(), nb::arg().none())
      .def("log",
           [](Session& self, const nb::str& text, bool only_for_debugging) {
             self.use([&](Parts& parts) {
               only_for_debugging ? parts.peer.debug("{}", from_str(text)) : parts.peer.log("{}", from_str(text));
             });
           })
      .def("progress", [](Session& self, std::uint64_t done,
                          std::uint64_t total) { self.use([&](Parts& parts) { parts.peer.progress(done, total); }); })
      .def("enter_loop",
           [](Session& self, int limit, const nb::callable& save, const nb::callable& restore) {
             return self.use([&](Parts& parts) { return enter_loop(parts, limit, {save, restore}); });
           })
      .def("next_round", [](Session& self) {
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): value() checks
        return self.use([](Parts& parts) { return without_gil([&] { return *++parts.round.value(); }); });
      });
  return session;
}

}  // namespace python
