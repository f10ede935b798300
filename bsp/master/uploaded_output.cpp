// A matrix as one object in a store, whose parts the peers upload.
#include <algorithm>

#include "bsp/master/outputs.hpp"
#include "bsp/master/written_blocks.hpp"
#include "bsp/output/extents.hpp"
#include "io/loader.hpp"
#include "io/matrix_target.hpp"
#include "io/store/upload.hpp"
#include "io/workers.hpp"

namespace bsp::master {
namespace {

/// An upload cannot be read until it is complete, and App::finish() must be able to read a result and then reject it.
/// So the peers upload a draft under a hidden key, which the store copies to the real one.
class UploadedOutput final : public OutputFile {
 public:
  UploadedOutput(const io::Location& location, const io::Format& format, MatrixSpec spec)
      : spec_(spec),
        extents_(spec),
        layout_(format.lay_out(spec, location.array)),
        blocks_(location.path, spec.shape),
        result_(io::writable_store_for(location.path), location.path),
        draft_(io::writable_store_for(location.path),
               location.path.parent_path() / (std::string(io::partial_prefix) + location.path.filename().native()),
               true),
        receipts_(extents_.count()),
        last_(extents_.bytes_of(extents_.count() - 1)) {}

  void start_attempt(wire::OutputSpec& spec) override {
    spec.missing = blocks_.start_attempt();
    spec.route = {.kind = wire::Route::Kind::upload,
                  .wants_checksums = layout_->wants_pieces(),
                  .upload = draft_.id(),
                  .header = layout_->header()};
    last_entries_.assign(last_.size(), {});
  }

  void accept(int from, int /*round*/, const detail::Packet& packet) override {
    const auto notice = detail::unpack<wire::Notice>(packet);
    for (const Block block : notice.blocks) blocks_.note(block, from);
    std::span<const std::byte> rest = notice.entries;
    for (const Range range : notice.ranges) {
      if (intersection(range, last_) != range || range.size() > rest.size()) Reader::fail();
      std::ranges::copy(std::exchange(rest, rest.subspan(range.size())).first(range.size()),
                        &last_entries_[range.begin - last_.begin]);
    }
    if (notice.text.empty()) return;
    receipts_.at(notice.number) = notice.text;
    for (const Block block : extents_.blocks_of(notice.number)) blocks_.keep(block);
    const std::size_t first = extents_.bytes_of(notice.number).begin / piece_bytes;
    if (notice.checksums.size() > extents_.bytes_of(notice.number).size() / piece_bytes) Reader::fail();
    for (std::size_t number = 0; number < notice.checksums.size(); ++number)
      layout_->note_checksum(first + number, notice.checksums[number]);
  }

  void roll_back(int /*round*/) override {}
  [[nodiscard]] bool holds_blocks() const override { return blocks_.keeps_any(); }

  void finish() override {
    blocks_.require_complete();
    for (std::size_t at = 0; layout_->wants_pieces() && at < last_.size(); at += piece_bytes)
      layout_->note_piece((last_.begin + at) / piece_bytes,
                          std::span(last_entries_).subspan(at, std::min(piece_bytes, last_.size() - at)));
    std::vector<std::byte> part = last_.begin == 0 ? layout_->header() : std::vector<std::byte>();
    part.insert(part.end(), last_entries_.begin(), last_entries_.end());
    std::ranges::copy(layout_->footer(), std::back_inserter(part));
    receipts_.back() = draft_.store().put_part(draft_.id(), receipts_.size() - 1, part);
    draft_.complete(receipts_);
    whole_draft_ = draft_.store().find(draft_.id().path).value_or(io::Object{});
    if (whole_draft_.size != (last_.begin == 0 ? 0 : layout_->header().size() + last_.begin) + part.size())
      throw std::runtime_error(draft_.id().path + ": has been replaced, so another job may be writing the same output");
  }

  [[nodiscard]] io::Matrix read(const io::ReadOptions& options) const override {
    io::Loader loader(options);
    const auto files = loader.files_of({whole_draft_.path, "", false, {whole_draft_}});
    return io::Matrix(io::plain_storage(files->open(files->path()), layout_->header().size(), spec_));
  }

  void sync() override {
    const std::uint64_t part_bytes = std::max(io::part_bytes_for(whole_draft_.size), std::uint64_t{64} << 20);
    receipts_.assign((whole_draft_.size + part_bytes - 1) / part_bytes, "");
    io::run_tasks(2 * io::requests_at_once, receipts_.size(), [&](std::size_t part) {
      const Range bytes{part * part_bytes, std::min(whole_draft_.size, (part + 1) * part_bytes)};
      receipts_[part] = result_.store().copy_part(result_.id(), part, whole_draft_, bytes);
    });
  }

  void publish() override { result_.complete(receipts_); }

 private:
  static constexpr std::size_t piece_bytes = io::DenseLayout::piece_bytes;

  MatrixSpec spec_;
  output::Extents extents_;
  std::unique_ptr<io::DenseLayout> layout_;
  WrittenBlocks blocks_;
  io::Upload result_;
  io::Upload draft_;
  io::Object whole_draft_;
  /// Those of the draft until sync(), and then those of the result.
  std::vector<std::string> receipts_;
  /// The bytes of the last extent. They are never kept, so every attempt sends all of them.
  Range last_;
  std::vector<std::byte> last_entries_;
};

}  // namespace

std::unique_ptr<OutputFile> make_uploaded_output(const std::filesystem::path& path, MatrixSpec spec) {
  return std::make_unique<UploadedOutput>(io::locate_output(path), io::format_for(path), spec);
}

}  // namespace bsp::master
