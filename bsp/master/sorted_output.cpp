#include <algorithm>
#include <queue>

#include "bsp/master/outputs.hpp"
#include "bsp/master/table_sink.hpp"
#include "bsp/wire/protocol.hpp"
#include "io/atomic_file.hpp"
#include "io/rows/records.hpp"

namespace bsp::master {
namespace {

using io::Record;

/// Writes records as lines, with tabs between their columns.
class TextSink final : public io::RecordSink {
 public:
  TextSink(io::AtomicFile& output, detail::RecordFormatter format)
      : name_(output.file().name()), out_(output), format_(format) {}

  void append(Record record) override {
    line_.clear();
    try {
      format_(line_, record.key, record.value);
    } catch (const detail::TextError& error) {
      throw std::runtime_error(fmt::format("{}: {}", name_, error.what()));
    }
    out_.append(io::bytes_of(line_ += '\n'));
  }

  void finish() override { out_.flush(); }

 private:
  std::string name_;
  io::Appender out_;
  detail::RecordFormatter format_;
  std::string line_;
};

std::unique_ptr<io::RecordSink> make_sink(io::AtomicFile& output, const SortedFormat& format,
                                          const io::WriteOptions& options) {
  if (format.table) return make_table_sink(output, *format.table, options);
  const std::filesystem::path& path = output.file().name();
  const detail::RecordType& type = format.type;
  if (const std::string extension = io::extension_of(path); extension == ".txt" || extension == ".tsv") {
    if (type.textual) return std::make_unique<TextSink>(output, format.format);
    throw InputError(path,
                     fmt::format("records of {} and {} have no text form; write a .rows file", type.key, type.value));
  }
  const io::Format* binary = io::format_by_extension(path);
  if (binary == nullptr || binary->write_records == nullptr) {
    throw InputError(path, "the name of an output of records must end in .txt, .tsv, .seq or .rows");
  }
  return binary->write_records(output, {type.key, type.value}, options);
}

class SortedOutput final : public OutputFile {
 public:
  SortedOutput(const std::filesystem::path& path, const SortedFormat& format, const io::WriteOptions& options,
               RunBudget& budget)
      : less_(format.less),
        budget_(&budget),
        output_(path, options.descriptor, options.scratch_dir),
        sink_(make_sink(output_, format, options)) {}

  void accept(int from, int round, const detail::Packet& packet) override {
    Run& run = runs_.emplace_back(Run{from, round, {}, {spilled_, spilled_}});
    if (packet.body.size() <= budget_->bytes_left) {
      budget_->bytes_left -= packet.body.size();
      run.held = detail::Bytes::copy_of(packet.body);  // The peer gets its shared memory back.
      return;
    }
    if (!spill_) spill_ = io::File::scratch(budget_->scratch_dir);
    // Large writes make the kernel look for huge pages, and pass over the small ones that the peers have just freed.
    constexpr std::size_t piece_bytes = std::size_t{64} << 10;
    for (std::size_t at = 0; at < packet.body.size(); at += piece_bytes)
      spill_->write_at(spilled_ + at,
                       std::span(packet.body).subspan(at, std::min(piece_bytes, packet.body.size() - at)));
    run.spilled.end = spilled_ += packet.body.size();
    budget_->bytes_spilled += packet.body.size();
  }

  void roll_back(int round) override {
    std::erase_if(runs_, [&](const Run& run) {
      if (run.round >= round) budget_->bytes_left += run.held.size();
      return run.round >= round;
    });
  }

  void finish() override {
    std::uint64_t volume = 0;
    for (const Run& run : runs_) volume += run.held.size() + run.spilled.size();
    sink_->start(volume);
    merge();
    sink_->finish();
    runs_.clear();
    spill_.reset();
  }

  void sync() override { output_.sync(); }
  void publish() override { output_.publish(); }

 private:
  struct Run {
    int from;
    int round;
    detail::Bytes held;
    /// Its place in the scratch file, if it is not held.
    io::Range spilled;
  };

  /// Writes the records by key, then by peer, then in writing order.
  void merge() {
    struct Head {
      Record record;
      std::span<const std::byte> rest;
      std::size_t rank;
    };
    const auto later = [less = less_](const Head& left, const Head& right) {
      return left.rank < right.rank ? less(right.record.key, left.record.key)
                                    : !less(left.record.key, right.record.key);
    };
    // A run waits until its first key is due. Where the peers have sorted the records, the merge then has one run open.
    std::priority_queue<Head, std::vector<Head>, decltype(later)> waiting(later);
    std::priority_queue<Head, std::vector<Head>, decltype(later)> open(later);
    const auto advance = [](auto& heads, std::span<const std::byte> rest, std::size_t rank) {
      if (const auto record = io::rows::take_record(rest)) heads.push({*record, rest, rank});
    };

    const io::Mapping spill = spill_ ? io::Mapping(*spill_) : io::Mapping();
    spill.expect_sequential_reads();
    std::ranges::stable_sort(runs_, {}, &Run::from);
    for (std::size_t rank = 0; rank < runs_.size(); ++rank) {
      const Run& run = runs_[rank];
      advance(waiting, run.spilled.empty() ? run.held : spill.bytes().subspan(run.spilled.begin, run.spilled.size()),
              rank);
    }
    while (!open.empty() || !waiting.empty()) {
      auto& heads = open.empty() || (!waiting.empty() && later(open.top(), waiting.top())) ? waiting : open;
      const Head head = heads.top();
      heads.pop();
      sink_->append(head.record);
      advance(open, head.rest, head.rank);
      const io::Range spilled = runs_[head.rank].spilled;
      if (spill_ && head.rest.empty() && !spilled.empty()) spill_->discard(spilled.begin, spilled.size());
    }
  }

  detail::KeyLess less_;
  RunBudget* budget_;
  io::AtomicFile output_;
  std::unique_ptr<io::RecordSink> sink_;
  std::vector<Run> runs_;
  std::optional<io::File> spill_;
  std::uint64_t spilled_ = 0;
};

}  // namespace

std::unique_ptr<OutputFile> make_sorted_output(const std::filesystem::path& path, const SortedFormat& format,
                                               const io::WriteOptions& options, RunBudget& budget) {
  return std::make_unique<SortedOutput>(path, format, options, budget);
}

}  // namespace bsp::master
