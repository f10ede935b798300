#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <bsp/channel.hpp>
#include <bsp/config.hpp>
#include <bsp/detail/record_type.hpp>
#include <bsp/io/matrix.hpp>
#include <bsp/messages.hpp>
#include <bsp/records.hpp>

namespace bsp {
namespace master {
struct JobState;
}

using io::MatrixSpec;
using Counters = std::map<std::string, std::int64_t, std::less<>>;
using Paths = std::vector<std::filesystem::path>;

/// How a file holds a matrix. The app sees a transposed one the right way round.
enum class Stored : std::uint8_t { as_is, transposed };

/// Who writes a matrix: the master, as one file, or each peer its own part of a directory.
enum class Written : std::uint8_t { whole, in_parts };

struct MatrixOutline {
  Shape shape;
  /// It cannot be used where it lies.
  bool needs_decoding = false;
  /// As `bsp info` names it.
  std::string format{};
};

/// The master's view of a job, in App::prepare and App::finish. A call in the wrong step throws MisuseError.
class Job {
 public:
  /// Internal.
  explicit Job(master::JobState& state) : state_(&state) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  // In both steps.

  /// What `prepare` sets here reaches the peers.
  [[nodiscard]] Config& config() const;
  [[nodiscard]] int peer_count() const;
  /// The threads and the bytes that each process would have on this host. On a cluster, ask the Peer.
  [[nodiscard]] int threads() const;
  [[nodiscard]] std::uint64_t memory() const;
  [[nodiscard]] bool debugging() const;
  [[nodiscard]] bool quiet() const;
  /// The path of a file in the job's folder: `bsp.output.dir`, or else a new folder under output/.
  std::filesystem::path path(const std::filesystem::path& name);
  /// Looks at a matrix without decoding it.
  [[nodiscard]] MatrixOutline outline(const std::filesystem::path& path, Stored stored = Stored::as_is) const;
  /// Returns the element type of a matrix without decoding it. Throws InputError.
  [[nodiscard]] ElementType element_type(const std::filesystem::path& path) const;

  /// A line on stderr, unless --quiet.
  template <class... Arguments>
  void log(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    log_line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  template <class... Arguments>
  void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    warn_line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  // In `prepare`.

  /// The number of peers if neither the user nor the launcher names one. Without this call, one for each usable core.
  void set_default_peer_count(int count);
  /// Asks for a peer on each GPU of a scheduler's allocation. Returns their number, which is 0 if the launcher knows of
  /// none, or nothing if the peers run on this host.
  std::optional<int> request_gpus();
  /// Ends the job with status 0 once `prepare` returns, with no peers and no outputs.
  void end_early();
  /// Lets `finish` run, and the outputs be published, as soon as every peer's work has reached the master. Otherwise
  /// the master first waits for the peers to exit, which takes a while for a process that has used a GPU. A peer that
  /// then fails on its way out still fails the job, but the outputs stay.
  void finish_while_peers_exit();

  template <class T>
  void share(const Value<T>& name, const std::type_identity_t<T>& value) {
    share_bytes(name.tag(), detail::flatten(value));
  }

  /// Each path is a file or a directory of files. With no paths, `bsp.input.dir` gives them. Throws InputError.
  template <class Key, class T>
  void add_input(const Input<Key, T>& input, const Paths& paths = {}) {
    const auto type = detail::RecordType::of<Key, T>();
    add_record_input(input.tag(), &type, paths);
  }
  void add_input(const LineInput& input, const Paths& paths = {}) { add_record_input(input.tag(), nullptr, paths); }
  io::Matrix add_input(const MatrixInput& input, const std::filesystem::path& path = {}, Stored stored = Stored::as_is);

  /// The extension names the format: .txt or .tsv for text, .seq or .rows. With no path, the file goes to the job's
  /// folder under the output's name. Returns its path, and throws InputError if that cannot be written.
  template <class Key, class T>
  std::filesystem::path add_output(const Output<Key, T>& output, const std::filesystem::path& path = {}) {
    return add_sorted_output(output.tag(), detail::RecordType::of<Key, T>(), detail::key_less<Key>,
                             detail::format_record<Key, T>, path);
  }
  std::filesystem::path add_output(const MatrixOutput& output, Shape shape, const std::filesystem::path& path = {},
                                   Written written = Written::whole);
  /// The same for a matrix of another type than f64, such as f32, or i64 for ids and labels.
  std::filesystem::path add_output(const MatrixOutput& output, MatrixSpec spec, const std::filesystem::path& path = {},
                                   Written written = Written::whole);

  // In `finish`.

  /// What the peers reported: by peer, then in order.
  template <class T>
  [[nodiscard]] Messages<T> reports(const Value<T>& name) const {
    return Messages<T>(reported(name.tag()));
  }

  /// The sum over all peers, or 0 for a counter that none of them touched.
  [[nodiscard]] std::int64_t counter(std::string_view name) const;
  [[nodiscard]] const Counters& counters() const;

  /// Maps an output, to look at it before it is published.
  [[nodiscard]] io::Matrix read(const MatrixOutput& output) const;

  /// Syncs the outputs and renames them into place. It happens by itself when `finish` returns; call it earlier to
  /// announce a result only once it is safe on disk.
  void publish();

 private:
  void log_line(std::string_view text) const;
  void warn_line(std::string_view text) const;
  void share_bytes(const detail::Tag& tag, std::span<const std::byte> bytes);
  void add_record_input(const detail::Tag& tag, const detail::RecordType* type, const Paths& paths);
  std::filesystem::path add_sorted_output(const detail::Tag& tag, const detail::RecordType& type, detail::KeyLess less,
                                          detail::RecordFormatter format, const std::filesystem::path& path);
  [[nodiscard]] std::shared_ptr<const detail::Mail> reported(const detail::Tag& tag) const;

  master::JobState* state_;
};

}  // namespace bsp
