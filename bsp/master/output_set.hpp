#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "bsp/master/outputs.hpp"

namespace bsp::master {

/// A job's output files, from their declaration until they are published together.
class OutputSet {
 public:
  // In prepare(). Both calls throw InputError if `path` cannot be written or is given for two outputs.

  void add_sorted(const detail::Tag& tag, const std::filesystem::path& path, const SortedFormat& format,
                  const io::WriteOptions& options);
  void add_matrix(const detail::Tag& tag, const std::filesystem::path& path, MatrixSpec spec, Writers writers,
                  const io::WriteOptions& options);

  // While the peers run.

  /// Sorted outputs keep this many bytes of their runs in memory, and the rest in `scratch_dir`.
  void set_budget(std::uint64_t bytes, std::filesystem::path scratch_dir);
  [[nodiscard]] const std::vector<wire::OutputSpec>& specs() const { return specs_; }
  /// Brings specs() up to date for the peers of a new attempt.
  void start_attempt();
  void accept(std::size_t output, int from, int round, const detail::Packet& packet);
  void roll_back(int round);
  /// Returns true if some output holds blocks of a matrix, which outlast a rollback.
  [[nodiscard]] bool holds_blocks() const;
  [[nodiscard]] std::uint64_t bytes_spilled() const { return budget_.bytes_spilled; }

  // Once they have ended.

  /// Completes every file. Throws if one is not whole.
  void finish();
  /// Returns a matrix output, which stays mapped as long as this object lives.
  io::Matrix read(const detail::Tag& tag, const io::ReadOptions& options);
  void publish();
  /// The outputs that are in place, by name, with their paths as the user gave them.
  [[nodiscard]] const std::map<std::string, std::filesystem::path>& published() const { return published_; }

 private:
  struct Output {
    std::filesystem::path path;
    std::unique_ptr<OutputFile> file;
    /// It goes to a file that the job's caller has lent, so nothing appears at `path`.
    bool is_lent = false;
  };

  void claim(const std::filesystem::path& path, const io::WriteOptions& options) const;

  RunBudget budget_;
  /// These two are in the same order.
  std::vector<wire::OutputSpec> specs_;
  std::vector<Output> outputs_;
  std::vector<io::Matrix> mapped_;
  std::map<std::string, std::filesystem::path> published_;
};

}  // namespace bsp::master
