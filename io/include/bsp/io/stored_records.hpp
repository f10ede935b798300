#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace bsp::io {

class RecordFile;

/// A `.rows` or `.seq` file of records, for a program that reads all of it outside a job.
class StoredRecords {
 public:
  /// Is given the encoded key and value of a record, which a bsp::Reader decodes. The bytes last only for the call.
  using Visit = std::function<void(std::span<const std::byte> key, std::span<const std::byte> value)>;

  /// Throws InputError if the file cannot be read, or if it holds a matrix or text.
  explicit StoredRecords(const std::filesystem::path& path);

  /// Returns the type of the keys as `bsp info` names it, such as "i64" or "string".
  [[nodiscard]] std::string key_type() const;
  /// Returns the type of the values in the same way.
  [[nodiscard]] std::string value_type() const;

  /// Calls `visit` for each record in order. Throws InputError if the file is damaged.
  void for_each(const Visit& visit) const;

 private:
  std::shared_ptr<const RecordFile> file_;
  std::size_t size_ = 0;
};

}  // namespace bsp::io
