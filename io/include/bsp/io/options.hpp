/// \file
/// How files are read and written. In a job, flags and configuration keys fill these in.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace bsp::io {

/// How the bytes of an input reach memory.
enum class ReadMode : std::uint8_t {
  /// The file is mapped, so its size does not matter.
  mmap,
  /// The file is copied into memory with large reads.
  read,
  /// The file is copied with O_DIRECT, which passes by the page cache.
  direct,
};

/// The layout of delimited text. What is not set is worked out from the file.
struct TextLayout {
  /// What stands between the fields. A space stands for any run of spaces and tabs.
  std::optional<char> separator{};
  /// The decimal mark, which is a point or a comma.
  std::optional<char> decimal{};
  /// Whether the first row names the columns.
  std::optional<bool> header_row{};
  /// Whether the first column names the rows.
  std::optional<bool> label_column{};
  /// The number of lines at the top that are passed over.
  std::size_t skipped_lines = 0;
  /// With true, every empty cell is NaN. With false, empty rows, empty outer columns and doubled spaces are padding.
  std::optional<bool> empty_cells_are_nan{};
  /// The columns to read, by name or by number from 1, such as "x,y", "2-5" or "^id" for all but that one.
  std::string columns{};

  /// Compares all members.
  friend bool operator==(const TextLayout&, const TextLayout&) = default;
};

/// How files are read.
struct ReadOptions {
  /// How the bytes reach memory.
  ReadMode mode = ReadMode::mmap;
  /// If it is true, the input is locked in memory, so that it cannot be paged out.
  bool lock_memory = false;
  /// The number of threads that decode a file.
  int threads = 1;
  /// The bytes that copies and decoded values may take. Decoded values that do not fit go to `scratch_dir`.
  std::uint64_t memory = std::uint64_t{256} << 20;
  /// Where scratch files go. If it is empty, they go to the temporary directory.
  std::filesystem::path scratch_dir{};
  /// The layout of delimited text.
  TextLayout text{};
  /// Is told what the user should know, such as the line that was taken as a header. Threads never call it at once.
  std::function<void(const std::string&)> note{};
  /// If it is true, an integer that would lose digits as a floating-point number causes an InputError, and not a note.
  bool refuse_rounded_integers = false;
  /// Layouts that take the place of `text` for one file or directory, under its canonical path.
  std::map<std::filesystem::path, TextLayout> text_by_path{};
  /// The bytes of `scratch_dir` that may cache one input which is fetched or decoded on demand. With 0 it is a third of
  /// the free space. Entries that a reader holds stay even past that.
  std::uint64_t cache_bytes = 0;

  /// Returns the layout for `file`: its own, or else that of its directory, or else `text`.
  [[nodiscard]] const TextLayout& layout_of(const std::filesystem::path& file) const;
};

/// How a SequenceFile is written.
struct SequenceFileOptions {
  /// The project whose VectorWritable holds the rows of a matrix.
  enum class VectorClass : std::uint8_t { hama, mahout };

  /// The class for the rows.
  VectorClass vector_class = VectorClass::hama;
  /// The compression: none, zlib, gzip, bzip2, snappy, lz4 or zstd.
  std::string codec = "none";
  /// If it is true, each value is compressed by itself. Otherwise blocks of records are.
  bool per_record = false;
};

/// How files are written.
struct WriteOptions {
  /// The number of threads that encode and write.
  int threads = 1;
  /// Where a matrix waits until it is whole, if its format has no fixed offsets. If it is empty, the temporary
  /// directory serves.
  std::filesystem::path scratch_dir{};
  /// It applies only to `.seq` files.
  SequenceFileOptions sequence_file{};
  /// Lets large, aligned blocks of a `.npy` or `.rows` matrix go to the disk with O_DIRECT, past the page cache.
  bool direct = true;
  /// An open, empty file that takes the output. The path then only names the format, and nothing appears there. The
  /// file is not synced, and may hold a part of the output if the writing fails.
  std::optional<int> descriptor{};
};

}  // namespace bsp::io
