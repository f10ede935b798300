#include <map>

#include "bsp/output/extents.hpp"
#include "bsp/output/shared_file.hpp"
#include "bsp/peer/own_writer.hpp"
#include "io/checksum.hpp"
#include "io/coverage.hpp"
#include "io/format.hpp"
#include "io/workers.hpp"

namespace bsp::peer {
namespace {

/// A part of an upload must be one run of the object's bytes. So blocks go to their places in a sparse scratch file,
/// and each extent is uploaded as soon as it is whole. At the end, the extents that several peers have written to are
/// gathered, each at one of them.
class Uploader final : public OwnWriter {
 public:
  explicit Uploader(Context context)
      : context_(context),
        store_(io::writable_store_for(context.spec().route.upload.path)),
        extents_(context.matrix()),
        written_(context.spec().shape),
        spool_(io::File::scratch(context.assignment.settings.scratch_dir)) {}

  void write(Block block, const detail::Bytes& entries) override {
    if (block.size() == 0) return;
    if (const auto twice = written_.add(block))
      throw MisuseError(
          fmt::format("output \"{}\": written twice: {}", context_.spec().declared.name, io::describe(*twice)));
    unannounced_.push_back(block);
    output::for_each_run(context_.matrix(), block, entries,
                         [&](std::uint64_t offset, auto run) { store(offset, run); });
    pass_on_receipts();
  }

  void finish() override {
    // Blocks that overlap could make an extent seem whole, and the master fails the job when it hears of them.
    context_.tell_master({std::exchange(unannounced_, {})});
    for (const auto& [extent, held] : std::exchange(partial_, {})) hand_over(extent, held);
    for (const detail::Packet& packet : context_.meet_at_the_end()) {
      const auto pieces = detail::unpack<wire::Notice>(packet);
      std::span<const std::byte> rest = pieces.entries;
      for (const Range range : pieces.ranges)
        store(range.begin, std::exchange(rest, rest.subspan(range.size())).first(range.size()));
    }
    workers_.wait();
    pass_on_receipts();
  }

 private:
  struct Held {
    std::vector<Range> ranges;
    std::uint64_t bytes = 0;
  };

  void store(std::uint64_t offset, std::span<const std::byte> bytes) {
    spool_.write_at(offset, bytes);
    for (Range rest{offset, offset + bytes.size()}; !rest.empty();) {
      const std::size_t extent = extents_.at(rest.begin);
      Held& held = partial_[extent];
      const Range piece = held.ranges.emplace_back(intersection(rest, extents_.bytes_of(extent)));
      held.bytes += piece.size();
      rest.begin = piece.end;
      if (held.bytes != extents_.bytes_of(extent).size() || extent + 1 == extents_.count()) continue;
      partial_.erase(extent);
      workers_.add([this, extent] { upload(extent); });
    }
  }

  void hand_over(std::size_t extent, const Held& held) const {
    std::vector<std::byte> bytes(held.bytes);
    std::span rest(bytes);
    for (const Range range : held.ranges)
      spool_.read_at(range.begin, std::exchange(rest, rest.subspan(range.size())).first(range.size()));
    spool_.discard(extents_.bytes_of(extent).begin, extents_.bytes_of(extent).size());
    const wire::Notice pieces{.entries = std::move(bytes), .ranges = held.ranges};
    if (extent + 1 == extents_.count()) return context_.tell_master(pieces);
    context_.communicator.contribute(static_cast<int>(extent % context_.assignment.count), detail::pack(pieces));
  }

  void upload(std::size_t extent) {
    constexpr std::size_t piece_bytes = io::DenseLayout::piece_bytes;
    const wire::Route& route = context_.spec().route;
    const Range place = extents_.bytes_of(extent);
    std::vector<std::byte> bytes = extent == 0 ? route.header : std::vector<std::byte>();
    bytes.resize(bytes.size() + place.size());
    const std::span entries = std::span(bytes).last(place.size());
    spool_.read_at(place.begin, entries);
    spool_.discard(place.begin, place.size());
    wire::Notice receipt{.text = store_->put_part(route.upload, extent, bytes),
                         .number = extent,
                         .first_piece = place.begin / piece_bytes};
    for (std::size_t at = 0; route.wants_checksums && at < entries.size(); at += piece_bytes)
      receipt.checksums.push_back(io::checksum(entries.subspan(at, piece_bytes)));
    const std::lock_guard lock(mutex_);
    receipts_.push_back(std::move(receipt));
  }

  /// Only the app's thread may talk to the master.
  void pass_on_receipts() {
    std::unique_lock lock(mutex_);
    const std::vector<wire::Notice> receipts = std::exchange(receipts_, {});
    lock.unlock();
    if (!receipts.empty()) context_.tell_master({std::exchange(unannounced_, {})});
    for (const wire::Notice& receipt : receipts) context_.tell_master(receipt);
  }

  Context context_;
  std::shared_ptr<io::WritableStore> store_;
  output::Extents extents_;
  io::Coverage written_;
  std::vector<Block> unannounced_;
  io::File spool_;
  std::map<std::size_t, Held> partial_;
  std::mutex mutex_;
  std::vector<wire::Notice> receipts_;
  io::Workers workers_{4};
};

}  // namespace

std::unique_ptr<OwnWriter> make_uploader(OwnWriter::Context context) { return std::make_unique<Uploader>(context); }

}  // namespace bsp::peer
