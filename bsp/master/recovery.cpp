#include "bsp/master/recovery.hpp"

#include <fmt/ranges.h>

#include "bsp/console.hpp"
#include "io/atomic_file.hpp"
#include "io/reclaim.hpp"
#include "io/store/location.hpp"

namespace bsp::master {

namespace {

using checkpoint::Label;
using Facts = std::map<std::string, std::string>;

/// Describes all that a job's result depends on, but for what checkpoint::Identity keeps and restores.
Facts facts_of(const JobPlan& plan, const OutputSet& outputs) {
  Facts facts = plan.facts();
  for (std::size_t number = 0; number < outputs.specs().size(); ++number) {
    const wire::OutputSpec& output = outputs.specs()[number];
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

Recovery::Recovery(JobState& job, const std::filesystem::path& temporary)
    : plan_(job.plan()), outputs_(job.outputs()), results_(job.results()) {
  const config::Settings settings = plan_.settings();
  if (settings.checkpoint_dir.empty()) {
    if (settings.checkpoint_interval) checkpoints_.directory = store_.emplace(temporary).path();
    return;
  }
  const bool is_remote = io::is_url(settings.checkpoint_dir);
  if (is_remote) local_copy_.emplace(settings.scratch_dir, io::random_number());
  checkpoints_.directory = store_.emplace(is_remote ? local_copy_->path() : settings.checkpoint_dir).path();
  name_ = is_remote ? settings.checkpoint_dir / store_->path().filename() : store_->path();
  if (is_remote) remote_.emplace(settings.checkpoint_dir, store_->path());
  if ((remote_ ? remote_->holds_work() : store_->holds_work()) && !settings.resume)
    throw InputError(name_, "holds the work of an unfinished job; carry on with --resume, or delete it");
  facts_ = facts_of(plan_, outputs_);
  if (settings.resume) resume();
  if (journal_) {
    console::err(fmt::format("bsp: resuming {}\n", roll_back()));
    return;
  }
  store_->clear();
  if (remote_) remote_->clear();
  journal_.emplace(store_->journal_path());
}

Recovery::~Recovery() {
  try {
    if (remote_ && journal_) store_->holds_work() ? save_to_store() : remote_->clear();
  } catch (const std::exception& error) {
    console::warn(fmt::format("the latest work was not saved for --resume: {}", error.what()));
  }
}

void Recovery::save_to_store() {
  if (remote_ && journal_) remote_->save(journal_->seal().bytes);
}

void Recovery::resume() {
  if (remote_) remote_->restore();
  const auto identity = store_->holds_work() ? store_->identity() : std::nullopt;
  if (!identity) {
    console::warn(fmt::format("{} holds {}, so the job starts from the beginning", name_.parent_path().string(),
                              store_->holds_work() ? "a damaged description of its job" : "nothing to resume"));
    return;
  }
  require_same(identity->facts, facts_, name_);
  identified_ = true;
  if (!plan_.adopt(*identity)) {
    console::warn(fmt::format("the job keeps the --threads and --memory of its first run; for others, delete {}",
                              name_.string()));
  }
  checkpoint::EntryReader journal(store_->journal_path());
  checkpoint::Seal whole;
  for (; const auto entry = checkpoint::read_packet(journal); whole = journal.seal())
    apply(entry->first, entry->second);
  journal_.emplace(store_->journal_path(), whole);
  if (remote_) remote_->cut_journal(whole.bytes);
}

std::string Recovery::roll_back() {
  checkpoint::Manifest manifest;
  if (store_) {
    manifest = store_->latest_whole(journal_ ? journal_->sync().bytes : 0, [](int round) {
      console::warn(fmt::format("the checkpoint of round {} is damaged, and is passed over", round));
    });
  }
  checkpoints_.round = manifest.round;
  checkpoints_.written_by = manifest.attempt;
  checkpoints_.parts = manifest.parts;
  if (has_results_) accept({.kind = Label::Kind::rollback, .round = manifest.round}, {});
  save_to_store();
  if (manifest.round != 0) return fmt::format("from the checkpoint of round {}", manifest.round);
  return outputs_.holds_blocks() ? "from the start, keeping what was written" : "from the start";
}

void Recovery::start_attempt() {
  checkpoints_.attempt = io::random_number();
  if (store_ && plan_.launcher() != nullptr) {
    checkpoints_.landmark = store_->path() / fmt::format("attempt-{:016x}", checkpoints_.attempt);
    landmark_.emplace(checkpoints_.landmark);
    io::publish_text(checkpoints_.landmark, "");
  }
  if (!journal_ || std::exchange(identified_, true)) return;
  const wire::JobSpec& spec = plan_.spec();
  checkpoint::Identity identity{facts_, spec.threads, spec.memory};
  for (const wire::SharedValue& value : spec.values) {
    if (value.is_kept) identity.shared_values[value.declared.name] = value.bytes;
  }
  store_->set_identity(identity);
  save_to_store();
}

void Recovery::accept(Label label, const detail::Packet& packet) {
  apply(label, packet);
  const bool lies_elsewhere =
      label.kind == Label::Kind::output && outputs_.specs()[label.output].route.kind != wire::Route::Kind::master;
  if (journal_ && !lies_elsewhere) checkpoint::write_packet(*journal_, label, packet);
  // A job without rounds commits nothing, and its blocks must still reach the store if the master is killed.
  constexpr std::uint64_t most_unsaved_bytes = std::uint64_t{64} << 20;
  if (remote_ && journal_ && journal_->seal().bytes >= remote_->journal_bytes() + most_unsaved_bytes) save_to_store();
}

void Recovery::apply(Label label, const detail::Packet& packet) {
  has_results_ = true;
  if (label.kind == Label::Kind::output) {
    outputs_.accept(label.output, label.from, label.round, packet);
  } else if (label.kind == Label::Kind::report) {
    results_.add_report(label.from, label.round, packet);
  } else {
    outputs_.roll_back(label.round);
    results_.roll_back(label.round);
  }
}

void Recovery::commit(int round, std::vector<checkpoint::Seal> parts) {
  store_->commit({round, checkpoints_.attempt, std::move(parts), journal_ ? journal_->sync().bytes : 0});
  save_to_store();
  results_.count_checkpoint();
}

void Recovery::warn_of_kept_result() const {
  if (!journal_ || !store_->holds_work()) return;
  console::warn(
      fmt::format("--resume would reuse what the peers computed; to compute it anew, delete {}", name_.string()));
}

void Recovery::discard() {
  if (journal_) store_->clear();
  journal_.reset();
  if (remote_) remote_->clear();
  remote_.reset();
  landmark_.reset();
  store_.reset();
}

}  // namespace bsp::master
