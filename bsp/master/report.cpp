#include "bsp/master/report.hpp"

#include <nlohmann/json.hpp>

#include <bsp/app.hpp>

#include "bsp/master/group_summary.hpp"
#include "bsp/master/time_analysis.hpp"
#include "bsp/os/process.hpp"
#include "io/format.hpp"
#include "io/store/location.hpp"

namespace bsp::master {

namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) {
  return io::without_secrets(json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void claim(std::optional<io::AtomicFile>& file, const std::optional<std::string>& path, bool may_be_html) {
  if (!path) return;
  const std::string extension = io::extension_of(*path);
  if (extension != ".json" && (!may_be_html || extension != ".html")) {
    throw InputError(*path, may_be_html ? "the name of a report must end in .json or .html"
                                        : "the name of a trace must end in .json");
  }
  file.emplace(*path);
  // If a signal ends this job too abruptly for a report, an earlier one must not pass for it.
  if (io::is_url(*path)) return io::writable_store_for(*path)->remove(*path);
  std::filesystem::remove(io::final_target(*path));
}

Json describe_peer(const wire::Summary& summary, const std::string& host, int threads) {
  constexpr std::string_view device_prefix = "device.";
  const wire::Profile& profile = summary.profile;
  Json peer{{"host", host},
            {"threads", threads},
            {"peak_memory", summary.peak_memory},
            {"counters", summary.counters},
            {"device", Json::object()},
            {"bytes_to", Json::object()},
            {"supersteps", Json::array()}};
  for (const auto& [name, value] : summary.counters) {
    if (name.starts_with(device_prefix)) peer["device"][name.substr(device_prefix.size())] = value;
  }
  for (const auto& [to, bytes] : profile.traffic) peer["bytes_to"][std::to_string(to)] = bytes;
  std::int64_t first = profile.first_superstep;
  for (const wire::Step& step : profile.steps) {
    const std::int64_t count = std::min(profile.stride, summary.supersteps + 1 - first);
    peer["supersteps"].push_back({{"first", first},
                                  {"count", count},
                                  {"start", step.start},
                                  {"computing", step.computing},
                                  {"communicating", step.communicating},
                                  {"waiting", step.waiting},
                                  {"bytes_sent", step.bytes_sent},
                                  {"bytes_received", step.bytes_received},
                                  {"meetings", step.meetings}});
    first += count;
  }
  return peer;
}

Json describe_cost(const Cost& cost) {
  return {{"bytes", cost.bytes}, {"frames", cost.frames}, {"host_bytes", cost.host_bytes}};
}

Json describe_group(const GroupSummary& group) {
  Json calls = Json::object();
  for (const auto& [kind, all] : group.calls) {
    calls[wire::name_of(kind)] = {{"calls", all.calls},
                                  {"seconds", all.seconds},
                                  {"counted", describe_cost(all.counted)},
                                  {"modelled", describe_cost(all.modelled)},
                                  {"host_frames", all.host_frames}};
  }
  return {{"name", group.name}, {"peers", group.peers}, {"collectives", std::move(calls)}};
}

Json describe_time(const TimeByCause& time) {
  return {
      {"computing", time.computing}, {"imbalance", time.imbalance}, {"barriers", time.barriers}, {"data", time.data}};
}

Json describe_chart(const Chart& chart) {
  Json series = Json::array();
  for (const auto& [name, points] : chart.series) series.push_back({{"name", name}, {"points", points}});
  return {{"title", chart.title},
          {"x_label", chart.x_label},
          {"style", chart.style == Chart::Style::bars ? "bars" : "lines"},
          {"logarithmic", chart.logarithmic},
          {"series", std::move(series)}};
}

Json describe_job(JobState& job, const JobError* failure, double seconds) {
  Json report{{"version", version()},
              {"job", job.plan().name()},
              {"status", failure == nullptr ? 0 : failure->status},
              {"peers", job.plan().spec().peers},
              {"seconds", seconds},
              {"counters", job.results().counters()},
              {"figures", job.results().figures()},
              {"outputs", Json::object()},
              {"charts", Json::array()},
              {"groups", Json::array()},
              {"by_peer", Json::array()}};
  if (!job.results().peers().empty()) report["time_by_cause"] = describe_time(time_by_cause(job.results().peers()));
  for (const Chart& chart : job.results().charts()) report["charts"].push_back(describe_chart(chart));
  for (const GroupSummary& group : summarise_groups(job.results().peers()))
    report["groups"].push_back(describe_group(group));
  for (const auto& [name, path] : job.outputs().published()) report["outputs"][name] = io::absolute_path(path);
  Json& by_peer = report["by_peer"];
  for (const auto& [host, summary] : job.results().peers())
    by_peer.push_back(describe_peer(summary, host, job.plan().spec().threads[by_peer.size()]));
  if (failure == nullptr) return report;
  report["failure"]["message"] = failure->what();
  if (failure->culprit) {
    report["failure"]["peer"] = failure->culprit->peer;
    report["failure"]["superstep"] = failure->culprit->superstep;
  }
  return report;
}

/// The page holds the report as data, and its script puts every name and line into the document as text.
std::string page_of(Json report, JobState& job) {
  constexpr std::string_view marker = "@REPORT@";
  if (!report["by_peer"].empty())
    report["model"] = {{"g", job.results().peers().front().summary.profile.g},
                       {"l", job.results().peers().front().summary.profile.l}};
  report["log"] = job.monitor().log_tail();
  std::string data;
  for (const char letter : dump(report)) data += letter == '<' ? "\\u003c" : std::string(1, letter);
  std::string page(io::MappedFile(os::install_root() / "share/bsp/pages/report.html").text());
  return page.replace(page.find(marker), marker.size(), data);
}

Json process_label(int process, const Json& name) {
  return {{"ph", "M"}, {"name", "process_name"}, {"pid", process}, {"args", {{"name", name}}}};
}

Json thread_label(int process, std::size_t thread, std::size_t peer, const std::string& host) {
  const std::string name = fmt::format("peer {} on {}", peer, host);
  return {{"ph", "M"}, {"name", "thread_name"}, {"pid", process}, {"tid", thread}, {"args", {{"name", name}}}};
}

/// The collectives have a process of their own in the trace, since they lie at their true times and the steps do not.
void add_calls_to_trace(Json& events, std::span<const JobResults::PeerResult> peers) {
  constexpr int process = 2;
  events.push_back(process_label(process, "collectives"));
  std::size_t thread = peers.size();
  for (const auto& [host, summary] : peers) {
    const std::size_t index = thread++ - peers.size();
    events.push_back(thread_label(process, thread, index, host));
    for (const wire::CallSpan& span : summary.profile.spans) {
      const wire::GroupUse& group = summary.profile.groups.at(span.group);
      const auto begin = static_cast<std::int64_t>(1e6 * span.start);
      events.push_back({{"ph", "X"},
                        {"name", fmt::format("{} of {}", wire::name_of(span.call), group.name)},
                        {"pid", process},
                        {"tid", thread},
                        {"ts", begin},
                        {"dur", static_cast<std::int64_t>(1e6 * (span.start + span.seconds)) - begin},
                        {"args", {{"group", group.name}, {"member", group.member}}}});
    }
  }
}

/// Chrome's trace events. Within a superstep the three kinds of time are laid end to end.
Json trace_of(const Json& report, std::span<const JobResults::PeerResult> peers) {
  Json events = Json::array();
  events.push_back(process_label(1, report["job"]));
  std::size_t thread = 0;
  for (const Json& peer : report["by_peer"]) {
    const std::size_t index = thread++;
    events.push_back(thread_label(1, thread, index, peer["host"].get<std::string>()));
    for (const Json& step : peer["supersteps"]) {
      double time = step["start"];
      for (const char* kind : {"computing", "communicating", "waiting"}) {
        // Whole microseconds, so that no rounding makes two slices overlap.
        const auto begin = static_cast<std::int64_t>(1e6 * time);
        const auto end = static_cast<std::int64_t>(1e6 * (time += step[kind].get<double>()) - 1e-3);
        if (end <= begin) continue;
        events.push_back({{"ph", "X"},
                          {"name", kind},
                          {"pid", 1},
                          {"tid", thread},
                          {"ts", begin},
                          {"dur", end - begin},
                          {"args", {{"superstep", step["first"]}, {"bytes_sent", step["bytes_sent"]}}}});
      }
    }
  }
  add_calls_to_trace(events, peers);
  return {{"traceEvents", std::move(events)}};
}

void write(io::AtomicFile& file, const std::string& text) {
  file.file().write_at(0, io::bytes_of(text + "\n"));
  file.publish();
}

}  // namespace

Reports::Reports(const Config& config) {
  claim(report_, config.find("bsp.report.file"), true);
  claim(trace_, config.find("bsp.trace.file"), false);
}

void Reports::publish(JobState& job, const JobError* failure) {
  if (!report_ && !trace_) return;
  const Json report = describe_job(job, failure, config::Seconds(std::chrono::steady_clock::now() - started_).count());
  if (trace_) write(*trace_, dump(trace_of(report, job.results().peers())));
  if (report_)
    write(*report_, io::extension_of(report_->file().name()) == ".html" ? page_of(report, job) : dump(report));
}

}  // namespace bsp::master
