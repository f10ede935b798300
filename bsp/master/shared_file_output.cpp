// A matrix in one file, into which the peers write their blocks themselves.
#include <fcntl.h>

#include "bsp/master/outputs.hpp"
#include "bsp/master/written_blocks.hpp"
#include "bsp/output/shared_file.hpp"
#include "io/matrix_target.hpp"
#include "io/workers.hpp"

namespace bsp::master {
namespace {

class SharedFileOutput final : public OutputFile {
 public:
  SharedFileOutput(const std::filesystem::path& path, MatrixSpec spec, const io::WriteOptions& options)
      : spec_(spec),
        threads_(options.threads),
        data_bytes_(io::dense_bytes(spec.shape, path, spec.type)),
        target_(path, spec, options),
        blocks_(path, spec.shape) {
    const io::File& file = target_.file().file();
    file.require_room(data_bytes_);  // Before anything is sized by the shape.
    layout_ = target_.lay_out();
    const std::vector<std::byte> header = layout_->header();
    data_offset_ = header.size();
    file.write_at(0, header);
    file.resize(data_offset_ + data_bytes_);
    place_ = target_.file().share();
    own_ = std::make_unique<output::SharedFile>(place_, spec, data_offset_);
  }

  void start_attempt(wire::OutputSpec& spec) override {
    own_->sync();  // The header, and what an earlier attempt has sent, must not overwrite what the peers write next.
    spec.missing = blocks_.start_attempt();
    spec.data_offset = data_offset_;
    spec.route = {.kind = wire::Route::Kind::shared_file, .place = place_, .wants_checksums = layout_->wants_pieces()};
    checksums_.assign(layout_->wants_pieces() ? (data_bytes_ + piece_bytes - 1) / piece_bytes : 0, std::nullopt);
    has_written_ = false;
  }

  void accept(int from, int /*round*/, const detail::Packet& packet) override {
    const auto notice = detail::unpack<wire::Notice>(packet);
    for (const Block block : notice.blocks) blocks_.note(block, from);
    if (!notice.entries.empty()) {
      if (notice.blocks.size() != 1 || notice.entries.size() != notice.blocks[0].size() * size_of(spec_.type))
        Reader::fail();
      own_->write(notice.blocks[0], notice.entries);
      has_written_ = true;
    }
    for (const Block block : notice.blocks) blocks_.keep(block);
    for (std::size_t number = 0; number < notice.checksums.size(); ++number)
      checksums_.at(notice.first_piece + number) = notice.checksums[number];
  }

  void roll_back(int /*round*/) override {}
  [[nodiscard]] bool holds_blocks() const override { return blocks_.keeps_any(); }

  void finish() override {
    blocks_.require_complete();
    // The peers may have taken their checksums before the master wrote the blocks of hosts that cannot see the file.
    io::run_tasks(threads_, checksums_.size(), [&](std::size_t piece) {
      const std::optional<std::uint64_t> sum = has_written_ ? std::nullopt : checksums_[piece];
      sum ? layout_->note_checksum(piece, *sum) : layout_->note_piece(piece, own_->read_piece(piece));
    });
    // The cache of this host may hold the pages next to the header from before the peers wrote to them.
    ::posix_fadvise(target_.file().file().fd(), 0, 0, POSIX_FADV_DONTNEED);
    own_->write_at(data_offset_ + data_bytes_, layout_->footer());
  }

  [[nodiscard]] io::Matrix read(const io::ReadOptions& /*options*/) const override {
    return io::Matrix(io::plain_storage(std::make_shared<io::MappedFile>(target_.file().file()), data_offset_, spec_));
  }

  void sync() override {
    own_->sync();
    target_.sync();
  }
  void publish() override { target_.publish(); }

 private:
  static constexpr std::size_t piece_bytes = io::DenseLayout::piece_bytes;

  MatrixSpec spec_;
  int threads_;
  std::uint64_t data_bytes_;
  std::uint64_t data_offset_ = 0;
  io::MatrixTarget target_;
  std::unique_ptr<io::DenseLayout> layout_;
  std::filesystem::path place_;
  std::unique_ptr<output::SharedFile> own_;
  WrittenBlocks blocks_;
  /// These two are of the present attempt.
  std::vector<std::optional<std::uint64_t>> checksums_;
  bool has_written_ = false;
};

}  // namespace

std::unique_ptr<OutputFile> make_shared_file_output(const std::filesystem::path& path, MatrixSpec spec,
                                                    const io::WriteOptions& options) {
  return std::make_unique<SharedFileOutput>(path, spec, options);
}

}  // namespace bsp::master
