// How files are read and written. In a job, flags and configuration keys fill these in.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace bsp::io {

enum class ReadMode : std::uint8_t {
  mmap,
  /// Large reads into memory.
  read,
  /// The same with O_DIRECT, past the page cache.
  direct,
};

/// The layout of delimited text. Whatever is left empty is worked out from the file.
struct TextLayout {
  /// A space stands for any run of spaces and tabs.
  std::optional<char> separator{};
  std::optional<char> decimal{};
  std::optional<bool> header_row{};
  std::optional<bool> label_column{};
  std::size_t skipped_lines = 0;
  /// With true, every empty cell is NaN. With false, empty rows, empty outer columns and doubled spaces are padding.
  std::optional<bool> empty_cells_are_nan{};
  /// The columns to read, by name or by number from 1, such as "x,y", "2-5" or "^id" for all but that one.
  std::string columns{};

  friend bool operator==(const TextLayout&, const TextLayout&) = default;
};

struct ReadOptions {
  ReadMode mode = ReadMode::mmap;
  bool lock_memory = false;
  int threads = 1;
  /// For copies and decoded values. Decoded values that do not fit go to `scratch_dir`.
  std::uint64_t memory = std::uint64_t{256} << 20;
  /// Empty for the temporary directory.
  std::filesystem::path scratch_dir{};
  TextLayout text{};
  /// Is told what the user should know, such as the line that was taken as a header. Threads never call it at once.
  std::function<void(const std::string&)> note{};
  /// Throw InputError, in place of a note, for an integer that loses digits when it is read as a floating-point number.
  bool refuse_rounded_integers = false;
  /// Layouts that take the place of `text` for one file or directory, under its canonical path.
  std::map<std::filesystem::path, TextLayout> text_by_path{};

  /// Returns the layout for `file`: its own, or else that of its directory, or else `text`.
  [[nodiscard]] const TextLayout& layout_of(const std::filesystem::path& file) const;
};

struct SequenceFileOptions {
  enum class VectorClass : std::uint8_t { hama, mahout };

  VectorClass vector_class = VectorClass::hama;
  /// none, zlib, gzip, bzip2, snappy, lz4 or zstd.
  std::string codec = "none";
  /// Compress each value by itself, in place of blocks of records.
  bool per_record = false;
};

struct WriteOptions {
  int threads = 1;
  /// Where a matrix waits until it is whole, if its format has no fixed offsets. Empty for the temporary directory.
  std::filesystem::path scratch_dir{};
  SequenceFileOptions sequence_file{};
  /// Lets large, aligned blocks of a `.npy` or `.rows` matrix go to the disk with O_DIRECT, past the page cache.
  bool direct = true;
};

}  // namespace bsp::io
