// Places other than the file system where files lie: object stores, web servers, and a job's master.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <bsp/io/shape.hpp>

namespace bsp::io {

/// One version of a file in a store.
struct Object {
  std::string path;
  std::uint64_t size = 0;
  /// It changes whenever the contents do.
  std::string version{};

  auto fields() { return std::tie(path, size, version); }
};

/// Threads may share a store. A call tries again after a passing fault. It throws InputError if the store refuses it,
/// and std::runtime_error if the store stays out of reach.
class Store {
 public:
  virtual ~Store() = default;

  /// Returns the present version of the object, or nothing if the store says that there is none.
  virtual std::optional<Object> find(const std::string& path) = 0;
  /// Returns all objects whose paths start with `prefix`, at any depth, in the order of their paths.
  virtual std::vector<Object> list(const std::string& /*prefix*/) { return {}; }
  /// Fills `bytes` from that version of the object. Throws InputError if the object has changed.
  virtual void read(const Object& object, std::uint64_t offset, std::span<std::byte> bytes) = 0;
};

/// An object that is being uploaded in parts. Any process that knows this much can add a part.
struct UploadId {
  std::string path;
  std::string id;

  auto fields() { return std::tie(path, id); }
};

class WritableStore : public Store {
 public:
  /// All parts of an upload but the last need at least 5 MiB, so this is a safe size.
  static constexpr std::uint64_t usual_part_bytes = std::uint64_t{8} << 20;
  static constexpr std::uint64_t most_parts = 10'000;

  /// Replaces the object in one request, so it suits a few hundred megabytes at most.
  virtual void put(const std::string& path, std::span<const std::byte> bytes) = 0;
  virtual void remove(const std::string& path) = 0;

  virtual UploadId begin(const std::string& path) = 0;
  /// These two return the part's receipt. Parts count from 0, and a later one replaces an earlier of the same number.
  virtual std::string put_part(const UploadId& upload, std::size_t part, std::span<const std::byte> bytes) = 0;
  virtual std::string copy_part(const UploadId& upload, std::size_t part, const Object& from, Range bytes) = 0;
  /// Makes the object appear. `receipts` are those of all its parts, in order.
  virtual void complete(const UploadId& upload, std::span<const std::string> receipts) = 0;
  /// It does nothing if the upload has ended already.
  virtual void abort(const UploadId& upload) = 0;
  /// Returns the uploads to exactly that path which have neither been completed nor aborted.
  virtual std::vector<UploadId> uploads_to(const std::string& path) = 0;

  /// Tells this service from others that take the same URLs. It holds no secret.
  [[nodiscard]] virtual std::string endpoint() const = 0;
  /// Returns the environment with which a process on another host gets the same access. It holds credentials.
  [[nodiscard]] virtual std::map<std::string, std::string> environment() const = 0;
};

/// Returns the store that serves `url`. Throws InputError if there is none, or if its plugin is missing.
std::shared_ptr<Store> store_for(const std::filesystem::path& url);

/// The same for an output. Throws InputError also if the store can only be read.
std::shared_ptr<WritableStore> writable_store_for(const std::filesystem::path& url);

/// Returns the environment() of the writable store that this process has used, or nothing if it has used none.
std::map<std::string, std::string> environment_for_stores();

/// Returns the size for the parts of an upload of `bytes`. It is a whole number of mebibytes.
std::uint64_t part_bytes_for(std::uint64_t bytes);

}  // namespace bsp::io
