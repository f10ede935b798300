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
#include <bsp/chart.hpp>
#include <bsp/config.hpp>
#include <bsp/detail/record_type.hpp>
#include <bsp/io/matrix.hpp>
#include <bsp/messages.hpp>
#include <bsp/program.hpp>
#include <bsp/records.hpp>

namespace bsp {
namespace master {
class JobState;
}

using io::MatrixSpec;
/// Counters by their names.
using Counters = std::map<std::string, std::int64_t, std::less<>>;
/// Numbers that sum up a result, by their names. Most names have one.
using Figures = std::map<std::string, std::vector<double>, std::less<>>;
/// A list of files or directories.
using Paths = std::vector<std::filesystem::path>;

/// Says whether a file holds a matrix or its transpose. In both cases the app sees the matrix itself.
enum class Stored : std::uint8_t { as_is, transposed };

/// Says how a matrix is stored. A `whole` one is one file, which the master writes, or on a cluster the peers if they
/// can. For one `in_parts`, each peer writes files of its own in a directory.
enum class Written : std::uint8_t { whole, in_parts };

/// What can be said of a matrix file without decoding it.
struct MatrixOutline {
  /// The shape as the app would see it.
  Shape shape;
  /// It is true if the file cannot be used where it lies, as with text.
  bool needs_decoding = false;
  /// The format, as `bsp info` names it.
  std::string format{};
};

/// What some formats can say of a matrix beyond its MatrixOutline.
struct MatrixDetails {
  /// The names of its columns. There are none if the file has no names.
  std::vector<std::string> column_names;
  /// It is true if the user has chosen the columns and their order, with `--columns` or by a name.
  bool has_chosen_columns = false;
  /// It is true if a Parquet file has further columns or a named index, which are not in the matrix.
  bool leaves_out_columns = false;
  /// For a sparse matrix, about how many entries it lists. Such a file can be added as a LineInput, which then has the
  /// text of a Matrix Market coordinate file, whatever the format.
  std::optional<std::uint64_t> sparse_entries;
};

/// The master's view of a job, which App::prepare() and App::finish() are given.
///
/// Some calls belong in only one of those two steps, and throw MisuseError in the other. Only one thread at a time may
/// call a Job. No call waits for a peer, because the peers have not started or have done their work.
class Job {
 public:
  /// Internal.
  explicit Job(master::JobState& state) : state_(&state) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  // In both steps.

  /// Returns the job's configuration. What App::prepare() sets in it reaches the peers.
  [[nodiscard]] Config& config() const;
  /// Returns the number of peers. set_default_peer_count() and request_gpus() may change it.
  [[nodiscard]] int peer_count() const;
  /// Returns the compute threads that a peer would have on this host. On a cluster, only Peer::threads() knows.
  [[nodiscard]] int threads() const;
  /// Returns the budget in bytes that each process would have on this host. On a cluster, only Peer::memory() knows.
  [[nodiscard]] std::uint64_t memory() const;
  /// Returns true if the user has given `--debug`.
  [[nodiscard]] bool debugging() const;
  /// Returns true if the user has given `--quiet`.
  [[nodiscard]] bool quiet() const;
  /// Returns the path of the file `name` in the job's folder, which is `bsp.output.dir` or else a new folder under
  /// output/. The first call makes the folder, and throws InputError if it cannot.
  std::filesystem::path path(const std::filesystem::path& name);
  /// Returns the shape and the format of a matrix file without decoding it. Throws InputError if the file is not a
  /// matrix.
  [[nodiscard]] MatrixOutline outline(const std::filesystem::path& path, Stored stored = Stored::as_is) const;
  /// Returns the element type of a matrix file without decoding it. Throws InputError if the file is not a matrix.
  [[nodiscard]] ElementType element_type(const std::filesystem::path& path) const;
  /// Returns true if a file holds an array of one dimension, which the app sees as one column. Throws InputError if
  /// the file is not a matrix.
  [[nodiscard]] bool is_one_dimensional(const std::filesystem::path& path) const;

  /// Returns more about a matrix file without decoding it. Throws InputError if the file is not a matrix.
  [[nodiscard]] MatrixDetails details(const std::filesystem::path& path) const;

  /// Returns true if `path` stands for a dense matrix that stores its element type, as `.npy`, `.rows` and Parquet do,
  /// or for one that the caller of start() has lent. It is false for a file that cannot be read.
  [[nodiscard]] bool is_binary_matrix(const std::filesystem::path& path) const;
  /// Returns true if `path` is a file that io::write_graph() has written. It is false for one that cannot be read.
  [[nodiscard]] bool holds_graph(const std::filesystem::path& path) const;
  /// Returns true if `path` is a Parquet file or a directory of such files. It is false for one that cannot be read.
  [[nodiscard]] bool is_typed_table(const std::filesystem::path& path) const;
  /// Returns true if, on a cluster, the peers would write a `whole` matrix at `path` themselves. An empty path stands
  /// for the job's folder.
  [[nodiscard]] bool would_peers_write(const std::filesystem::path& path, MatrixSpec spec) const;

  /// Records numbers that sum up the result, such as a residual, for the job's `--report` and for JobResult::figures.
  void add_figure(const std::string& name, std::vector<double> values);
  /// Records a figure of one number.
  void add_figure(const std::string& name, double value) { add_figure(name, std::vector{value}); }
  /// Adds a picture to the job's `--report`, where it appears even if the job then fails.
  void add_chart(Chart chart);

  /// Prints a line on stderr, formatted by fmt, unless the user has given `--quiet`.
  template <class... Arguments>
  void log(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    log_line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  /// Prints a warning on stderr, formatted by fmt, even with `--quiet`.
  template <class... Arguments>
  void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    warn_line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  // In `prepare`.

  /// Sets the number of peers for when neither the user nor the launcher names one. Without this call there is a peer
  /// for each usable core. Call it in App::prepare(). Throws MisuseError unless `count` is from 1 to 4096.
  void set_default_peer_count(int count);
  /// Asks for a peer on each GPU of a scheduler's allocation. Call it in App::prepare(). Returns the number of those
  /// GPUs, which is 0 if the launcher knows of none, or returns nothing if the peers run on this host.
  std::optional<int> request_gpus();
  /// Has the peers execute `program`, and not the master's own executable. Call it in App::prepare(). Throws
  /// MisuseError if its command is empty.
  void set_peer_program(Program program);
  /// Ends the job with status 0 once App::prepare() returns. No peer starts, and no output is written.
  void end_early();
  /// Lets App::finish() run, and the outputs be published, as soon as every peer's work has reached the master. Call it
  /// in App::prepare().
  ///
  /// Otherwise the master first waits for the peers to exit, which takes a while for a process that has used a GPU. A
  /// peer that then fails on its way out still fails the job, but the outputs stay.
  void finish_while_peers_exit();

  /// Copies `value`, so that every peer can get it from Peer::shared(). Call it in App::prepare(). A resumed job keeps
  /// the value of its first run. Throws MisuseError if the name is shared twice.
  template <class T>
  void share(const Value<T>& name, const std::type_identity_t<T>& value) {
    share_bytes(name.tag(), detail::flatten(value), true);
  }
  /// The same for a value that no checkpoint holds, so that a resumed job gets the one that it shares itself.
  template <class T>
  void share_afresh(const Value<T>& name, const std::type_identity_t<T>& value) {
    share_bytes(name.tag(), detail::flatten(value), false);
  }

  /// Declares an input of records, which the peers split among themselves. Call it in App::prepare().
  ///
  /// Each path is a file or a directory of files. If there are no paths, `bsp.input.dir` gives them. The files must not
  /// change until the job ends. Throws InputError if one cannot be read or holds other types, and MisuseError if the
  /// name is declared twice.
  template <class Key, class T>
  void add_input(const Input<Key, T>& input, const Paths& paths = {}) {
    const auto type = detail::RecordType::of<Key, T>();
    add_record_input(input.tag(), &type, paths);
  }
  /// Declares an input of text lines, in the same way as one of records.
  void add_input(const LineInput& input, const Paths& paths = {}) { add_record_input(input.tag(), nullptr, paths); }
  /// Declares a Parquet file or directory, whose columns of numbers and of text the peers then read as lines of CSV.
  /// Each file starts with a header, and every text stands in quotes. In all else it is like add_input().
  void add_table_as_text(const LineInput& input, const std::filesystem::path& path);
  /// Declares a matrix that every peer can read with Peer::matrix(), and returns it. Call it in App::prepare().
  ///
  /// If `path` is empty, `bsp.input.dir` gives it. The call blocks while it decodes a file that cannot be used in
  /// place. Spans of the matrix last until the job ends. Throws InputError if the file is not a matrix, and MisuseError
  /// if the name is declared twice.
  io::Matrix add_input(const MatrixInput& input, const std::filesystem::path& path = {}, Stored stored = Stored::as_is);

  /// Declares an output of records, which the master writes in the order of their keys. Call it in App::prepare().
  ///
  /// The extension names the format: .txt or .tsv for text, .seq or .rows. If `path` is empty, the file goes to the
  /// job's folder under the output's name. Returns the path, where the file appears only when the job succeeds. Throws
  /// InputError if it cannot be written, and MisuseError if the name is declared twice.
  template <class Key, class T>
  std::filesystem::path add_output(const Output<Key, T>& output, const std::filesystem::path& path = {}) {
    return add_sorted_output(output.tag(), detail::RecordType::of<Key, T>(), detail::key_less<Key>,
                             detail::format_record<Key, T>, path);
  }
  /// Declares a table. Call it in App::prepare().
  ///
  /// The extension names the format: .txt with blanks between the columns, .tsv, .csv with a header, .parquet, .seq or
  /// .rows. The path and the errors are as for an output of records. `Key` and `T` serve to refuse a format that cannot
  /// hold them. The peers may write other types, such as those that they find in their input.
  template <class Key, class T>
  std::filesystem::path add_table(const TableOutput& output, const std::filesystem::path& path = {}) {
    return add_table_output(output, detail::RecordType::of<Key, T>(), path);
  }
  /// Declares an output matrix of doubles. The peers' blocks must cover it exactly once.
  ///
  /// The path and the errors are as for an output of records, and any format for matrices will do. It also throws
  /// InputError if the disk lacks the room.
  std::filesystem::path add_output(const MatrixOutput& output, Shape shape, const std::filesystem::path& path = {},
                                   Written written = Written::whole);
  /// Declares an output matrix of any element type, such as f32, or i64 for ids and labels.
  std::filesystem::path add_output(const MatrixOutput& output, MatrixSpec spec, const std::filesystem::path& path = {},
                                   Written written = Written::whole);

  // In `finish`.

  /// Returns what the peers passed to Peer::report() under `name`, by peer and then in order. Call it in App::finish().
  /// Throws MisuseError if a peer reported another type under that name.
  template <class T>
  [[nodiscard]] Messages<T> reports(const Value<T>& name) const {
    return Messages<T>(reported(name.tag()));
  }

  /// Returns a counter's sum over all peers, or 0 if no peer has touched it. Call it in App::finish().
  [[nodiscard]] std::int64_t counter(std::string_view name) const;
  /// Returns the sums of all counters, the built-in ones included. Call it in App::finish().
  [[nodiscard]] const Counters& counters() const;

  /// Maps a matrix output, so that App::finish() can check it before it is published. Spans of it last until the job
  /// ends. Throws MisuseError if App::prepare() did not declare it.
  [[nodiscard]] io::Matrix read(const MatrixOutput& output) const;

  /// Blocks until the outputs are on disk, and renames them into place. Throws std::system_error if the disk fails.
  ///
  /// This happens by itself when App::finish() returns. Call it earlier in that step to announce a result only once it
  /// is safe.
  void publish();

 private:
  void log_line(std::string_view text) const;
  void warn_line(std::string_view text) const;
  void share_bytes(const detail::Tag& tag, std::span<const std::byte> bytes, bool is_kept);
  void add_record_input(const detail::Tag& tag, const detail::RecordType* type, const Paths& paths);
  std::filesystem::path add_sorted_output(const detail::Tag& tag, const detail::RecordType& type, detail::KeyLess less,
                                          detail::RecordFormatter format, const std::filesystem::path& path);
  std::filesystem::path add_table_output(const TableOutput& output, const detail::RecordType& usual,
                                         const std::filesystem::path& path);
  [[nodiscard]] std::shared_ptr<const detail::Mail> reported(const detail::Tag& tag) const;

  master::JobState* state_;
};

}  // namespace bsp
