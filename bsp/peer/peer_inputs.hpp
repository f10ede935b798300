#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "bsp/input/opener.hpp"
#include "bsp/peer/communicator.hpp"
#include "bsp/peer/input_split.hpp"

namespace bsp::peer {

/// A peer's side of the job's inputs. Each is opened at first use. A call with a tag throws MisuseError if prepare()
/// declared no such input.
class PeerInputs {
 public:
  /// Encodes the next record's key and value, and returns the peer that owns it, or nothing at the end.
  using NextRecord = std::function<std::optional<int>(Writer& key, Writer& value)>;

  /// All references must outlive this object. `job_directory` is the job's private folder on this host.
  PeerInputs(const Assignment& assignment, input::Opener::OtherHost other_host, Communicator& communicator,
             Metrics& metrics);

  InputSplit& split(const detail::Tag& tag) { return split(find(tag)); }
  /// Returns the next record of this peer's split and counts it, or returns null at the end.
  const detail::RawRecord* next_record(const detail::Tag& tag);
  io::Matrix matrix(const detail::Tag& tag);

  /// A collective that replaces this peer's split with the records that it owns.
  void partition(const detail::Tag& tag, const NextRecord& next);

  /// Returns how many records have been read from each input, for a checkpoint.
  [[nodiscard]] std::vector<std::uint64_t> positions() const;
  void seek(std::span<const std::uint64_t> positions);

  /// Returns how much of the matrices this process has touched, or nothing if it has opened none.
  [[nodiscard]] std::optional<std::uint64_t> bytes_mapped() const;

 private:
  [[nodiscard]] std::size_t find(const detail::Tag& tag) const;
  InputSplit& split(std::size_t input);
  void send_to_owners(const NextRecord& next);

  const Assignment& assignment_;
  Communicator& communicator_;
  checkpoint::Tallies& tallies_;
  input::Opener opener_;
  /// Both are as long as the job's list of inputs.
  std::vector<std::optional<InputSplit>> splits_;
  std::vector<std::optional<io::Matrix>> matrices_;
};

}  // namespace bsp::peer
