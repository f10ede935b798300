#include "bsp/os/captured_process.hpp"

#include <unistd.h>

namespace bsp::os {

namespace {

/// A longer line is broken, so that a peer cannot fill the master's memory.
constexpr std::size_t longest_line = std::size_t{16} << 20;
/// A pipe's usual capacity.
constexpr std::size_t read_bytes = std::size_t{64} << 10;

}  // namespace

CapturedProcess::CapturedProcess(const Command& command, Printer print)
    : process(command, streams_[0].pipe.write_end.get(), streams_[1].pipe.write_end.get()), print_(std::move(print)) {
  for (Stream& stream : streams_) stream.pipe.write_end = {};
}

void CapturedProcess::add_descriptors(std::vector<int>& descriptors) const {
  for (const Stream& stream : streams_) {
    if (stream.pipe.read_end) descriptors.push_back(stream.pipe.read_end.get());
  }
}

void CapturedProcess::relay() {
  for (Stream& stream : streams_) read_once(stream);
}

void CapturedProcess::drain() {
  // The bound matters only if something that left the child's process group still writes.
  constexpr int most_reads = 64;
  for (Stream& stream : streams_) {
    for (int reads = 0; reads < most_reads && read_once(stream);) ++reads;
    print(stream, stream.partial.size());
  }
}

bool CapturedProcess::read_once(Stream& stream) {
  if (!stream.pipe.read_end) return false;
  std::array<char, read_bytes> buffer;  // NOLINT(*-member-init): read fills it
  const ssize_t size = ::read(stream.pipe.read_end.get(), buffer.data(), buffer.size());
  if (size == 0) stream.pipe.read_end = {};
  if (size <= 0) return false;
  const std::string_view text(buffer.data(), static_cast<std::size_t>(size));
  stream.partial += text;
  if (const std::size_t last = text.rfind('\n'); last != std::string_view::npos) {
    print(stream, stream.partial.size() - text.size() + last + 1);
  } else if (stream.partial.size() > longest_line) {
    print(stream, stream.partial.size());
  }
  return true;
}

void CapturedProcess::print(Stream& stream, std::size_t bytes) {
  if (bytes == 0) return;
  std::string lines = stream.partial.substr(0, bytes);
  stream.partial.erase(0, bytes);
  if (!lines.ends_with('\n')) lines += '\n';
  print_(&stream == streams_.data(), lines);
}

}  // namespace bsp::os
