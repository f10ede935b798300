#pragma once

#include "io/atomic_folder.hpp"
#include "io/format.hpp"
#include "io/store/location.hpp"

namespace bsp::io {

/// Returns the file and the array that the path of an output names. Throws InputError if writing that array would
/// destroy others that the file holds.
Location locate_output(const std::filesystem::path& path);

/// Where a matrix is written: a file, or a directory if its format has one. It appears whole or not at all.
class MatrixTarget {
 public:
  /// Throws InputError if `path` cannot be written.
  MatrixTarget(const std::filesystem::path& path, MatrixSpec spec, WriteOptions options);

  [[nodiscard]] const std::filesystem::path& name() const { return location_.path; }

  /// Returns null if the format has no fixed offsets, and so needs encode().
  [[nodiscard]] std::unique_ptr<DenseLayout> lay_out() const;
  /// For a format with fixed offsets.
  [[nodiscard]] AtomicFile& file() const { return *file_; }
  /// Writes all of a matrix in any other format.
  void encode(const ConstMatrixRef& values);

  /// These two do what they do for an AtomicFile.
  void sync();
  void publish();

 private:
  const Format* format_;
  Location location_;
  MatrixSpec spec_;
  WriteOptions options_;
  /// One of these two is set.
  std::unique_ptr<AtomicFile> file_;
  std::unique_ptr<AtomicFolder> folder_;
  std::string marker_;
  bool is_synced_ = false;
};

}  // namespace bsp::io
