#include "bsp/master/local_peer.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "bsp/launch/peer_log.hpp"

namespace bsp::master {
namespace {

/// A longer line is broken, so that a peer cannot fill the master's memory.
constexpr std::size_t longest_line = std::size_t{16} << 20;
/// A pipe's usual capacity.
constexpr std::size_t read_bytes = std::size_t{64} << 10;

}  // namespace

LocalPeer::LocalPeer(int index, const launch::Command& command, const std::filesystem::path& log_dir)
    : tag_(fmt::format("[peer {}] ", index)),
      log_(launch::open_peer_log(log_dir, index, O_TRUNC)),
      process_(command, streams_[0].pipe.write_end.get(), streams_[1].pipe.write_end.get()) {
  for (Stream& stream : streams_) stream.pipe.write_end = {};
}

void LocalPeer::add_descriptors(std::vector<int>& descriptors) const {
  for (const Stream& stream : streams_) {
    if (stream.pipe.read_end) descriptors.push_back(stream.pipe.read_end.get());
  }
}

void LocalPeer::relay(Terminal& terminal) {
  for (Stream& stream : streams_) read_once(stream, terminal);
}

void LocalPeer::drain(Terminal& terminal) {
  // The bound matters only if something that left the peer's process group still writes.
  constexpr int most_reads = 64;
  for (Stream& stream : streams_) {
    for (int reads = 0; reads < most_reads && read_once(stream, terminal);) ++reads;
    print(stream, stream.partial.size(), terminal);
  }
}

bool LocalPeer::read_once(Stream& stream, Terminal& terminal) {
  if (!stream.pipe.read_end) return false;
  std::array<char, read_bytes> buffer;  // NOLINT(*-member-init): read fills it
  const ssize_t size = ::read(stream.pipe.read_end.get(), buffer.data(), buffer.size());
  if (size == 0) stream.pipe.read_end = {};
  if (size <= 0) return false;
  const std::string_view text(buffer.data(), static_cast<std::size_t>(size));
  stream.partial += text;
  if (const std::size_t last = text.rfind('\n'); last != std::string_view::npos) {
    print(stream, stream.partial.size() - text.size() + last + 1, terminal);
  } else if (stream.partial.size() > longest_line) {
    print(stream, stream.partial.size(), terminal);
  }
  return true;
}

void LocalPeer::print(Stream& stream, std::size_t bytes, Terminal& terminal) {
  if (bytes == 0) return;
  std::string lines = stream.partial.substr(0, bytes);
  stream.partial.erase(0, bytes);
  if (!lines.ends_with('\n')) lines += '\n';
  launch::append_to_log(log_, lines);
  std::string tagged;
  for (std::size_t start = 0, end = 0; start < lines.size(); start = end) {
    end = lines.find('\n', start) + 1;
    tagged.append(tag_).append(lines, start, end - start);
  }
  terminal.print(&stream == streams_.data(), tagged);
}

}  // namespace bsp::master
