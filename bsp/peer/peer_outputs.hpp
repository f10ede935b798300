#pragma once

#include <memory>
#include <vector>

#include "bsp/peer/communicator.hpp"
#include "bsp/peer/own_writer.hpp"
#include "bsp/peer/run_builder.hpp"

namespace bsp::peer {

/// A peer's side of the job's results: records, blocks of matrices and reported values. A call with a tag throws
/// MisuseError if prepare() declared no such output.
class PeerOutputs {
 public:
  /// All arguments must outlive this object.
  PeerOutputs(const Assignment& assignment, Communicator& communicator, Metrics& metrics);

  [[nodiscard]] const wire::OutputSpec& spec(const detail::Tag& tag) const { return specs_[find(tag)]; }

  void write_record(const detail::Tag& tag, io::Record record, detail::KeyLess less);
  /// Writes the row-major `entries` of `block`, converted to the output's type. Throws MisuseError if they do not fit.
  void write_block(const detail::Tag& tag, Block block, ElementType type, detail::Bytes entries);
  /// Returns memory for a block, placed so that the master can write it to the disk without a copy.
  Buffer<std::byte> allocate_block(const detail::Tag& tag, Block block, ElementType type);
  void report(const detail::Tag& tag, detail::Packet value);

  /// A job that restarts from a checkpoint runs the code before its loop again. The master already has what that code
  /// writes, so everything is dropped until stop_dropping() is called.
  [[nodiscard]] bool is_dropping() const { return is_dropping_; }
  void stop_dropping() { is_dropping_ = false; }

  /// Returns true if this peer has written to an output in parts.
  [[nodiscard]] bool has_begun_parts() const { return has_begun_parts_; }
  /// Sends the master all records that are still here.
  void flush();
  /// Flushes, and completes what this peer writes itself. It is a collective.
  void finish();

 private:
  [[nodiscard]] std::size_t find(const detail::Tag& tag) const;
  detail::Bytes converted(const detail::Tag& tag, Block block, ElementType type, const detail::Bytes& entries);
  void send_run(std::size_t output);
  OwnWriter& own_writer(std::size_t output);

  const Assignment& assignment_;
  const std::vector<wire::OutputSpec>& specs_;
  Communicator& communicator_;
  checkpoint::Tallies& tallies_;
  std::uint64_t longest_run_;
  bool is_dropping_;
  bool has_begun_parts_ = false;
  /// Both are as long as `specs_`.
  std::vector<RunBuilder> runs_;
  std::vector<std::unique_ptr<OwnWriter>> own_writers_;
};

}  // namespace bsp::peer
