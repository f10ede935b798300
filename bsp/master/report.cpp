#include "bsp/master/report.hpp"

#include <nlohmann/json.hpp>

#include <bsp/app.hpp>

#include "io/format.hpp"

namespace bsp::master {

Report::Report(const std::filesystem::path& path) : file_(path) {
  if (io::extension_of(path) != ".json") throw InputError(path, "the name of a report must end in .json");
  // If a signal ends this job too abruptly for a report, an earlier one must not pass for it.
  std::filesystem::remove(io::final_target(path));
}

void Report::publish(const JobState& job, const JobFailure* failure) {
  using Json = nlohmann::ordered_json;
  Json report{{"version", version()},
              {"job", job.name()},
              {"status", failure == nullptr ? 0 : failure->status},
              {"peers", job.spec.peers},
              {"seconds", config::Seconds(std::chrono::steady_clock::now() - started_).count()},
              {"counters", job.counters},
              {"outputs", Json::object()}};
  for (std::size_t output = 0; output < job.outputs.size(); ++output) {
    if (!job.outputs[output].published) continue;
    report["outputs"][job.spec.outputs[output].declared.name] = std::filesystem::absolute(job.outputs[output].path);
  }
  if (failure != nullptr) {
    report["failure"]["message"] = failure->what();
    if (failure->culprit) {
      report["failure"]["peer"] = failure->culprit->peer;
      report["failure"]["superstep"] = failure->culprit->superstep;
    }
  }
  file_.file().write_at(0, io::bytes_of(report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"));
  file_.publish();
}

}  // namespace bsp::master
