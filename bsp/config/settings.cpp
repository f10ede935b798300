#include "bsp/config/settings.hpp"

#include <boost/program_options/parsers.hpp>
#include <fmt/ranges.h>
#include <strings.h>

#include <cstring>

namespace bsp::config {
namespace {

std::optional<int> count(const Config& config, std::string_view key, int least, int most) {
  const auto value = config.find<int>(key);
  if (value && (*value < least || *value > most)) {
    config.reject(key, fmt::format("it must be from {} to {}, not {}", least, most, *value));
  }
  return value;
}

std::optional<std::uint64_t> size(const Config& config, std::string_view key, ByteSize least) {
  const auto value = config.find<ByteSize>(key);
  if (!value) return std::nullopt;
  if (value->bytes < least.bytes) {
    std::string cause = fmt::format("{} bytes is too little; it must be at least ", value->bytes);
    TextCodec<ByteSize>::format(cause, least);
    config.reject(key, cause);
  }
  return value->bytes;
}

std::optional<Seconds> period(const Config& config, std::string_view key) {
  const auto seconds = config.get<double>(key, 0);
  if (!(seconds >= 0)) config.reject(key, "it must be 0, which switches it off, or more");
  return seconds == 0 ? std::nullopt : std::optional(Seconds(seconds));
}

std::optional<Interval> interval(const Config& config, std::string_view key) {
  const auto text = config.find(key);
  if (!text) return std::nullopt;
  if (int rounds = 0; TextCodec<int>::parse(*text, rounds) && rounds > 0) return Interval{rounds};
  for (const auto& [unit, seconds] : {std::pair{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}}) {
    double number = 0;
    if (text->ends_with(unit) && TextCodec<double>::parse(text->substr(0, text->size() - std::strlen(unit)), number) &&
        number > 0) {
      return Interval{.time = Seconds(number * seconds)};
    }
  }
  config.reject(key, is_not(*text, "a number of rounds, or a time such as 30s, 5m or 1h"));
}

const std::vector<std::string> transports{"zmq", "shm"};
const std::vector<std::string> link_codecs{"none", "lz4", "zstd"};

}  // namespace

std::vector<std::string> words(const Config& config, std::string_view key) {
  try {
    return boost::program_options::split_unix(config.get(key, ""));
  } catch (const InputError&) {
    throw;
  } catch (const std::runtime_error& error) {
    config.reject(key, error.what());
  }
}

std::size_t choice(const Config& config, std::string_view key, const std::vector<std::string>& choices) {
  const std::string text = config.get(key);
  for (std::size_t index = 0; index < choices.size(); ++index) {
    if (::strcasecmp(choices[index].c_str(), text.c_str()) == 0) return index;
  }
  config.reject(key, is_not(text, fmt::format("one of {}", fmt::join(choices, ", "))));
}

Settings::Settings(const Config& config)
    : peers(count(config, "bsp.peers.num", 1, most_peers)),
      threads(count(config, "bsp.peer.threads", 1, 4096)),
      memory(size(config, "bsp.peer.memory", {least_memory})),
      output_threads(count(config, "bsp.output.threads", 1, 256)),
      output_writer(static_cast<OutputWriter>(choice(config, "bsp.output.writer", {"auto", "master", "peers"}))),
      output_commit_bytes(size(config, "bsp.output.commit.size", {1}).value_or(0)),
      reading(read_options(config)),
      writing(write_options(config)),
      scratch_dir(reading.scratch_dir),
      uses_rings(choice(config, "bsp.transport", transports) == 1),
      force_tcp(config.get<bool>("bsp.transport.force.tcp")),
      shared_memory(config.get<bool>("bsp.transport.shared.arrays")),
      encrypt(config.get<bool>("bsp.transport.encrypt")),
      compression(link_codecs[choice(config, "bsp.transport.compression", link_codecs)]),
      interface(config.get("bsp.transport.interface", "")),
      window_bytes(size(config, "bsp.transport.window", {std::uint64_t{64} << 10}).value_or(0)),
      max_attempts(count(config, "bsp.tasks.max.attempts", 1, 1'000'000).value_or(1)),
      checkpoint_dir(config.get("bsp.checkpoint.dir", "")),
      checkpoint_interval(interval(config, "bsp.checkpoint.interval")),
      resume(config.get<bool>("bsp.checkpoint.resume")),
      kill_peer(config.find<int>("bsp.test.kill.peer")),
      kill_superstep(config.find<std::int64_t>("bsp.test.kill.superstep")),
      kill_round(config.find<int>("bsp.test.kill.round")),
      pretended_hosts(count(config, "bsp.test.hosts", 1, most_peers)),
      start_timeout(period(config, "bsp.start.timeout.seconds")),
      heartbeat_timeout(period(config, "bsp.heartbeat.timeout.seconds")),
      superstep_timeout(period(config, "bsp.superstep.timeout.seconds")),
      straggler_notice(period(config, "bsp.straggler.notice.seconds")),
      debug(config.get<bool>("bsp.debug")),
      quiet(config.get<bool>("bsp.quiet")),
      debug_peer(count(config, "bsp.debug.peer", 0, most_peers - 1)),
      wrap(words(config, "bsp.peer.wrap")) {
  if (window_bytes == 0) config.reject("bsp.transport.window", "it needs a value");
  // A part goes to a store in one request, which may carry 5 GiB, and one row may come on top of this size.
  if (output_commit_bytes == 0 || output_commit_bytes > std::uint64_t{2} << 30)
    config.reject("bsp.output.commit.size", "it must be from 1 to 2G");
  if (pretended_hosts && choice(config, "bsp.launcher", launchers) != 0)
    config.reject("bsp.test.hosts", "it is for the local launcher");
  if (resume && checkpoint_dir.empty()) config.reject("bsp.checkpoint.resume", "it needs --checkpoint-dir");
  if (debug_peer) start_timeout = heartbeat_timeout = superstep_timeout = straggler_notice = std::nullopt;
}

void LayerFlags::add_to(Options& options) {
  options.add("conf", files, "read XML properties, after bsp-site.xml; may be repeated").value_name("FILE");
  options.add("define,D", definitions, "set a property; may be repeated").value_name("KEY=VALUE");
}

JobFlags::JobFlags() {
  job.add("peers", "N", "bsp.peers.num", "start exactly N peers");
  job.add("threads", "N", "bsp.peer.threads", "compute threads for each peer");
  job.add_resources();
  layers.add_to(job.options);
  job.add("transport", "", "bsp.transport", "what carries messages and barriers").choices(transports);
  job.add("checkpoint-dir", "DIR", "bsp.checkpoint.dir", "keep the work there, so that it outlives the job");
  job.add_switch("resume", "bsp.checkpoint.resume", "carry on with the work in that folder, if there is any");
  job.add("report", "FILE", "bsp.report.file", "write the outcome, and where the time went, as .json or .html");
  job.add("trace", "FILE.json", "bsp.trace.file", "write a timeline that Perfetto opens");
  job.add("wrap", "COMMAND", "bsp.peer.wrap", "run each peer under COMMAND, such as valgrind");
  job.add("debug-peer", "N", "bsp.debug.peer", "hold peer N until a debugger attaches");
  job.add_switch("debug", "bsp.debug", "write a log for each peer");
  job.add_switch("quiet", "bsp.quiet", "show only results, warnings and errors");
  cluster.add("launcher", "", "bsp.launcher", "what starts the peers: local, slurm, mpirun, ssh or external")
      .choices(launchers)
      .value_name("NAME");
  cluster.add("hosts", "FILE", "bsp.launcher.hosts",
              "for ssh or mpirun: a host on each line, with slots=N if it has a limit");
  cluster.add("interface", "NAME|SUBNET", "bsp.transport.interface", "the network to use, such as ib0 or 10.1.0.0/16");
  files.add_reading();
  files.add_writing();
}

}  // namespace bsp::config
