#pragma once

#include <optional>

#include "io/file.hpp"
#include "io/store/store.hpp"

namespace bsp::io {

/// An upload in parts, which is aborted unless it is completed.
///
/// A store keeps, and bills, the parts that a killed process has left. Each upload is therefore noted in a file that
/// its process holds, and the next upload from this host aborts those that nobody holds. An upload also aborts all
/// earlier ones to its own path, whichever host began them.
class Upload {
 public:
  /// Throws InputError if `path` cannot be written. A `draft` is an object that is never meant to stay, so it is
  /// removed with the upload even after complete().
  Upload(std::shared_ptr<WritableStore> store, const std::string& path, bool is_draft = false);
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  ~Upload();

  [[nodiscard]] WritableStore& store() const { return *store_; }
  [[nodiscard]] const UploadId& id() const { return id_; }
  void complete(std::span<const std::string> receipts);

 private:
  std::shared_ptr<WritableStore> store_;
  bool is_draft_;
  bool is_complete_ = false;
  std::optional<File> note_;
  UploadId id_;
};

}  // namespace bsp::io
