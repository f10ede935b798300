// The master's side of a job's outputs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include <bsp/detail/record_type.hpp>
#include <bsp/detail/table_parts.hpp>
#include <bsp/io/matrix_writer.hpp>

#include "bsp/wire/protocol.hpp"

namespace bsp::master {

/// A file that the peers fill. The calls come in the order given here, and the first three once for each attempt.
class OutputFile {
 public:
  virtual ~OutputFile() = default;

  /// Tells the peers what they need to know.
  virtual void start_attempt(wire::OutputSpec& /*spec*/) {}
  /// Takes what a peer wrote after its checkpoint of `round`, which is 0 before the first.
  virtual void accept(int from, int round, const detail::Packet& packet) = 0;
  /// The peers go back to the checkpoint of `round`, and may write again what they wrote since.
  virtual void roll_back(int round) = 0;
  /// Whether it holds blocks of a matrix, which outlast a rollback.
  [[nodiscard]] virtual bool holds_blocks() const { return false; }

  /// Every peer has ended. Throws if the file is not whole.
  virtual void finish() = 0;
  [[nodiscard]] virtual io::Matrix read(const io::ReadOptions& /*options*/) const { return {}; }
  virtual void sync() = 0;
  virtual void publish() = 0;
};

enum class Writers : std::uint8_t { master, peers, peers_in_parts };

/// Returns true if the format has fixed offsets, and its store lets several hosts write to one file.
bool can_be_written_by_peers(const std::filesystem::path& path, MatrixSpec spec);

/// Throws InputError if `path` will not do. It chooses among the three below and a file that the master writes.
std::unique_ptr<OutputFile> make_matrix_output(const std::filesystem::path& path, MatrixSpec spec, Writers writers,
                                               const io::WriteOptions& options);

std::unique_ptr<OutputFile> make_parts_output(const std::filesystem::path& path, MatrixSpec spec,
                                              const io::WriteOptions& options);
std::unique_ptr<OutputFile> make_shared_file_output(const std::filesystem::path& path, MatrixSpec spec,
                                                    const io::WriteOptions& options);
std::unique_ptr<OutputFile> make_uploaded_output(const std::filesystem::path& path, MatrixSpec spec);

/// The memory in which a job's sorted outputs keep their runs. What does not fit goes to scratch files.
struct RunBudget {
  std::uint64_t bytes_left = 0;
  std::uint64_t bytes_spilled = 0;
  std::filesystem::path scratch_dir;
};

struct SortedFormat {
  detail::RecordType type;
  detail::KeyLess less;
  detail::RecordFormatter format;
  /// It is set if the records are the batches of a table.
  std::optional<detail::TableStyle> table{};
};

/// An output that merges the peers' sorted runs. `budget` must outlive it. Throws InputError if `path` will not do.
std::unique_ptr<OutputFile> make_sorted_output(const std::filesystem::path& path, const SortedFormat& format,
                                               const io::WriteOptions& options, RunBudget& budget);

}  // namespace bsp::master
