#pragma once

#include <map>

#include "io/store/upload.hpp"
#include "io/workers.hpp"

namespace bsp::io {

/// Uploads a local file while it is still being written. Every call throws what the store throws.
class FileUpload {
 public:
  /// `file` must outlive this object.
  FileUpload(const std::filesystem::path& url, const File& file)
      : file_(&file), upload_(writable_store_for(url), url) {}

  /// Says that a range is unlikely to change again. Threads may call it at once.
  void settled(std::uint64_t offset, std::uint64_t size);
  /// Uploads the rest of the finished file, and once more any part that has changed since it was sent.
  void finish();
  /// Makes the object appear. Call finish() first.
  void publish();

 private:
  struct Part {
    std::uint64_t bytes_settled = 0;
    std::string receipt;
    /// Of the bytes that were sent.
    std::uint64_t checksum = 0;
  };

  void send_if_changed(std::size_t number, Part& part);

  const File* file_;
  Upload upload_;
  std::mutex mutex_;
  /// It is chosen at the first call, when a matrix's file already has its size.
  std::uint64_t part_bytes_ = 0;
  std::map<std::size_t, Part> parts_;
  Workers workers_{requests_at_once / 2};
};

}  // namespace bsp::io
