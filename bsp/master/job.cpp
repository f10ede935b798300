#include <algorithm>

#include <bsp/job.hpp>

#include "bsp/console.hpp"
#include "bsp/master/job_state.hpp"
#include "bsp/master/placement.hpp"
#include "bsp/wire/declared.hpp"
#include "io/atomic_file.hpp"
#include "io/reclaim.hpp"

namespace bsp {
namespace {

using master::JobState;
using Step = JobState::Step;

void require_prepare(const JobState& state, std::string_view call) {
  if (state.step != Step::prepare) throw MisuseError(fmt::format("job.{}() belongs in prepare()", call));
}

void require_finish(const JobState& state, std::string_view call) {
  if (state.step < Step::finish) throw MisuseError(fmt::format("job.{}() belongs in finish()", call));
}

Paths paths_or_configured(const Config& config, const detail::Tag& tag, const Paths& paths) {
  if (!paths.empty()) return paths;
  const std::vector<std::string> listed = config.list("bsp.input.dir");
  if (listed.empty()) {
    throw InputError(fmt::format("no file was given for the input \"{}\"; see --help, or set bsp.input.dir", tag.name));
  }
  return {listed.begin(), listed.end()};
}

input::Inspector& inspector(const Job& job, JobState& state) {
  require_prepare(state, "add_input");
  if (state.inputs) return *state.inputs;
  io::ReadOptions options = state.settings().reading;
  options.threads = state.resources.cores;
  options.memory = job.memory() / 2;
  return state.inputs.emplace(std::move(options));
}

std::unique_ptr<io::MatrixSource> look_at(const JobState& state, const std::filesystem::path& path) {
  io::ReadOptions options = state.settings().reading;
  options.mode = io::ReadMode::mmap;
  options.note = nullptr;  // The notes come when the matrix is read.
  return io::Loader(options).open_matrix(path);
}

io::WriteOptions writing(const JobState& state) {
  const config::Settings settings = state.settings();
  io::WriteOptions options = settings.writing;
  options.threads = settings.output_threads.value_or(std::clamp(state.resources.cores / 2, 1, 8));
  return options;
}

/// Declares an output, and returns the path for it.
std::filesystem::path place_output(Job& job, JobState& state, const detail::Tag& tag, std::filesystem::path path,
                                   std::string_view usual_extension) {
  require_prepare(state, "add_output");
  if (path.empty()) path = job.path(fmt::format("{}{}", tag.name, usual_extension));
  for (const JobState::Output& other : state.outputs) {
    if (io::final_target(other.path) == io::final_target(path)) throw InputError(path, "is given for two outputs");
  }
  io::reclaim_all(io::final_target(path).parent_path(), io::partial_prefix);
  return path;
}

}  // namespace

std::string JobState::name() const { return config.get("bsp.job.name", app_name); }

int JobState::peer_count() const {
  const std::optional<int> suggested = launcher ? launcher->default_peers(wants_gpus) : std::nullopt;
  return settings().peers.value_or(std::min(suggested.value_or(default_peers), config::most_peers));
}

std::uint64_t JobState::memory() const {
  // On a cluster this is the master's alone, until the peers' hosts are known.
  return settings().memory.value_or(master::default_memory(resources.memory, launcher ? 2 : peer_count() + 1));
}

std::uint64_t JobState::memory_left(std::uint64_t budget) const {
  return std::max(budget - std::min(budget, spec.input_memory), config::least_memory / 2);
}

void JobState::fix_resources(std::vector<int> threads, std::uint64_t budget) {
  if (!spec.threads.empty()) return;
  spec.threads = std::move(threads);
  spec.memory = memory_left(budget);
}

Config& Job::config() const { return state_->config; }
int Job::peer_count() const { return state_->peer_count(); }
int Job::threads() const {
  return launch::share_threads(state_->resources.cores, peer_count(), state_->settings().threads).back();
}
std::uint64_t Job::memory() const { return state_->memory(); }
bool Job::debugging() const { return state_->settings().debug; }
bool Job::quiet() const { return state_->settings().quiet; }

std::filesystem::path Job::path(const std::filesystem::path& name) {
  return state_->folder.get(config(), state_->name()) / name;
}

void Job::log_line(std::string_view text) const {
  if (!quiet()) console::err(fmt::format("{}\n", text));
}

void Job::warn_line(std::string_view text) const { console::warn(text); }

void Job::set_default_peer_count(int count) {
  require_prepare(*state_, "set_default_peer_count");
  if (count < 1 || count > config::most_peers) {
    throw MisuseError(fmt::format("a job has 1 to {} peers, not {}", config::most_peers, count));
  }
  state_->default_peers = count;
}

std::optional<int> Job::request_gpus() {
  require_prepare(*state_, "request_gpus");
  state_->wants_gpus = true;
  return state_->launcher ? std::optional(state_->launcher->gpus()) : std::nullopt;
}

void Job::end_early() {
  require_prepare(*state_, "end_early");
  state_->step = Step::ended_early;
}

void Job::finish_while_peers_exit() {
  require_prepare(*state_, "finish_while_peers_exit");
  state_->finishes_while_peers_exit = true;
}

MatrixOutline Job::outline(const std::filesystem::path& path, Stored stored) const {
  const auto source = look_at(*state_, path);
  const Shape shape = source->shape();
  return {stored == Stored::transposed ? Shape{shape.cols, shape.rows} : shape, !source->in_place(),
          source->facts().front().second};
}

ElementType Job::element_type(const std::filesystem::path& path) const {
  return look_at(*state_, path)->element_type();
}

void Job::share_bytes(const detail::Tag& tag, std::span<const std::byte> bytes) {
  require_prepare(*state_, "share");
  wire::declare(state_->spec.values, tag, "value").bytes.assign(bytes.begin(), bytes.end());
}

void Job::add_record_input(const detail::Tag& tag, const detail::RecordType* type, const Paths& paths) {
  input::Inspector& inputs = inspector(*this, *state_);
  std::vector<wire::InputFile> files;
  for (const auto& path : paths_or_configured(config(), tag, paths)) {
    std::ranges::move(inputs.records(path, type), std::back_inserter(files));
  }
  wire::declare(state_->spec.inputs, tag, "input").files = std::move(files);
}

io::Matrix Job::add_input(const MatrixInput& input, const std::filesystem::path& path, Stored stored) {
  input::Inspector& inputs = inspector(*this, *state_);
  const Paths paths = paths_or_configured(config(), input.tag(), path.empty() ? Paths{} : Paths{path});
  if (paths.size() != 1) config().reject("bsp.input.dir", "a matrix is one path, not a list");
  auto [file, matrix] = inputs.matrix(paths.front(), stored == Stored::transposed);
  wire::declare(state_->spec.inputs, input.tag(), "input").files = {std::move(file)};
  return state_->mapped.emplace_back(std::move(matrix));
}

std::filesystem::path Job::add_sorted_output(const detail::Tag& tag, const detail::RecordType& type,
                                             detail::KeyLess less, detail::RecordFormatter format,
                                             const std::filesystem::path& path) {
  auto place = place_output(*this, *state_, tag, path, type.textual ? ".txt" : ".rows");
  auto file = master::make_sorted_output(place, {type, less, format}, writing(*state_), state_->run_budget);
  wire::declare(state_->spec.outputs, tag, "output");
  state_->outputs.push_back({place, std::move(file)});
  return place;
}

std::filesystem::path Job::add_output(const MatrixOutput& output, Shape shape, const std::filesystem::path& path,
                                      Written written) {
  return add_output(output, MatrixSpec(shape, ElementType::f64), path, written);
}

std::filesystem::path Job::add_output(const MatrixOutput& output, MatrixSpec spec, const std::filesystem::path& path,
                                      Written written) {
  auto place = place_output(*this, *state_, output.tag(), path, written == Written::whole ? ".rows" : "");
  auto file = master::make_matrix_output(place, spec, written, writing(*state_));
  wire::OutputSpec& declared = wire::declare(state_->spec.outputs, output.tag(), "output");
  declared.shape = spec.shape;
  declared.type = spec.type;
  state_->outputs.push_back({place, std::move(file)});
  return place;
}

std::shared_ptr<const detail::Mail> Job::reported(const detail::Tag& tag) const {
  require_finish(*state_, "reports");
  return state_->reports.find(tag, "value");
}

const Counters& Job::counters() const {
  require_finish(*state_, "counters");
  return state_->counters;
}

std::int64_t Job::counter(std::string_view name) const {
  const auto found = counters().find(name);
  return found == counters().end() ? 0 : found->second;
}

io::Matrix Job::read(const MatrixOutput& output) const {
  require_finish(*state_, "read");
  const std::size_t number = wire::find_declared(state_->spec.outputs, output.tag(), "output", "add_output");
  return state_->mapped.emplace_back(
      state_->outputs[number].file->read({.memory = memory() / 2, .scratch_dir = state_->settings().scratch_dir}));
}

void Job::publish() {
  require_finish(*state_, "publish");
  if (state_->step == Step::published) return;
  // A disk reports its trouble at the sync, so no file is renamed until all have passed it.
  for (const JobState::Output& output : state_->outputs) output.file->sync();
  for (JobState::Output& output : state_->outputs) {
    output.file->publish();
    output.published = true;
  }
  state_->step = Step::published;
}

}  // namespace bsp
