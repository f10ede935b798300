// The master's side of a job's outputs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include <bsp/detail/record_type.hpp>
#include <bsp/io/matrix_writer.hpp>

#include "io/file.hpp"

namespace bsp::master {

/// A file that the peers fill. The calls come in the order given here.
class OutputFile {
 public:
  virtual ~OutputFile() = default;

  /// Takes what a peer wrote.
  virtual void accept(int from, const detail::Packet& packet) = 0;
  /// Every peer has ended. Throws if the file is not whole.
  virtual void finish() = 0;
  virtual void sync() = 0;
  virtual void publish() = 0;
};

class IndexedOutput final : public OutputFile {
 public:
  IndexedOutput(const std::filesystem::path& path, io::Shape shape, const io::WriteOptions& options)
      : writer_(path, shape, options) {}

  void accept(int from, const detail::Packet& packet) override;
  void finish() override { writer_.finish(); }
  void sync() override { writer_.sync(); }
  void publish() override { writer_.publish(); }
  [[nodiscard]] io::Matrix read() const { return writer_.read(); }

 private:
  io::MatrixWriter writer_;
};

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
};

/// An output that merges the peers' sorted runs. `budget` must outlive it. Throws InputError if `path` will not do.
std::unique_ptr<OutputFile> make_sorted_output(const std::filesystem::path& path, const SortedFormat& format,
                                               const io::WriteOptions& options, RunBudget& budget);

}  // namespace bsp::master
