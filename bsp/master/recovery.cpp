#include "bsp/master/recovery.hpp"

#include <fmt/ranges.h>

#include "bsp/console.hpp"
#include "bsp/input/fingerprint.hpp"
#include "io/reclaim.hpp"

namespace bsp::master {

namespace {

using checkpoint::Label;
using Facts = std::map<std::string, std::string>;

/// All that a job's result depends on, but for what `checkpoint::Identity` keeps and restores.
Facts facts_of(const JobState& job) {
  Facts facts{{"the app", job.app_name}, {"the number of peers", fmt::to_string(job.spec.peers)}};
  for (const std::string& option : job.app_options) {
    if (const auto given = job.spec.option_values.find(option); given != job.spec.option_values.end()) {
      facts["--" + option] = fmt::to_string(fmt::join(given->second, " "));
    }
  }
  for (const auto& [key, entry] : job.config.entries()) {
    const bool shapes_input =
        key.starts_with("bsp.input.") && key != "bsp.input.read.mode" && key != "bsp.input.lock.memory";
    if (!entry.value.empty() && (!key.starts_with("bsp.") || key == "bsp.backend.chosen" ||
                                 (shapes_input && !entry.origin.ends_with("bsp-default.xml")))) {
      facts[key] = entry.value;
    }
  }
  for (const wire::InputSpec& input : job.spec.inputs) {
    std::uint64_t sum = 0;
    for (const wire::InputFile& file : input.files)
      sum = 31 * sum + input::fingerprint(file.path, job.folder.holds(file.path), job.resources.cores);
    facts[fmt::format("the checksum of input \"{}\"", input.declared.name)] = fmt::format("{:016x}", sum);
  }
  for (std::size_t number = 0; number < job.spec.outputs.size(); ++number) {
    const wire::OutputSpec& output = job.spec.outputs[number];
    std::string& fact = facts[fmt::format("output {}", number)];
    fact = fmt::format("{} {} x {}", output.declared.name, output.shape.rows, output.shape.cols);
    // Checkpoints from before there were element types name none, and must still match.
    if (output.type != ElementType::f64) fact += fmt::format(" of {}", name_of(output.type));
  }
  return facts;
}

void require_same(const Facts& then, const Facts& now, const std::filesystem::path& folder) {
  const auto value = [](const Facts& facts, const std::string& name) {
    return facts.contains(name) ? facts.at(name) : "not given";
  };
  Facts all = then;
  all.insert(now.begin(), now.end());
  std::vector<std::string> differences;
  for (const auto& [name, ignored] : all) {
    if (value(then, name) == value(now, name)) continue;
    differences.push_back(fmt::format("{} was {}, and is {}", name, value(then, name), value(now, name)));
  }
  if (!differences.empty())
    throw InputError(folder, fmt::format("belongs to another job: {}", fmt::join(differences, "; ")));
}

}  // namespace

Recovery::Recovery(JobState& job, const std::filesystem::path& temporary) : job_(&job) {
  const config::Settings settings = job.settings();
  if (settings.checkpoint_dir.empty()) {
    if (settings.checkpoint_interval && job.launcher) console::warn("on a cluster, checkpoints need --checkpoint-dir");
    if (settings.checkpoint_interval && !job.launcher)
      job.spec.checkpoints.directory = store_.emplace(temporary).path();
    return;
  }
  job.spec.checkpoints.directory = store_.emplace(settings.checkpoint_dir).path();
  if (store_->holds_work() && !settings.resume) {
    throw InputError(store_->path(), "holds the work of an unfinished job; carry on with --resume, or delete it");
  }
  facts_ = facts_of(job);
  if (settings.resume) resume();
  if (journal_) {
    console::err(fmt::format("bsp: resuming {}\n", roll_back()));
    return;
  }
  store_->clear();
  journal_.emplace(store_->journal_path());
}

void Recovery::resume() {
  const auto identity = store_->holds_work() ? store_->identity() : std::nullopt;
  if (!identity) {
    console::warn(fmt::format("{} holds {}, so the job starts from the beginning",
                              store_->path().parent_path().string(),
                              store_->holds_work() ? "a damaged description of its job" : "nothing to resume"));
    return;
  }
  require_same(identity->facts, facts_, store_->path());
  identified_ = true;
  const config::Settings settings = job_->settings();
  if ((settings.threads && std::ranges::count(identity->threads, *settings.threads) == 0) ||
      (settings.memory && job_->memory_left(*settings.memory) != identity->memory)) {
    console::warn(fmt::format("the job keeps the --threads and --memory of its first run; for others, delete {}",
                              store_->path().string()));
  }
  job_->spec.threads = identity->threads;
  job_->spec.memory = identity->memory;
  for (wire::SharedValue& value : job_->spec.values) {
    if (const auto kept = identity->shared_values.find(value.declared.name); kept != identity->shared_values.end()) {
      value.bytes = kept->second;
    }
  }
  checkpoint::EntryReader journal(store_->journal_path());
  checkpoint::Seal whole;
  for (; const auto entry = checkpoint::read_packet(journal); whole = journal.seal())
    apply(entry->first, entry->second);
  journal_.emplace(store_->journal_path(), whole);
}

std::string Recovery::roll_back() {
  checkpoint::Manifest manifest;
  if (store_) {
    manifest = store_->latest_whole(journal_ ? journal_->sync().bytes : 0, [](int round) {
      console::warn(fmt::format("the checkpoint of round {} is damaged, and is passed over", round));
    });
  }
  job_->spec.checkpoints.round = manifest.round;
  job_->spec.checkpoints.written_by = manifest.attempt;
  job_->spec.checkpoints.parts = manifest.parts;
  if (has_results_) accept({.kind = Label::Kind::rollback, .round = manifest.round}, {});
  if (manifest.round != 0) return fmt::format("from the checkpoint of round {}", manifest.round);
  const auto holds_some = [](const JobState::Output& output) { return output.file->holds_blocks(); };
  return std::ranges::any_of(job_->outputs, holds_some) ? "from the start, keeping what was written" : "from the start";
}

void Recovery::start_attempt() {
  wire::JobSpec& spec = job_->spec;
  spec.checkpoints.attempt = io::random_number();
  for (std::size_t output = 0; output < spec.outputs.size(); ++output)
    job_->outputs[output].file->start_attempt(spec.outputs[output]);
  if (!journal_ || std::exchange(identified_, true)) return;
  checkpoint::Identity identity{facts_, spec.threads, spec.memory};
  for (const wire::SharedValue& value : spec.values) identity.shared_values[value.declared.name] = value.bytes;
  store_->set_identity(identity);
}

void Recovery::accept(Label label, const detail::Packet& packet) {
  apply(label, packet);
  const bool lies_elsewhere =
      label.kind == Label::Kind::output && !job_->spec.outputs[label.output].parts_directory.empty();
  if (journal_ && !lies_elsewhere) checkpoint::write_packet(*journal_, label, packet);
}

void Recovery::apply(Label label, const detail::Packet& packet) {
  has_results_ = true;
  if (label.kind == Label::Kind::output) {
    job_->outputs.at(label.output).file->accept(label.from, label.round, packet);
  } else if (label.kind == Label::Kind::report) {
    // A copy, since the packet may lie in the journal or in the memory of a peer.
    detail::Packet copy{detail::Bytes::copy_of(packet.body), {}};
    for (const detail::Bytes& attachment : packet.attachments)
      copy.attachments.push_back(detail::Bytes::copy_of(attachment));
    job_->reported.emplace_back(label, std::move(copy));
  } else {
    for (const JobState::Output& output : job_->outputs) output.file->roll_back(label.round);
    std::erase_if(job_->reported, [&](const auto& report) { return report.first.round >= label.round; });
  }
}

void Recovery::commit(int round, std::vector<checkpoint::Seal> parts) {
  store_->commit({round, job_->spec.checkpoints.attempt, std::move(parts), journal_ ? journal_->sync().bytes : 0});
  ++job_->checkpoints;
}

void Recovery::warn_of_kept_result() const {
  if (!journal_ || !store_->holds_work()) return;
  console::warn(fmt::format("--resume would reuse what the peers computed; to compute it anew, delete {}",
                            store_->path().string()));
}

void Recovery::discard() {
  if (journal_) store_->clear();
  journal_.reset();
  store_.reset();
}

}  // namespace bsp::master
