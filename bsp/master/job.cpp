// The calls of bsp::Job. Each checks that it is made in the right step, and hands the work to a part of JobState.
#include <algorithm>

#include <bsp/job.hpp>

#include "bsp/console.hpp"
#include "bsp/master/job_state.hpp"
#include "bsp/master/table_sink.hpp"
#include "bsp/memory_plan.hpp"
#include "io/input_files.hpp"
#include "io/rows/container.hpp"
#include "io/store/location.hpp"

namespace bsp {
namespace {

using master::JobPlan;
using master::JobState;
using Step = JobState::Step;

JobState& in_prepare(JobState& state, std::string_view call) {
  if (state.step() != Step::prepare) throw MisuseError(fmt::format("job.{}() belongs in prepare()", call));
  return state;
}

JobState& in_finish(JobState& state, std::string_view call) {
  if (state.step() < Step::finish) throw MisuseError(fmt::format("job.{}() belongs in finish()", call));
  return state;
}

std::unique_ptr<io::MatrixSource> look_at(JobPlan& plan, const std::filesystem::path& path) {
  if (const auto lent = plan.loans().matrix(path)) {
    const auto file = std::make_shared<io::MappedFile>(io::File::open(lent->path), path);
    return io::source_in_place(io::window_storage(file, lent->window), {{"format", "array"}},
                               lent->window.one_dimensional);
  }
  io::ReadOptions options = plan.settings().reading;
  options.mode = io::ReadMode::mmap;
  options.note = nullptr;  // The notes come when the matrix is read.
  return io::Loader(options).open_matrix(plan.find(path));
}

/// Is false for an array that is lent or named, and for what cannot be read.
bool is_true_of_first_file(JobPlan& plan, const std::filesystem::path& path, bool (*test)(const io::SharedFile&)) {
  if (plan.loans().matrix(path)) return false;
  try {
    const io::SharedFileSet input = plan.find(path);
    return !input->is_zarr() && input->listing().array.empty() && test(input->open(io::input_files(*input).front()));
  } catch (const InputError&) {
    return false;
  }
}

io::WriteOptions writing(const JobPlan& plan, const std::filesystem::path& path) {
  const config::Settings settings = plan.settings();
  io::WriteOptions options = settings.writing;
  options.threads = settings.output_threads.value_or(std::clamp(plan.cores() / 2, 1, 8));
  options.descriptor = plan.loans().output(path);
  return options;
}

/// Returns `given`, or if that is empty, a path in the job's folder.
std::filesystem::path output_path(JobState& state, const detail::Tag& tag, const std::filesystem::path& given,
                                  std::string_view usual_extension) {
  JobPlan& plan = in_prepare(state, "add_output").plan();
  return given.empty() ? plan.path(fmt::format("{}{}", tag.name, usual_extension)) : given;
}

}  // namespace

Config& Job::config() const { return state_->plan().config(); }
int Job::peer_count() const { return state_->plan().peer_count(); }
int Job::threads() const {
  return os::share_threads(state_->plan().cores(), peer_count(), state_->plan().settings().threads).back();
}
std::uint64_t Job::memory() const { return state_->plan().memory(); }
bool Job::debugging() const { return state_->plan().settings().debug; }
bool Job::quiet() const { return state_->plan().settings().quiet; }
std::filesystem::path Job::path(const std::filesystem::path& name) { return state_->plan().path(name); }

void Job::log_line(std::string_view text) const {
  if (!quiet()) console::err(fmt::format("{}\n", text));
}

void Job::warn_line(std::string_view text) const { console::warn(text); }

MatrixOutline Job::outline(const std::filesystem::path& path, Stored stored) const {
  const auto source = look_at(state_->plan(), path);
  const Shape shape = source->shape();
  return {stored == Stored::transposed ? Shape{shape.cols, shape.rows} : shape, !source->in_place(),
          source->facts().front().second};
}

ElementType Job::element_type(const std::filesystem::path& path) const {
  return look_at(state_->plan(), path)->element_type();
}

bool Job::is_one_dimensional(const std::filesystem::path& path) const {
  return look_at(state_->plan(), path)->is_one_dimensional();
}

bool Job::is_binary_matrix(const std::filesystem::path& path) const {
  if (state_->plan().loans().matrix(path)) return true;
  try {
    const io::SharedFileSet input = state_->plan().find(path);
    return input->is_zarr() || !input->listing().array.empty() ||
           io::is_binary_matrix(input->open(io::input_files(*input).front()));
  } catch (const InputError&) {
    return false;
  }
}

bool Job::holds_graph(const std::filesystem::path& path) const {
  return is_true_of_first_file(state_->plan(), path, [](const io::SharedFile& file) {
    return file->start().starts_with(io::rows::magic) && io::rows::Container(file).header().graph_bytes() != 0;
  });
}

bool Job::is_typed_table(const std::filesystem::path& path) const {
  return is_true_of_first_file(state_->plan(), path,
                               [](const io::SharedFile& file) { return io::is_typed_table(*file); });
}

MatrixDetails Job::details(const std::filesystem::path& path) const {
  JobPlan& plan = state_->plan();
  const auto source = look_at(plan, path);
  const std::vector<std::string_view> names = source->column_names();
  return {{names.begin(), names.end()},
          !plan.settings().reading.layout_of(path).columns.empty() || !io::split_after_extension(path).array.empty(),
          source->leaves_out_columns(),
          source->sparse_entries()};
}

bool Job::would_peers_write(const std::filesystem::path& path, MatrixSpec spec) const {
  // Below this size the master's share of the time is small, and it spares each peer a sync of the file.
  constexpr std::uint64_t least_bytes = std::uint64_t{16} << 20;
  const config::Settings settings = state_->plan().settings();
  // A checkpoint covers the blocks that were written before it, so with checkpoints they must all reach the master.
  const bool has_checkpoints = !settings.checkpoint_dir.empty() || settings.checkpoint_interval;
  if (has_checkpoints || settings.output_writer == config::OutputWriter::master || state_->plan().loans().output(path))
    return false;
  if (settings.output_writer == config::OutputWriter::automatic &&
      io::dense_bytes(spec.shape, path, spec.type) < least_bytes)
    return false;
  return master::can_be_written_by_peers(path.empty() ? "matrix.rows" : path, spec);
}

void Job::add_figure(const std::string& name, std::vector<double> values) {
  state_->results().add_figure(name, std::move(values));
}

void Job::add_chart(Chart chart) { state_->results().add_chart(std::move(chart)); }

// In prepare().

void Job::set_default_peer_count(int count) {
  JobPlan& plan = in_prepare(*state_, "set_default_peer_count").plan();
  if (count < 1 || count > config::most_peers) {
    throw MisuseError(fmt::format("a job has 1 to {} peers, not {}", config::most_peers, count));
  }
  plan.set_default_peer_count(count);
}

std::optional<int> Job::request_gpus() {
  JobPlan& plan = in_prepare(*state_, "request_gpus").plan();
  plan.request_gpus();
  return plan.launcher() != nullptr ? std::optional(plan.launcher()->gpus()) : std::nullopt;
}

void Job::set_peer_program(Program program) {
  if (program.command.empty()) throw MisuseError("the peers' program needs a command");
  in_prepare(*state_, "set_peer_program").plan().set_peer_program(std::move(program));
}

void Job::end_early() { in_prepare(*state_, "end_early").advance_to(Step::ended_early); }

void Job::finish_while_peers_exit() { in_prepare(*state_, "finish_while_peers_exit").plan().finish_while_peers_exit(); }

void Job::share_bytes(const detail::Tag& tag, std::span<const std::byte> bytes, bool is_kept) {
  in_prepare(*state_, "share").plan().share(tag, bytes, is_kept);
}

void Job::add_record_input(const detail::Tag& tag, const detail::RecordType* type, const Paths& paths) {
  in_prepare(*state_, "add_input").plan().add_record_input(tag, type, paths);
}

void Job::add_table_as_text(const LineInput& input, const std::filesystem::path& path) {
  in_prepare(*state_, "add_table_as_text").plan().add_record_input(input.tag(), nullptr, {path}, true);
}

io::Matrix Job::add_input(const MatrixInput& input, const std::filesystem::path& path, Stored stored) {
  return in_prepare(*state_, "add_input").plan().add_matrix_input(input.tag(), path, stored);
}

std::filesystem::path Job::add_sorted_output(const detail::Tag& tag, const detail::RecordType& type,
                                             detail::KeyLess less, detail::RecordFormatter format,
                                             const std::filesystem::path& path) {
  auto place = output_path(*state_, tag, path, type.textual ? ".txt" : ".rows");
  state_->outputs().add_sorted(tag, place, {type, less, format}, writing(state_->plan(), place));
  return place;
}

std::filesystem::path Job::add_table_output(const TableOutput& output, const detail::RecordType& usual,
                                            const std::filesystem::path& path) {
  auto place = output_path(*state_, output.tag(), path, usual.textual ? ".txt" : ".rows");
  const io::WriteOptions options = writing(state_->plan(), place);
  const detail::TableStyle style = master::table_style_for(place, usual, options);
  share_afresh(Value<detail::TableStyle>(detail::style_name_of(output)), style);
  const auto keeps_order = [](std::span<const std::byte>, std::span<const std::byte>) { return false; };
  state_->outputs().add_sorted(detail::batches_of(output).tag(), place, {usual, keeps_order, nullptr, style}, options);
  return place;
}

std::filesystem::path Job::add_output(const MatrixOutput& output, Shape shape, const std::filesystem::path& path,
                                      Written written) {
  return add_output(output, MatrixSpec(shape, ElementType::f64), path, written);
}

std::filesystem::path Job::add_output(const MatrixOutput& output, MatrixSpec spec, const std::filesystem::path& path,
                                      Written written) {
  auto place = output_path(*state_, output.tag(), path, written == Written::whole ? ".rows" : "");
  JobPlan& plan = state_->plan();
  const bool prefers_peers = plan.launcher() != nullptr || plan.settings().output_writer == config::OutputWriter::peers;
  master::Writers writers = master::Writers::peers_in_parts;
  if (written == Written::whole)
    writers = prefers_peers && would_peers_write(place, spec) ? master::Writers::peers : master::Writers::master;
  state_->outputs().add_matrix(output.tag(), place, spec, writers, writing(plan, place));
  return place;
}

// In finish().

std::shared_ptr<const detail::Mail> Job::reported(const detail::Tag& tag) const {
  return in_finish(*state_, "reports").results().reports().find(tag, "value");
}

const Counters& Job::counters() const { return in_finish(*state_, "counters").results().counters(); }

std::int64_t Job::counter(std::string_view name) const {
  const auto found = counters().find(name);
  return found == counters().end() ? 0 : found->second;
}

io::Matrix Job::read(const MatrixOutput& output) const {
  const io::ReadOptions options{.memory = MemoryPlan(memory()).decoded_inputs,
                                .scratch_dir = state_->plan().settings().scratch_dir};
  return in_finish(*state_, "read").outputs().read(output.tag(), options);
}

void Job::publish() {
  if (in_finish(*state_, "publish").step() == Step::published) return;
  state_->outputs().publish();
  state_->advance_to(Step::published);
  state_->monitor().show_published(state_->outputs().published());
}

}  // namespace bsp
