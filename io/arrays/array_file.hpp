// Files that hold several arrays under names, and the choice of one of them as a matrix.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/storage.hpp"

namespace bsp::io {

struct ArrayInfo {
  std::string name;
  std::vector<std::size_t> dimensions;
  /// An element type, or else a few words for what it holds.
  std::string type;
  /// Arrays of text or of structures are listed, but are never taken without their name.
  bool holds_numbers = true;

  /// Returns such as "100 x 8, f32".
  [[nodiscard]] std::string describe() const;
  /// Returns its shape as a matrix. It must have one dimension or two.
  [[nodiscard]] Shape shape() const { return {dimensions.at(0), dimensions.size() == 2 ? dimensions[1] : 1}; }
};

/// Every call throws InputError.
class ArrayFile {
 public:
  virtual ~ArrayFile() = default;
  [[nodiscard]] virtual std::vector<ArrayInfo> arrays() const = 0;
  /// Opens the array of that name, or with an empty name the file's one matrix. The result may outlive this object.
  [[nodiscard]] virtual std::unique_ptr<MatrixSource> open(const std::string& name,
                                                           const ReadOptions& options) const = 0;
  /// Returns true if the arrays together are one sparse matrix.
  [[nodiscard]] virtual bool is_sparse() const { return false; }
};

/// A file was given without a name, and it holds several matrices or none.
class NameNeeded : public InputError {
 public:
  /// `matrices` are those of `all` that could have been meant.
  NameNeeded(const std::filesystem::path& file, const std::vector<ArrayInfo>& matrices, std::vector<ArrayInfo> all);

  [[nodiscard]] const std::vector<ArrayInfo>& arrays() const { return *arrays_; }

 private:
  std::shared_ptr<const std::vector<ArrayInfo>> arrays_;
};

/// Returns the array called `name`, or if that is empty, the only one of two dimensions. Throws InputError if there is
/// none, or if it is no matrix or vector of numbers.
ArrayInfo choose_array(const std::vector<ArrayInfo>& arrays, std::string_view name, const std::filesystem::path& file);

/// Returns the facts that `bsp info` shows of every array.
Facts facts_of(std::string format, const ArrayInfo& array);

/// Tells the user that the values are those that are stored, where NetCDF's readers would scale them.
void note_unapplied_scale(const ReadOptions& options, const std::filesystem::path& file);

/// Returns the dimensions with which a format of arrays stores `spec`.
std::vector<std::size_t> dimensions_of(MatrixSpec spec);

}  // namespace bsp::io
