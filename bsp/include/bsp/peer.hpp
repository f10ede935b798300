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
#include <bsp/group.hpp>
#include <bsp/io/matrix.hpp>
#include <bsp/messages.hpp>
#include <bsp/partitioners.hpp>
#include <bsp/records.hpp>
#include <bsp/rounds.hpp>

namespace bsp {
namespace detail {
class PeerState;
}

/// One process of a job, as App::bsp() sees it. It is what MPI calls a rank.
///
/// Its index(), its count() and its collectives, such as all_reduce(), are those of the group of all peers.
///
/// Only one thread at a time may call a Peer. A call does not block unless its comment says so. A call that breaks a
/// rule of the API throws MisuseError.
///
/// A call that waits for other processes throws std::runtime_error if a connection is lost or if the peers' calls do
/// not match. Every later such call then throws the same error, so the job fails even if the app catches it.
class Peer : public Collectives {
  /// Keeps an argument from deciding a channel's type, so that "text" can be sent as a std::string.
  template <class T>
  using Given = const std::type_identity_t<T>&;

 public:
  /// Internal.
  explicit Peer(detail::PeerState& state);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  // Who and where.

  /// Returns the group of all peers, from which Group::split() makes smaller ones.
  [[nodiscard]] Group& world() { return world_; }
  /// Returns the number of sync() calls so far.
  [[nodiscard]] std::int64_t superstep() const;
  /// Returns this peer's name, such as "node7:3": its host, a colon and its index.
  [[nodiscard]] std::string name() const { return name(index()); }
  /// Returns the name of any peer. Throws MisuseError if there is no such peer.
  [[nodiscard]] std::string name(int peer) const;
  /// Returns the name of this peer's host. The reference lasts for the whole job.
  [[nodiscard]] const std::string& host() const { return host(index()); }
  /// Returns the name of any peer's host. Throws MisuseError if there is no such peer.
  [[nodiscard]] const std::string& host(int peer) const;
  /// Returns the indices of the peers on this host, this one included, in order. The reference lasts for the whole job.
  [[nodiscard]] const std::vector<int>& local_peers() const;
  /// Returns this peer's position in local_peers().
  [[nodiscard]] int local_index() const;
  /// Returns how many compute threads this peer should use. That is its share of the host's cores, or `--threads`.
  [[nodiscard]] int threads() const;
  /// Returns this process's whole budget in bytes: `--memory`, less the inputs that are held in memory.
  ///
  /// The runtime's own buffers count against it. An app that sends many messages should plan with working_memory().
  [[nodiscard]] std::uint64_t memory() const;
  /// Returns the bytes that an algorithm can hold without taking the process past its budget, however much it sends and
  /// receives. That is the quarter of memory() which the runtime never takes.
  [[nodiscard]] std::uint64_t working_memory() const;
  /// Returns the job's configuration, as App::prepare() left it.
  [[nodiscard]] const Config& config() const;

  /// Returns this peer's part of `total` items. The parts are contiguous and in the order of the peers, their sizes
  /// differ by one at most, and some may be empty.
  [[nodiscard]] Range split(std::size_t total) const { return part_of(total, index()); }

  /// Returns the index of the peer that `partitioner` gives `key` to. Throws MisuseError if there is no such peer.
  template <class Key, class Partitioner = HashPartitioner>
  [[nodiscard]] int owner(const Key& key, const Partitioner& partitioner = {}) const {
    static_assert(std::is_invocable_r_v<int, const Partitioner&, const Key&, int>,
                  "bsp: a partitioner must be callable as int(const Key&, int peer_count)");
    return checked_member(static_cast<int>(partitioner(key, count())), "a partitioner chose");
  }

  // Messages. `send` takes its value at the call. It is visible after the next `sync`, and until the one after.

  /// Sends a copy of `value` to peer `to`, which may be this peer. The receiver sees it after the next sync(), and
  /// until the one after that.
  ///
  /// Messages leave in batches while the superstep goes on. The call blocks only if the receiver has
  /// `bsp.transport.window` bytes from this peer that it has not read, and then until the receiver calls the runtime.
  ///
  /// Throws MisuseError if there is no such peer, or if the channel's name is in use with another type.
  template <class T>
  void send(int to, const Channel<T>& channel, Given<T> value) {
    post(to, channel.tag(), value);
  }
  /// Sends a value on a sorted channel, in the same way as on a plain one.
  template <class T, class Less>
  void send(int to, const SortedChannel<T, Less>& channel, Given<T> value) {
    post(to, channel.tag(), value);
  }
  /// Folds `value` into the total for peer `to`, which leaves at the next sync(). The errors are as on a plain channel.
  template <class T, class Fold>
  void send(int to, const CombinedChannel<T, Fold>& channel, Given<T> value) {
    combiner<detail::ValueCombiner<T, Fold>>(to, channel.tag()).add(to, value);
  }
  /// Folds `value` into the total that `key` has for peer `to`, which leaves at the next sync(). What exceeds the
  /// budget of memory goes to a scratch file. The errors are as on a plain channel.
  template <class Key, class T, class Fold>
  void send(int to, const KeyedChannel<Key, T, Fold>& channel, Given<Key> key, Given<T> value) {
    combiner<detail::KeyedCombiner<Key, T, Fold>>(to, channel.tag()).add(to, key, value);
  }

  /// Ends the superstep. Every peer must call it the same number of times.
  ///
  /// It blocks until every peer has called it and every message for this peer has arrived. The messages of the last
  /// superstep are dropped, whether or not they were read.
  void sync();

  /// Returns what the last sync() delivered on `channel`, by sender and then in sending order. The range keeps its
  /// messages for as long as it lives. Throws MisuseError if a sender gave the channel's name another type.
  template <class T>
  [[nodiscard]] Messages<T> messages(const Channel<T>& channel) const {
    return Messages<T>(mail(channel.tag()));
  }
  /// Returns the messages of a sorted channel, in their order. It builds the whole vector in memory at each call, so
  /// use stream() if they may not fit.
  template <class T, class Less>
  [[nodiscard]] std::vector<Message<T>> messages(const SortedChannel<T, Less>& channel) const;
  /// Returns the fold of all that was sent to this peer on `channel`, or nothing if nothing was sent.
  template <class T, class Fold>
  [[nodiscard]] std::optional<T> messages(const CombinedChannel<T, Fold>& channel) const;
  /// Returns each key once, with the fold of its values, in the order in which the keys first arrived. It builds the
  /// whole vector in memory at each call, so use stream() if they may not fit.
  template <class Key, class T, class Fold>
  [[nodiscard]] std::vector<std::pair<Key, T>> messages(const KeyedChannel<Key, T, Fold>& channel) const;

  /// Returns what messages() would, in the same order, but one item at a time and within the budget of memory.
  ///
  /// What does not fit is sorted in scratch files. The stream takes the messages out of the inbox, so it outlasts the
  /// next sync(), and reading the channel again before then throws MisuseError. Throws std::runtime_error if the
  /// scratch files cannot be written.
  template <class T, class Less>
  [[nodiscard]] MessageStream<Message<T>> stream(const SortedChannel<T, Less>& channel);
  /// The same for a keyed channel. The folds have the same bits as those of messages(), whatever the budget.
  template <class Key, class T, class Fold>
  [[nodiscard]] MessageStream<std::pair<Key, T>> stream(const KeyedChannel<Key, T, Fold>& channel);

  /// Returns how many messages the last sync() delivered on all channels, counted after the senders' folds.
  [[nodiscard]] std::size_t message_count() const;

  /// Returns memory for `size` values. Once it is frozen, sending it to a process on this host copies nothing. Throws
  /// std::bad_alloc if there is not enough memory.
  template <class T>
  [[nodiscard]] Buffer<T> allocate(std::size_t size);

  /// Returns `size` bytes of zeros in a mapped scratch file, which goes when the buffer does. The kernel keeps them in
  /// its cache as far as it has room, and they do not count against memory(). Throws InputError if the disk is full.
  [[nodiscard]] Buffer<std::byte> allocate_on_disk(std::size_t size);

  // Recovery.

  /// Returns the job's one loop of at most `limit` rounds, at the tops of which checkpoints are taken.
  ///
  /// `state` must name every variable that one round leaves for the next. The inbox, the counters, the positions in the
  /// inputs and the outputs are saved without being named. After a restart the code before the loop runs again, and
  /// entering the loop restores all of these.
  ///
  /// Every peer must run the same rounds, and must call sync() after its last send() of a round. The variables must
  /// outlive the loop.
  template <class... State>
  [[nodiscard]] Rounds rounds(int limit, State&... state) {
    return {*state_, limit, detail::LoopState(state...)};
  }

  /// Returns true if entering rounds() is going to restore a checkpoint whose state has these types. An app that has
  /// changed its method can then let the earlier one finish a job that it began.
  template <class... State>
  [[nodiscard]] bool resumes_with() const {
    return saved_state_types() == detail::LoopState::names_of<State...>();
  }

  /// Returns the blocks of `output` that the master did not yet hold when this attempt started. An app can skip the
  /// others after a restart; writing one of them again replaces it. Throws MisuseError if App::prepare() did not
  /// declare `output`.
  [[nodiscard]] const std::vector<Block>& missing(const MatrixOutput& output) const;

  // Values from and to the master.

  /// Returns a copy of the value that App::prepare() passed to Job::share(). Throws MisuseError if it shared none of
  /// this name and type.
  template <class T>
  [[nodiscard]] T shared(const Value<T>& name) const {
    return detail::unpack<T>(shared_bytes(name.tag()));
  }
  /// Sends a copy of `value` to the master, where App::finish() gets it from Job::reports(). A peer may report under
  /// one name any number of times. The call blocks only while too much earlier output is waiting for the master.
  template <class T>
  void report(const Value<T>& name, Given<T> value) {
    report_packet(name.tag(), detail::pack(value));
  }
  /// Returns a counter that starts at 0, and that the master sums over all peers. The reference lasts for the whole
  /// job. Throws MisuseError if `name` starts with "bsp.".
  std::int64_t& counter(std::string_view name);

  // Inputs and outputs.

  /// Reads the next record of this peer's split of `input`, or returns false at the end of the split.
  ///
  /// Throws InputError, which names the file and the place, if a record is bad. This and the other calls on inputs
  /// throw MisuseError if App::prepare() did not declare `input`.
  template <class Key, class T>
  bool read_next(const Input<Key, T>& input, Key& key, T& value);
  /// Reads the next line of this peer's split, without its line end, or returns false at the end of the split.
  bool read_next(const LineInput& input, std::string& line);
  /// Returns this peer's split as mapped text, for a parser of your own. It does not affect read_next(). Throws
  /// InputError if a file is not text.
  [[nodiscard]] std::vector<TextSplit> texts(const LineInput& input);
  /// Makes read_next() start again at the first record of this peer's split.
  template <class Key, class T>
  void reopen(const Input<Key, T>& input) {
    reopen_input(input.tag());
  }
  /// Makes read_next() start again at the first line of this peer's split.
  void reopen(const LineInput& input) { reopen_input(input.tag()); }

  /// A collective that moves every record of `input` to the peer that owns its key. It blocks until all have moved.
  ///
  /// From then on, read_next() gives the records that this peer owns, in the order that they have in the files. Those
  /// that exceed the budget of memory lie in scratch files. Throws InputError if a record is bad, and MisuseError if
  /// the rounds() loop has begun.
  template <class Key, class T, class Partitioner = HashPartitioner>
  void partition(const Input<Key, T>& input, const Partitioner& partitioner = {});

  /// Returns the matrix that App::prepare() declared as `input`. This is not a collective.
  ///
  /// Every peer sees the whole matrix, so use split() to choose this peer's rows. The first call opens the file, and
  /// later calls share that mapping. Throws InputError if the file is missing or has changed size.
  [[nodiscard]] io::Matrix matrix(const MatrixInput& input);

  /// Adds a record to `output`. Records may come in any order, because the master sorts them by key.
  ///
  /// The call blocks only while too much earlier output is waiting for the master. This and the other calls on outputs
  /// throw MisuseError if App::prepare() did not declare `output`.
  template <class Key, class T>
  void write(const Output<Key, T>& output, Given<Key> key, Given<T> value);
  /// Adds a line to `output`. The line must not hold a line end.
  void write(const LineOutput& output, const std::string& line) { write(output, Nothing{}, line); }
  /// Writes `values`, in row-major order, to `block` of `output`.
  ///
  /// The blocks of all peers must cover the output exactly once, or the job fails. The call blocks only while too much
  /// earlier output is waiting for the master, and returning does not mean that the values are on disk.
  ///
  /// Values of another type than the output's are converted. Throws MisuseError if one does not fit that type or is an
  /// integer that would be rounded, if `block` lies outside the output, or if it has another size than `values`.
  void write(const MatrixOutput& output, Block block, const Array<double>& values);
  /// Writes a block of any element type, in the same way as one of doubles.
  template <Element T>
  void write(const MatrixOutput& output, Block block, const Array<T>& values) {
    write_entries(output, block, element_type_of<T>, detail::as_bytes(values));
  }
  /// Writes a block from a vector. Move the vector in to spare a copy.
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

  /// Prints a line on the job's stderr, formatted by fmt and tagged with this peer, unless the user has given
  /// `--quiet`.
  template <class... Arguments>
  void log(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    log_line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  /// Appends a line to this peer's log file if the user has given `--debug`. Otherwise it formats nothing.
  template <class... Arguments>
  void debug(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    if (debugging()) debug_line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  /// Sets this peer's part of the job's progress. The master adds up `done` and `total` over all peers, so they must
  /// all count in the same unit.
  void progress(std::uint64_t done, std::uint64_t total);
  /// Sets lines that go with the exception that this peer is about to throw, such as an interpreter's stack trace. The
  /// caller of start() finds them in JobFailure::details. Without one, the master prints them above its last line.
  void explain_failure(std::string details);

 private:
  struct CachedChannel {
    std::uint64_t hash = 0;
    detail::OpenChannel* channel = nullptr;
  };

  detail::OpenChannel& open(int to, const detail::Tag& tag) {
    CachedChannel& cached = channels_[tag.hash % channels_.size()];
    if (cached.hash != tag.hash || to < 0 || to >= count()) [[unlikely]]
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
    if (!held) held = std::make_unique<Kind>(workspace(), count());
    return static_cast<Kind&>(*held);
  }

  detail::OpenChannel& open_channel(int to, const detail::Tag& tag);
  void make_room_in_lane(int to, const detail::Tag& tag);
  [[nodiscard]] const std::shared_ptr<detail::Workspace>& workspace() const;
  [[nodiscard]] std::shared_ptr<const detail::Mail> mail(const detail::Tag& tag) const;
  /// Takes a channel's messages out of the inbox, and frees each batch once `visit` has seen it.
  void take_mail(const detail::Tag& tag, const std::function<void(std::shared_ptr<const detail::Mail>)>& visit);
  Buffer<std::byte> allocate_bytes(std::size_t count, std::size_t item_bytes);
  [[nodiscard]] std::span<const std::byte> shared_bytes(const detail::Tag& tag) const;
  void report_packet(const detail::Tag& tag, detail::Packet packet);
  const detail::RawRecord* next_record(const detail::Tag& tag);
  [[noreturn]] void reject_record(const detail::Tag& tag, const char* cause);
  void reopen_input(const detail::Tag& tag);
  void partition_input(const detail::Tag& tag, const std::function<std::optional<int>(Writer&, Writer&)>& next);
  void write_record(const detail::Tag& tag, detail::KeyLess less, std::size_t key_bytes);
  void write_entries(const MatrixOutput& output, Block block, ElementType type, detail::Bytes entries);
  Buffer<std::byte> allocate_block(const MatrixOutput& output, Block block, ElementType type);
  [[nodiscard]] std::optional<std::string> saved_state_types() const;
  [[nodiscard]] bool debugging() const;
  void log_line(std::string_view text) const;
  void debug_line(std::string_view text) const;

  detail::PeerState* state_;
  Group world_;
  std::array<CachedChannel, 32> channels_{};
  Writer record_{Writer::Arrays::copied};
};

}  // namespace bsp

#include <bsp/detail/peer_templates.hpp>
