// Starting a job, and taking its result.
#include <bsp/start.hpp>

#include "../master/plan.hpp"
#include "parcel.hpp"

namespace python {
namespace {

using Lent = std::map<std::string, std::pair<int, bsp::io::Window>>;

std::vector<std::string> texts_of(const nb::list& texts) {
  std::vector<std::string> all;
  all.reserve(texts.size());
  for (const nb::handle text : texts) all.push_back(from_str(text));
  return all;
}

bsp::JobHandle start(const nb::str& app, const nb::list& args, const Lent& matrices,
                     const std::map<std::string, int>& outputs, const nb::bytes& input) {
  bsp::JobRequest request{
      .app = from_str(app), .args = texts_of(args), .lent_outputs = outputs, .input = std::string(view_of(input))};
  for (const auto& [name, matrix] : matrices) request.lent_matrices[name] = {matrix.first, matrix.second};
  return without_gil([&] { return bsp::start(request); });
}

nb::bytes encode_plan(const nb::list& command, const std::map<std::string, std::string>& environment,
                      const std::string& checksum, const std::vector<Declaration>& inputs,
                      const std::vector<Declaration>& outputs, const nb::bytes& call) {
  bsp::Writer out;
  out.write(Plan{{texts_of(command), environment, checksum}, inputs, outputs, std::string(view_of(call))});
  return nb::bytes(out.bytes().data(), out.bytes().size());
}

nb::object failure_of(const bsp::JobResult& result) {
  if (!result.failure) return nb::none();
  const auto& [message, peer, superstep, details] = *result.failure;
  return nb::make_tuple(to_str(message), peer, superstep, to_str(details));
}

nb::list reports_of(const bsp::JobResult& result) {
  nb::list all;
  for (const auto& [from, report] : result.reports(reported))
    all.append(nb::make_tuple(from, report.first, unpack(report.second, true)));
  return all;
}

}  // namespace

void bind_jobs(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> waits;
  nb::enum_<Declaration::Kind>(module, "Kind")
      .value("matrix", Declaration::Kind::matrix)
      .value("lines", Declaration::Kind::lines)
      .value("records", Declaration::Kind::records);
  nb::class_<Declaration>(module, "Declaration")
      .def("__init__", [](Declaration* self, const std::string& name, Declaration::Kind kind,
                          const nb::list& paths) { new (self) Declaration{name, kind, texts_of(paths)}; })
      .def_rw("key", &Declaration::key)
      .def_rw("value", &Declaration::value)
      .def_rw("matrix", &Declaration::matrix);
  module.def("encode_plan", encode_plan);

  nb::class_<bsp::JobResult>(module, "JobResult")
      .def_ro("status", &bsp::JobResult::status)
      .def_ro("counters", &bsp::JobResult::counters)
      .def_ro("figures", &bsp::JobResult::figures)
      .def_prop_ro("failure", failure_of)
      .def("reports", reports_of);

  using Handle = bsp::JobHandle;
  nb::class_<Handle>(module, "JobHandle")
      .def(
          "wait_for",
          [](const Handle& job, int milliseconds) { return job.wait_for(std::chrono::milliseconds(milliseconds)); },
          waits)
      .def("wait", &Handle::wait, waits)
      .def("cancel", &Handle::cancel)
      .def("out", [](const Handle& job, std::size_t from) { return to_bytes(job.out(from)); })
      .def("err", [](const Handle& job, std::size_t from) { return to_bytes(job.err(from)); })
      .def("progress", [](const Handle& job) {
        const bsp::JobProgress progress = job.progress();
        return nb::make_tuple(progress.superstep, progress.round, progress.fraction);
      });
  module.def("start", start);
}

}  // namespace python
