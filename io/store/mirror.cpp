#include "io/store/mirror.hpp"

#include <bsp/io/error.hpp>

#include "io/store/location.hpp"
#include "io/workers.hpp"

namespace bsp::io {
namespace {

constexpr std::size_t mirror_block_bytes = std::size_t{64} << 10;
constexpr std::size_t blocks_in_a_request = (std::size_t{4} << 20) / mirror_block_bytes;

std::atomic<std::uint64_t> all_bytes_fetched = 0;

std::vector<std::size_t> first_blocks_of(const std::vector<Object>& objects) {
  std::vector<std::size_t> firsts{0};
  for (const Object& object : objects) {
    firsts.push_back(firsts.back() + object.size / mirror_block_bytes + 1);
    if (firsts.back() > std::size_t{1} << 30)
      throw InputError(without_secrets(object.path), "takes its input past the limit of 64 TiB");
  }
  return firsts;
}

}  // namespace

Mirror::Mirror(std::shared_ptr<Store> store, std::vector<Object> objects, File file, std::uint64_t most_bytes)
    : store_(std::move(store)),
      objects_(std::move(objects)),
      first_blocks_(first_blocks_of(objects_)),
      blocks_(
          std::move(file), first_blocks_.back() * mirror_block_bytes, first_blocks_.back(),
          [](std::size_t block) {
            return std::vector{Range{block * mirror_block_bytes, (block + 1) * mirror_block_bytes}};
          },
          most_bytes) {}

std::span<const std::byte> Mirror::place(std::size_t object) const {
  return blocks_.bytes().subspan(first_blocks_[object] * mirror_block_bytes, objects_[object].size);
}

Range Mirror::blocks_of(std::size_t object, Range bytes) const {
  return {first_blocks_[object] + bytes.begin / mirror_block_bytes,
          first_blocks_[object] + (bytes.end + mirror_block_bytes - 1) / mirror_block_bytes};
}

/// A reader that goes on from where it stopped gets a thirty-second of its way so far in advance. That hides more of
/// the latency the longer it reads, and can waste no more than that share.
std::size_t Mirror::blocks_to_read_ahead(Range missing) const {
  if (missing.begin > streak_end_ || missing.end <= streak_end_) streak_begin_ = missing.begin;
  const std::size_t streak = missing.begin - std::min<std::size_t>(missing.begin, streak_begin_);
  const std::size_t ahead = std::min(streak / 32, requests_at_once * blocks_in_a_request);
  streak_end_ = missing.end + ahead;
  return ahead;
}

Lease Mirror::fetch(std::size_t object, std::span<const Range> ranges, Keep keep) const {
  std::vector<Range> wanted;
  for (const Range bytes : ranges) {
    const Range blocks = blocks_of(object, bytes);
    if (bytes.empty()) continue;
    if (wanted.empty() || wanted.back().end < blocks.begin) wanted.push_back(blocks);
    wanted.back().end = blocks.end;
  }
  Lease lease = blocks_.hold(wanted, keep);
  std::erase_if(wanted, [&](Range blocks) { return blocks_.has(blocks); });
  if (wanted.empty()) return lease;
  const Object& source = objects_[object];
  const Range whole = blocks_of(object, {0, source.size});
  // Bytes that are decoded go at once, so reading ahead could fetch again what a neighbour has finished with.
  if (wanted.size() == 1 && keep != Keep::until_decoded)
    wanted[0].end = std::min(whole.end, wanted[0].end + blocks_to_read_ahead(wanted[0]));

  std::vector<Range> requests;
  for (const Range blocks : wanted) {
    for (std::size_t first = blocks.begin; first < blocks.end; first += blocks_in_a_request)
      requests.push_back({first, std::min(blocks.end, first + blocks_in_a_request)});
  }
  const std::size_t start = whole.begin * mirror_block_bytes;
  blocks_.complete(requests, requests_at_once, [&](Range blocks) {
    const Range bytes{blocks.begin * mirror_block_bytes,
                      std::min(blocks.end * mirror_block_bytes, start + source.size)};
    try {
      blocks_.claim(bytes);
    } catch (const InputError& error) {
      throw InputError(without_secrets(source.path),
                       std::string("no room to fetch it (see --scratch-dir): ") + error.what());
    }
    store_->read(source, bytes.begin - start, blocks_.bytes().subspan(bytes.begin, bytes.size()));
    all_bytes_fetched += bytes.size();
  });
  return lease;
}

std::uint64_t Mirror::bytes_fetched() { return all_bytes_fetched; }

}  // namespace bsp::io
