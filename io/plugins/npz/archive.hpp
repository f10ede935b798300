#pragma once

#include <zip.h>

#include <map>

#include "io/arrays/array_file.hpp"
#include "io/npy/header.hpp"

namespace bsp::io::npz {

/// The `.npy` members of a zip archive. One thread at a time may use it, and every call throws InputError.
class Archive {
 public:
  explicit Archive(SharedFile file);
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;

  [[nodiscard]] const std::filesystem::path& name() const { return file_->path; }
  [[nodiscard]] std::size_t size() const { return file_->size(); }
  /// Their names are those of the members, without `.npy`.
  [[nodiscard]] const std::vector<ArrayInfo>& arrays() const { return arrays_; }
  [[nodiscard]] bool has(const std::string& array) const { return members_.contains(array); }

  /// Fills `to`, which has the shape of a matrix or a vector of numbers, and checks the member's checksum.
  void read(const std::string& array, const MatrixRef& to, const ReadOptions& options) const;
  /// Returns the letters of an array that holds one short string.
  [[nodiscard]] std::string read_word(const std::string& array) const;

 private:
  struct Member {
    zip_uint64_t index = 0;
    zip_uint64_t size = 0;
    npy::Header header;
  };
  class Stream;

  static zip_int64_t serve(void* archive, void* data, zip_uint64_t size, zip_source_cmd_t command) noexcept;
  [[noreturn]] void fail(zip_error_t* error) const;

  SharedFile file_;
  /// Where libzip reads next, and what its latest read has thrown.
  zip_uint64_t position_ = 0;
  mutable std::exception_ptr failure_;
  std::unique_ptr<zip_t, decltype(&::zip_discard)> zip_{nullptr, ::zip_discard};
  std::vector<ArrayInfo> arrays_;
  std::map<std::string, Member> members_;
};

}  // namespace bsp::io::npz
