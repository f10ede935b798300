#include "bsp/master/outputs.hpp"

#include <algorithm>
#include <queue>

#include "bsp/wire/protocol.hpp"
#include "io/atomic_file.hpp"
#include "io/rows/records.hpp"

namespace bsp::master {
namespace {

using io::rows::Record;

bool is_text(const std::filesystem::path& path, const detail::RecordType& type) {
  const std::string extension = io::extension_of(path);
  if (extension == ".rows") return false;
  if (extension != ".txt" && extension != ".tsv") {
    throw InputError(path, "the name of an output of records must end in .txt, .tsv or .rows");
  }
  if (!type.textual) {
    throw InputError(path,
                     fmt::format("records of {} and {} have no text form; write a .rows file", type.key, type.value));
  }
  return true;
}

class SortedOutput final : public OutputFile {
 public:
  SortedOutput(const std::filesystem::path& path, SortedFormat format, RunBudget& budget)
      : text_(is_text(path, format.type)), format_(std::move(format)), budget_(&budget), output_(path) {}

  void accept(int from, const detail::Packet& packet) override {
    Run& run = runs_.emplace_back(Run{from, {}, {spilled_, spilled_}});
    if (packet.body.size() <= budget_->bytes_left) {
      budget_->bytes_left -= packet.body.size();
      run.held = detail::Bytes::copy_of(packet.body);  // The peer gets its shared memory back.
      return;
    }
    if (!spill_) spill_ = io::File::scratch(budget_->scratch_dir);
    spill_->write_at(spilled_, packet.body);
    run.spilled.end = spilled_ += packet.body.size();
    budget_->bytes_spilled += packet.body.size();
  }

  void finish() override {
    if (text_) {
      write_text();
    } else {
      io::rows::RecordWriter writer(output_, {io::rows::Layout::records, {}, format_.type.key, format_.type.value, {}});
      merge([&](Record record) { writer.append(record); });
      writer.finish();
    }
    runs_.clear();
    spill_.reset();
  }

  void sync() override { output_.sync(); }
  void publish() override { output_.publish(); }

 private:
  struct Run {
    int from;
    detail::Bytes held;
    /// Its place in the scratch file, if it is not held.
    io::Range spilled;
  };

  void write_text() {
    io::Appender out(output_);
    std::string line;
    merge([&](Record record) {
      line.clear();
      try {
        format_.format(line, record.key, record.value);
      } catch (const detail::TextError& error) {
        throw std::runtime_error(fmt::format("{}: {}", output_.file().name().string(), error.what()));
      }
      out.append(io::bytes_of(line += '\n'));
    });
    out.flush();
  }

  /// Visits the records by key, then by peer, then in writing order.
  template <class Visit>
  void merge(Visit visit) {
    struct Head {
      Record record;
      std::span<const std::byte> rest;
      std::size_t rank;
    };
    const auto later = [less = format_.less](const Head& left, const Head& right) {
      return left.rank < right.rank ? less(right.record.key, left.record.key)
                                    : !less(left.record.key, right.record.key);
    };
    std::priority_queue<Head, std::vector<Head>, decltype(later)> heads(later);
    const auto advance = [&](std::span<const std::byte> rest, std::size_t rank) {
      if (const auto record = io::rows::take_record(rest)) heads.push({*record, rest, rank});
    };

    const io::Mapping spill = spill_ ? io::Mapping(*spill_) : io::Mapping();
    std::ranges::stable_sort(runs_, {}, &Run::from);
    for (std::size_t rank = 0; rank < runs_.size(); ++rank) {
      const Run& run = runs_[rank];
      advance(run.spilled.empty() ? run.held : spill.bytes().subspan(run.spilled.begin, run.spilled.size()), rank);
    }
    while (!heads.empty()) {
      const Head head = heads.top();
      heads.pop();
      visit(head.record);
      advance(head.rest, head.rank);
    }
  }

  bool text_;
  SortedFormat format_;
  RunBudget* budget_;
  io::AtomicFile output_;
  std::vector<Run> runs_;
  std::optional<io::File> spill_;
  std::uint64_t spilled_ = 0;
};

}  // namespace

void IndexedOutput::accept(int from, const detail::Packet& packet) {
  const auto write = detail::unpack<wire::BlockWrite>(packet);
  try {
    writer_.write(write.block, write.values);
  } catch (const std::logic_error& error) {
    throw MisuseError(fmt::format("{}, the second time by peer {}", error.what(), from));
  }
}

std::unique_ptr<OutputFile> make_sorted_output(const std::filesystem::path& path, SortedFormat format,
                                               RunBudget& budget) {
  return std::make_unique<SortedOutput>(path, std::move(format), budget);
}

}  // namespace bsp::master
