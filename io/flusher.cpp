#include "io/flusher.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

namespace bsp::io {
namespace {

constexpr std::uint64_t worth_a_flush = std::uint64_t{4} << 20;

}  // namespace

void Flusher::settled(std::uint64_t offset, std::uint64_t size) {
  ::sync_file_range(file_->fd(), static_cast<off_t>(offset), static_cast<off_t>(size), SYNC_FILE_RANGE_WRITE);
  const std::lock_guard lock(mutex_);
  unflushed_ += size;
  if (unflushed_ < worth_a_flush) return;
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { flush_until(stop); });
  work_.notify_one();
}

void Flusher::flush_until(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (work_.wait(lock, stop, [&] { return unflushed_ >= worth_a_flush; }) && !stop.stop_requested()) {
    unflushed_ = 0;
    lock.unlock();
    if (::fdatasync(file_->fd()) != 0) error_ = errno;
    lock.lock();
  }
}

void Flusher::finish() {
  thread_.request_stop();
  const int last_error = ::fsync(file_->fd()) == 0 ? 0 : errno;
  thread_ = {};
  if (error_ == 0) error_ = last_error;
  if (error_ != 0) throw std::system_error(error_, std::generic_category(), "cannot write " + file_->name().string());
}

}  // namespace bsp::io
