#include "bsp/master/job_plan.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "bsp/console.hpp"
#include "bsp/input/fingerprint.hpp"
#include "bsp/launch/peer_log.hpp"
#include "bsp/master/placement.hpp"
#include "bsp/memory_plan.hpp"
#include "bsp/shipping/master_files.hpp"
#include "bsp/wire/declared.hpp"
#include "io/store/location.hpp"

namespace bsp::master {

void JobPlan::set_options(const Options& of_app, OptionValues values) {
  for (const auto& option : of_app.specs()) app_options_.push_back(option.name);
  spec_.option_values = std::move(values);
}

int JobPlan::peer_count() const {
  const std::optional<int> suggested = launcher_ ? launcher_->default_peers(wants_gpus_) : std::nullopt;
  return settings().peers.value_or(std::min(suggested.value_or(default_peers_), config::most_peers));
}

std::uint64_t JobPlan::memory() const {
  // On a cluster this is the master's alone, until the peers' hosts are known.
  return settings().memory.value_or(default_memory(resources_.memory, launcher_ ? 2 : peer_count() + 1));
}

std::uint64_t JobPlan::memory_left(std::uint64_t budget) const {
  return std::max(budget - std::min(budget, spec_.input_memory), config::least_memory / 2);
}

void JobPlan::share(const detail::Tag& tag, std::span<const std::byte> bytes, bool is_kept) {
  wire::SharedValue& value = wire::declare(spec_.values, tag, "value");
  value.bytes.assign(bytes.begin(), bytes.end());
  value.is_kept = is_kept;
}

input::Inspector& JobPlan::inspector() {
  if (inspector_) return *inspector_;
  io::ReadOptions options = settings().reading;
  options.threads = cores();
  options.memory = MemoryPlan(memory()).decoded_inputs;
  return inspector_.emplace(std::move(options), spans_hosts());
}

io::SharedFileSet JobPlan::find(const std::filesystem::path& path) {
  // Making the inspector fixes the settings for reading, which prepare() may still change after a look at a local file.
  return io::is_url(path) ? inspector().find(path) : std::make_shared<io::FileSet>(io::look_up(path));
}

Paths JobPlan::given_or_configured(const detail::Tag& tag, const Paths& paths) const {
  if (!paths.empty()) return paths;
  const std::vector<std::string> listed = config_.list("bsp.input.dir");
  if (listed.empty()) {
    throw InputError(fmt::format("no file was given for the input \"{}\"; see --help, or set bsp.input.dir", tag.name));
  }
  return {listed.begin(), listed.end()};
}

void JobPlan::add_record_input(const detail::Tag& tag, const detail::RecordType* type, const Paths& paths,
                               bool takes_tables) {
  std::vector<wire::InputFile> files;
  for (const auto& path : given_or_configured(tag, paths))
    std::ranges::move(inspector().records(path, type, takes_tables), std::back_inserter(files));
  wire::declare(spec_.inputs, tag, "input").files = std::move(files);
}

io::Matrix JobPlan::add_matrix_input(const detail::Tag& tag, const std::filesystem::path& path, Stored stored) {
  const Paths paths = given_or_configured(tag, path.empty() ? Paths{} : Paths{path});
  if (paths.size() != 1) config_.reject("bsp.input.dir", "a matrix is one path, not a list");
  const bool transposed = stored == Stored::transposed;
  std::optional<Loans::Place> lent = loans_.matrix(paths.front());
  if (lent && launcher_) lent = Loans::for_other_hosts(*lent);
  auto [file, matrix] = lent ? inspector().lent_matrix(paths.front(), lent->path, lent->window, transposed)
                             : inspector().matrix(paths.front(), transposed);
  wire::declare(spec_.inputs, tag, "input").files = {std::move(file)};
  return matrices_.emplace_back(std::move(matrix));
}

void JobPlan::require_unchanged_inputs() const {
  if (inspector_) inspector_->require_unchanged();
}

void JobPlan::complete() {
  const int peers = peer_count();
  if (settings().debug_peer >= peers) config_.reject("bsp.debug.peer", fmt::format("the peers are 0 to {}", peers - 1));
  require_descriptors();
  spec_.peers = peers;
  spec_.input_memory = inspector_ ? inspector_->bytes_held() : 0;
  if (inspector_) spec_.sources = inspector_->sources();
  spec_.config = config_.entries();
  if (!settings().debug) return;
  spec_.log_dir = std::filesystem::absolute(local_path("logs"));
  std::filesystem::create_directories(spec_.log_dir);
  for (int peer = 0; peer < peers; ++peer) launch::open_peer_log(spec_.log_dir, peer, O_TRUNC);
  if (!settings().quiet) console::err(fmt::format("Peer logs are in {}\n", local_path("logs").string()));
}

/// ZeroMQ aborts the process when it runs out of descriptors, so the need is worked out before any peer starts.
void JobPlan::require_descriptors() const {
  // Each peer costs its two pipes or its keeper's connection, a control connection, and a connection for its data. The
  // master opens one more to a peer only if that sends much, or takes checkpoints.
  const std::uint64_t data_links = settings().uses_rings ? 0 : 1;
  const std::uint64_t peers = peer_count();
  const auto open_now = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  constexpr std::uint64_t for_sockets = 16;
  constexpr std::uint64_t for_files = 32;
  const std::uint64_t least = open_now + for_sockets + peers * ((launcher_ ? 2 : 3) + data_links);
  const std::uint64_t most =
      least + for_files + peers * (data_links + (launcher_ ? 2 + shipping::MasterFiles::connections : 0));
  const std::uint64_t limit = os::descriptor_limit();
  if (limit >= most) return;
  const std::string need = fmt::format(
      "{} peers need up to {} file descriptors in the master, and the hard limit is {}; raise it with ulimit -Hn, or "
      "use fewer peers",
      peers, most, limit);
  if (limit < least) throw InputError(need);
  console::warn(need);
}

void JobPlan::fix_resources(std::vector<int> threads, std::uint64_t budget) {
  if (!spec_.threads.empty()) return;
  spec_.threads = std::move(threads);
  spec_.memory = memory_left(budget);
}

std::map<std::string, std::string> JobPlan::facts() const {
  std::map<std::string, std::string> facts{{"the app", app_name_},
                                           {"the number of peers", fmt::to_string(spec_.peers)}};
  if (peer_program_) facts["the checksum of the code"] = peer_program_->checksum;
  for (const std::string& option : app_options_) {
    if (const auto given = spec_.option_values.find(option); given != spec_.option_values.end())
      facts["--" + option] = io::without_secrets(fmt::to_string(fmt::join(given->second, " ")));
  }
  for (const auto& [key, entry] : config_.entries()) {
    const bool shapes_input =
        key.starts_with("bsp.input.") && key != "bsp.input.read.mode" && key != "bsp.input.lock.memory";
    const bool shapes_result = !key.starts_with("bsp.") || key == "bsp.backend.chosen" ||
                               (shapes_input && !entry.origin.ends_with("bsp-default.xml"));
    if (shapes_result && !entry.value.empty()) facts[io::without_secrets(key)] = io::without_secrets(entry.value);
  }
  for (const wire::InputSpec& input : spec_.inputs) {
    std::uint64_t sum = 0;
    for (const wire::InputFile& file : input.files) {
      sum *= 31;
      if (file.window) {
        sum += input::fingerprint(file.path, *file.window, cores());
      } else if (io::is_url(file.path)) {
        sum += input::fingerprint(file.path, spec_.sources[file.source].listing);
      } else {
        sum += input::fingerprint(file.path, folder_.holds(file.path), cores());
      }
    }
    facts[fmt::format("the checksum of input \"{}\"", input.declared.name)] = fmt::format("{:016x}", sum);
  }
  return facts;
}

bool JobPlan::adopt(const checkpoint::Identity& identity) {
  spec_.threads = identity.threads;
  spec_.memory = identity.memory;
  for (wire::SharedValue& value : spec_.values) {
    if (const auto kept = identity.shared_values.find(value.declared.name); kept != identity.shared_values.end())
      value.bytes = kept->second;
  }
  const config::Settings asked = settings();
  return (!asked.threads || std::ranges::count(identity.threads, *asked.threads) != 0) &&
         (!asked.memory || memory_left(*asked.memory) == identity.memory);
}

}  // namespace bsp::master
