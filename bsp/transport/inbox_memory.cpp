#include "bsp/transport/inbox_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include <bsp/error.hpp>

#include "io/mapping.hpp"

namespace bsp::transport {
namespace {

constexpr std::size_t file_bytes = std::size_t{32} << 20;
constexpr std::size_t alignment = 64;

}  // namespace

struct InboxMemory::ScratchFile final : detail::Storage {
  explicit ScratchFile(io::File opened) : file(std::move(opened)), mapping(file, io::Mapping::Access::write) {}

  void discard(std::span<const std::byte> bytes) const override {
    const auto page = static_cast<std::size_t>(::getpagesize());
    const auto offset = static_cast<std::size_t>(bytes.data() - mapping.bytes().data());
    const std::size_t begin = (offset + page - 1) / page * page;
    const std::size_t end = (offset + bytes.size()) / page * page;
    if (begin < end) ::madvise(mapping.writable().data() + begin, end - begin, MADV_REMOVE);
  }

  /// It is closed once the file is full, so that a large inbox does not use up descriptors.
  io::File file;
  io::Mapping mapping;
};

detail::Bytes InboxMemory::keep(detail::Bytes bytes) {
  if (!counts(bytes)) return bytes;
  const auto storage = bytes.storage();
  return keep(std::move(bytes), storage);
}

detail::Packet InboxMemory::keep_own(detail::Packet packet) {
  packet.body = keep(std::move(packet.body));
  if (packet.attachments.empty()) return packet;
  packet.body = detail::Bytes::view_of(packet.body, packet.body);
  for (detail::Bytes& attachment : packet.attachments) attachment = keep(std::move(attachment), packet.body.storage());
  return packet;
}

detail::Bytes InboxMemory::keep(detail::Bytes bytes, const std::shared_ptr<const detail::Storage>& holder) {
  if (fits(bytes.size())) {
    hold(holder, bytes.size());
    return bytes;
  }
  Buffer<std::byte> copy = spill(bytes.size());
  // Writing through the mapping would have the kernel fault in and clear every page first.
  const std::shared_ptr<const ScratchFile> scratch = file_.lock();
  scratch->file.write_at(static_cast<std::uint64_t>(copy.data() - scratch->mapping.bytes().data()), bytes);
  return copy.freeze();
}

Buffer<std::byte> InboxMemory::allocate(std::size_t size) {
  if (!fits(size)) return spill(size);
  Buffer<std::byte> buffer = heap_.allocate(size);
  const std::span memory(buffer);
  auto storage = buffer.freeze().storage();
  hold(storage, size);
  return {std::move(storage), memory};
}

bool InboxMemory::fits(std::size_t size) {
  // Counting again walks the whole list, so it waits until enough has come to pay for that.
  bytes_since_count_ += size;
  if (bytes_since_count_ >= held_bytes_ / 16) {
    bytes_since_count_ = 0;
    std::erase_if(held_, [&](const Held& held) {
      const bool dropped = held.storage.expired();
      if (dropped) held_bytes_ -= held.size;
      return dropped;
    });
  }
  return size <= budget_ - held_bytes_;
}

void InboxMemory::hold(const std::shared_ptr<const detail::Storage>& storage, std::size_t size) {
  held_.push_back({storage, size});
  held_bytes_ += size;
}

Buffer<std::byte> InboxMemory::spill(std::size_t size) {
  const std::size_t padded = (size + alignment - 1) / alignment * alignment;
  std::shared_ptr<ScratchFile> storage = file_.lock();
  if (!storage || room_.size() < padded) {
    try {
      io::File file = io::File::scratch(scratch_dir_);
      file.resize(std::max(padded, file_bytes));
      auto next = std::make_shared<ScratchFile>(std::move(file));
      if (storage) storage->file = io::File(io::Descriptor(), "");
      room_ = next->mapping.writable();
      file_ = storage = std::move(next);
    } catch (const InputError& error) {
      throw std::runtime_error(std::string("its messages exceed --memory, and cannot spill: ") + error.what());
    }
  }
  spilled_ += size;
  return {std::move(storage), std::exchange(room_, room_.subspan(padded)).first(size)};
}

}  // namespace bsp::transport
