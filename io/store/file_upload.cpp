#include "io/store/file_upload.hpp"

#include "io/checksum.hpp"

namespace bsp::io {

void FileUpload::settled(std::uint64_t offset, std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  if (part_bytes_ == 0) part_bytes_ = part_bytes_for(file_->size());
  for (const std::uint64_t end = offset + size; offset < end;) {
    const std::size_t number = offset / part_bytes_;
    const std::uint64_t count = std::min(end, (number + 1) * part_bytes_) - offset;
    offset += count;
    if (number >= WritableStore::most_parts) return;
    Part& part = parts_[number];
    part.bytes_settled += count;
    if (part.bytes_settled >= part_bytes_ && part.bytes_settled - count < part_bytes_)
      workers_.add([this, number, &part] { send_if_changed(number, part); });
  }
}

void FileUpload::send_if_changed(std::size_t number, Part& part) {
  // A copy is sent, so that the checksum is that of the bytes sent even if the file is being rewritten.
  const std::size_t size = std::min(part_bytes_, file_->size() - number * part_bytes_);
  thread_local std::vector<std::byte> bytes;
  bytes.resize(size);
  file_->read_at(number * part_bytes_, bytes);
  const std::uint64_t sum = checksum(bytes);
  if (!part.receipt.empty() && part.checksum == sum) return;
  part.receipt = upload_.store().put_part(upload_.id(), number, bytes);
  part.checksum = sum;
}

void FileUpload::finish() {
  workers_.wait();
  const std::uint64_t size = file_->size();
  if (size >= part_bytes_ * WritableStore::most_parts) part_bytes_ = part_bytes_for(size);
  const std::size_t count = std::max<std::size_t>(1, (size + part_bytes_ - 1) / part_bytes_);
  parts_.erase(parts_.lower_bound(count), parts_.end());
  for (std::size_t number = 0; number < count; ++number)
    workers_.add([this, number, &part = parts_[number]] { send_if_changed(number, part); });
  workers_.wait();
}

void FileUpload::publish() {
  std::vector<std::string> receipts;
  receipts.reserve(parts_.size());
  for (const auto& [number, part] : parts_) receipts.push_back(part.receipt);
  upload_.complete(receipts);
}

}  // namespace bsp::io
