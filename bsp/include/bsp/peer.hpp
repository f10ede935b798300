#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <bsp/channel.hpp>
#include <bsp/config.hpp>
#include <bsp/detail/combiners.hpp>
#include <bsp/detail/record_type.hpp>
#include <bsp/io/matrix.hpp>
#include <bsp/messages.hpp>
#include <bsp/partitioners.hpp>
#include <bsp/records.hpp>
#include <bsp/rounds.hpp>

namespace bsp {
namespace detail {
struct PeerState;
}

/// One process of a job. One thread at a time may call it. A broken rule throws MisuseError.
class Peer {
  /// Keeps an argument from deciding a channel's type, so that "text" can be sent as a std::string.
  template <class T>
  using Given = const std::type_identity_t<T>&;

 public:
  explicit Peer(detail::PeerState& state);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  // Who and where.

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] int count() const { return count_; }
  /// The number of `sync` calls so far.
  [[nodiscard]] std::int64_t superstep() const;
  /// Such as "node7:3": the host, then the peer's index.
  [[nodiscard]] std::string name() const { return name(index_); }
  [[nodiscard]] std::string name(int peer) const;
  [[nodiscard]] const std::string& host() const { return host(index_); }
  [[nodiscard]] const std::string& host(int peer) const;
  /// The indices of the peers on this host, this one included, in order.
  [[nodiscard]] const std::vector<int>& local_peers() const;
  /// This peer's position among them.
  [[nodiscard]] int local_index() const;
  /// This peer's share of the host's cores.
  [[nodiscard]] int threads() const;
  /// The budget in bytes, less the inputs that are held in memory.
  [[nodiscard]] std::uint64_t memory() const;
  [[nodiscard]] const Config& config() const;

  /// This peer's part of `total` items. Parts are contiguous, in peer order, and may be empty.
  [[nodiscard]] Range split(std::size_t total) const {
    return io::split(total, static_cast<std::size_t>(count_), static_cast<std::size_t>(index_));
  }

  /// The peer that `partitioner` gives `key` to.
  template <class Key, class Partitioner = HashPartitioner>
  [[nodiscard]] int owner(const Key& key, const Partitioner& partitioner = {}) const {
    static_assert(std::is_invocable_r_v<int, const Partitioner&, const Key&, int>,
                  "bsp: a partitioner must be callable as int(const Key&, int peer_count)");
    return checked_peer(static_cast<int>(partitioner(key, count_)), "a partitioner chose");
  }

  // Messages. `send` takes its value at the call. It is visible after the next `sync`, and until the one after.

  template <class T>
  void send(int to, const Channel<T>& channel, Given<T> value) {
    post(to, channel.tag(), value);
  }
  template <class T, class Less>
  void send(int to, const SortedChannel<T, Less>& channel, Given<T> value) {
    post(to, channel.tag(), value);
  }
  template <class T, class Fold>
  void send(int to, const CombinedChannel<T, Fold>& channel, Given<T> value) {
    combiner<detail::ValueCombiner<T, Fold>>(to, channel.tag()).add(to, value);
  }
  template <class Key, class T, class Fold>
  void send(int to, const KeyedChannel<Key, T, Fold>& channel, Given<Key> key, Given<T> value) {
    combiner<detail::KeyedCombiner<Key, T, Fold>>(to, channel.tag()).add(to, key, value);
  }

  /// Ends the superstep. Returns once every peer has called it and every message for this peer is here, or throws.
  void sync();

  template <class T>
  [[nodiscard]] Messages<T> messages(const Channel<T>& channel) const {
    return Messages<T>(mail(channel.tag()));
  }
  template <class T, class Less>
  [[nodiscard]] std::vector<Message<T>> messages(const SortedChannel<T, Less>& channel) const;
  /// The fold of all that was sent here, or nothing if nothing was.
  template <class T, class Fold>
  [[nodiscard]] std::optional<T> messages(const CombinedChannel<T, Fold>& channel) const;
  /// Each key once, with the fold of its values, in the order of first arrival.
  template <class Key, class T, class Fold>
  [[nodiscard]] std::vector<std::pair<Key, T>> messages(const KeyedChannel<Key, T, Fold>& channel) const;

  /// Gives what messages() gives, in the same order and with the same bits, but one item at a time and within the
  /// budget of memory. What does not fit is sorted in scratch files. Throws std::runtime_error if those cannot be
  /// written.
  template <class T, class Less>
  [[nodiscard]] MessageStream<Message<T>> stream(const SortedChannel<T, Less>& channel) const;
  template <class Key, class T, class Fold>
  [[nodiscard]] MessageStream<std::pair<Key, T>> stream(const KeyedChannel<Key, T, Fold>& channel) const;

  /// The messages that the last `sync` delivered, on all channels, counted after the senders' folds.
  [[nodiscard]] std::size_t message_count() const;

  /// Memory for `size` values that, once frozen, crosses to a process on this host with no copy.
  template <class T>
  [[nodiscard]] Buffer<T> allocate(std::size_t size);

  // Collectives. Every peer makes the same call. They leave the inbox, unsent messages and `superstep` alone.

  /// Returns the value that `root` gave.
  template <Encodable T>
  T broadcast(int root, const T& value);
  /// Returns every peer's value, in peer order, at `root`, and no values elsewhere.
  template <Encodable T>
  std::vector<T> gather(int root, const T& value);
  template <Encodable T>
  std::vector<T> all_gather(const T& value);
  /// Folds every peer's value in peer order. All peers get the same bits.
  template <Encodable T, FoldOf<T> Fold>
  T all_reduce(const T& value, Fold fold);

  // Recovery.

  /// The job's one loop of up to `limit` rounds, which every peer runs alike. `state` is all that a round leaves for
  /// the next, apart from the inbox, counters, input positions and output. After a restart the code before the loop
  /// runs again, and entering the loop restores all of these. No message may be left unsynced at the top of a round.
  template <class... State>
  [[nodiscard]] Rounds rounds(int limit, State&... state) {
    return {*state_, limit, detail::LoopState(state...)};
  }

  /// The blocks that the master did not hold when this attempt started. Writing one that it held replaces it.
  [[nodiscard]] const std::vector<Block>& missing(const MatrixOutput& output) const;

  // Values from and to the master.

  template <class T>
  [[nodiscard]] T shared(const Value<T>& name) const {
    return detail::unpack<T>(shared_bytes(name.tag()));
  }
  template <class T>
  void report(const Value<T>& name, Given<T> value) {
    report_packet(name.tag(), detail::pack(value));
  }
  /// A counter that the master sums over the peers. The reference lasts for the whole job.
  std::int64_t& counter(std::string_view name);

  // Inputs and outputs.

  /// Reads the next record of this peer's split, or returns false at its end. Throws InputError at a bad record.
  template <class Key, class T>
  bool read_next(const Input<Key, T>& input, Key& key, T& value);
  bool read_next(const LineInput& input, std::string& line);
  /// The same lines in place, for a parser of your own.
  [[nodiscard]] std::vector<TextSplit> texts(const LineInput& input);
  /// Goes back to the first record of the split.
  template <class Key, class T>
  void reopen(const Input<Key, T>& input) {
    reopen_input(input.tag());
  }
  void reopen(const LineInput& input) { reopen_input(input.tag()); }

  /// A collective that moves every record of `input` to the owner of its key. They spill there like messages.
  /// From then on `read_next` gives the records that this peer owns, in the order that the files have them.
  template <class Key, class T, class Partitioner = HashPartitioner>
  void partition(const Input<Key, T>& input, const Partitioner& partitioner = {});

  /// Returns the matrix that prepare() registered as `input`. Every peer sees all of it, and this is no collective.
  /// Throws InputError if the file is missing or has changed size.
  [[nodiscard]] io::Matrix matrix(const MatrixInput& input);

  template <class Key, class T>
  void write(const Output<Key, T>& output, Given<Key> key, Given<T> value);
  void write(const LineOutput& output, const std::string& line) { write(output, Nothing{}, line); }
  /// Writes `values`, in row-major order, to `block` of `output`.
  ///
  /// The blocks of all peers must cover the output exactly once, or the job fails. The call blocks only while too much
  /// earlier output is waiting for the master, and returning does not mean that the values are on disk.
  ///
  /// Values of another type than the output's are converted. Throws MisuseError if one does not fit that type or is an
  /// integer that would be rounded, if `block` lies outside the output, or if it has another size than `values`.
  void write(const MatrixOutput& output, Block block, const Array<double>& values);
  template <Element T>
  void write(const MatrixOutput& output, Block block, const Array<T>& values) {
    write_entries(output, block, element_type_of<T>, detail::as_bytes(values));
  }
  template <Element T>
  void write(const MatrixOutput& output, Block block, std::vector<T> values) {
    write(output, block, Array<T>(std::move(values)));
  }

  /// Returns memory for the values of `block` of `output`, like allocate(block.size()). If T is the output's type and
  /// the block has whole rows, the memory is placed so that the master can send it to the disk without a copy.
  template <Element T>
  [[nodiscard]] Buffer<T> allocate(const MatrixOutput& output, Block block) {
    return detail::buffer_of<T>(allocate_block(output, block, element_type_of<T>));
  }

  // Telling the user.

  /// A line on stderr, tagged with this peer, unless --quiet.
  template <class... Arguments>
  void log(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    log_line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  /// A line in this peer's log file, with --debug.
  template <class... Arguments>
  void debug(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    if (debugging()) debug_line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  /// This peer's part of the progress bar, in any unit that all peers share.
  void progress(std::uint64_t done, std::uint64_t total);

 private:
  enum class Collective : std::uint8_t { broadcast, gather, all_gather, all_reduce };
  struct Addressed {
    int to;
    detail::Packet packet;
  };
  struct CachedChannel {
    std::uint64_t hash = 0;
    detail::OpenChannel* channel = nullptr;
  };

  detail::OpenChannel& open(int to, const detail::Tag& tag) {
    CachedChannel& cached = channels_[tag.hash % channels_.size()];
    if (cached.hash != tag.hash || to < 0 || to >= count_) [[unlikely]]
      cached = {tag.hash, &open_channel(to, tag)};
    return *cached.channel;
  }

  template <class T>
  void post(int to, const detail::Tag& tag, const T& value) {
    if (open(to, tag).lanes[static_cast<std::size_t>(to)].add(value)) [[unlikely]]
      make_room_in_lane(to, tag);
  }

  template <class Kind>
  Kind& combiner(int to, const detail::Tag& tag) {
    std::unique_ptr<detail::Combiner>& held = open(to, tag).combiner;
    if (!held) held = std::make_unique<Kind>(workspace(), count_);
    return static_cast<Kind&>(*held);
  }

  /// Sends `value` to `to`, or to every peer without one, if `sends`; returns what came here, in peer order.
  template <class T, class Fold = void>
  std::vector<T> collect(Collective kind, int root, bool sends, std::optional<int> to, const T& value);

  int checked_peer(int peer, std::string_view role) const;  // NOLINT(modernize-use-nodiscard): also a check
  detail::OpenChannel& open_channel(int to, const detail::Tag& tag);
  void make_room_in_lane(int to, const detail::Tag& tag);
  [[nodiscard]] const std::shared_ptr<detail::Workspace>& workspace() const;
  [[nodiscard]] std::shared_ptr<const detail::Mail> mail(const detail::Tag& tag) const;
  Buffer<std::byte> allocate_bytes(std::size_t count, std::size_t item_bytes);
  std::vector<detail::Packet> exchange(Collective kind, int root, std::uint64_t type, std::vector<Addressed> outgoing);
  [[nodiscard]] std::span<const std::byte> shared_bytes(const detail::Tag& tag) const;
  void report_packet(const detail::Tag& tag, detail::Packet packet);
  const detail::RawRecord* next_record(const detail::Tag& tag);
  [[noreturn]] void reject_record(const detail::Tag& tag, const char* cause);
  void reopen_input(const detail::Tag& tag);
  void partition_input(const detail::Tag& tag, const std::function<std::optional<int>(Writer&, Writer&)>& next);
  void write_record(const detail::Tag& tag, detail::KeyLess less, std::size_t key_bytes);
  void write_entries(const MatrixOutput& output, Block block, ElementType type, detail::Bytes entries);
  Buffer<std::byte> allocate_block(const MatrixOutput& output, Block block, ElementType type);
  [[nodiscard]] bool debugging() const;
  void log_line(std::string_view text) const;
  void debug_line(std::string_view text) const;

  detail::PeerState* state_;
  int index_;
  int count_;
  std::array<CachedChannel, 32> channels_{};
  Writer record_{Writer::Arrays::copied};
};

}  // namespace bsp

#include <bsp/detail/peer_templates.hpp>
