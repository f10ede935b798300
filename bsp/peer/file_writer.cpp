#include <bsp/io/location.hpp>

#include "bsp/output/part_writer.hpp"
#include "bsp/output/shared_file.hpp"
#include "bsp/peer/own_writer.hpp"
#include "io/checksum.hpp"

namespace bsp::peer {
namespace {

/// The master hears of blocks only once they are on disk, and a restart keeps just those. That takes a sync, and for
/// parts a new file, so it is done after a set number of bytes, or after a minute.
class FileWriter final : public OwnWriter {
 public:
  explicit FileWriter(Context context) : context_(context) {
    const wire::Route& route = context.spec().route;
    if (route.kind == wire::Route::Kind::shared_file) {
      if (output::SharedFile::can_be_shared(route.place))
        file_.emplace(route.place, context.matrix(), context.spec().data_offset);
    } else if (std::error_code error; io::is_url(route.place) || std::filesystem::is_directory(route.place, error)) {
      parts_.emplace(route, context.assignment.index, context.matrix(), context.assignment.settings.scratch_dir);
    }
  }

  void write(Block block, const detail::Bytes& entries) override {
    if (block.size() == 0) return;
    if (!file_ && !parts_) return context_.tell_master({.blocks = {block}, .entries = entries});
    const std::uint64_t most_bytes = context_.assignment.settings.output_commit_bytes;
    const std::size_t row_bytes = entries.size() / block.rows.size();
    const std::size_t height = std::max<std::size_t>(most_bytes / row_bytes, 1);
    for (std::size_t done = 0; done < block.rows.size(); done += height) {
      const Range rows = intersection(block.rows, {block.rows.begin + done, block.rows.begin + done + height});
      if (pending_bytes_ == 0) pending_since_ = Clock::now();
      write_strip({rows, block.cols}, std::span(entries).subspan(done * row_bytes, rows.size() * row_bytes));
      if (pending_bytes_ >= most_bytes || Clock::now() - pending_since_ >= std::chrono::minutes(1)) commit();
    }
  }

  void finish() override {
    if (pending_bytes_ != 0 || (parts_ && !has_committed_)) commit();
    if (!context_.spec().route.wants_checksums) return;
    // A piece of the file may have blocks of several peers, so they share out the reading of it once all are there.
    static_cast<void>(context_.meet_at_the_end());
    if (!file_) return;
    const std::uint64_t bytes = io::dense_bytes(context_.spec().shape, "", context_.spec().type);
    const Range mine =
        io::split(bytes / io::DenseLayout::piece_bytes, context_.assignment.count, context_.assignment.index);
    wire::Notice notice{.first_piece = mine.begin};
    for (std::size_t piece = mine.begin; piece < mine.end; ++piece)
      notice.checksums.push_back(io::checksum(file_->read_piece(piece)));
    context_.tell_master(notice);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void write_strip(Block strip, std::span<const std::byte> entries) {
    pending_bytes_ += entries.size();
    if (parts_) parts_->write(strip, entries);
    if (!file_) return;
    file_->write(strip, entries);
    pending_.push_back(strip);
  }

  void commit() {
    if (file_) file_->sync();
    context_.tell_master(parts_ ? parts_->commit() : wire::Notice{std::exchange(pending_, {})});
    pending_bytes_ = 0;
    has_committed_ = true;
  }

  Context context_;
  /// Neither is set on a host that cannot see the output.
  std::optional<output::SharedFile> file_;
  std::optional<output::PartWriter> parts_;
  std::vector<Block> pending_;
  std::uint64_t pending_bytes_ = 0;
  Clock::time_point pending_since_;
  bool has_committed_ = false;
};

}  // namespace

std::unique_ptr<OwnWriter> make_file_writer(OwnWriter::Context context) {
  return std::make_unique<FileWriter>(context);
}

}  // namespace bsp::peer
