// Single requests to S3 through Amazon's Common Runtime, which finds credentials, signs, keeps connections and retries.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "io/plugins/s3/settings.hpp"

namespace bsp::io::s3 {

/// Their names are in lower case.
using Headers = std::map<std::string, std::string>;

struct Request {
  /// As Amazon's API names it. The library looks for errors in an answer of 200 only for some operations.
  const char* operation;
  const char* method;
  std::string bucket;
  std::string key{};
  /// Its values are encoded already.
  std::string query{};
  Headers headers{};
  std::span<const std::byte> body{};
  /// If it is not empty, it takes the body of the answer.
  std::span<std::byte> destination{};
};

struct Response {
  /// It is 0 if no answer has come.
  int status = 0;
  Headers headers;
  std::string body;
  /// The length of a body that was meant for the request's destination.
  std::size_t bytes_received = 0;
  /// It is empty if the request has succeeded.
  std::string problem;
  /// The fault is of a kind that passes, but it has outlasted all retries.
  bool is_passing = false;
};

/// Returns `text` with percent signs, as a query needs it. With `keeps_slashes` it suits a path.
std::string encoded(std::string_view text, bool keeps_slashes = false);

/// Threads may share it.
class Client {
 public:
  /// Looks for credentials. If there are none, requests go unsigned, as public buckets allow. Throws InputError.
  Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] bool has_credentials() const { return has_credentials_; }
  /// Returns the variables that hold the credentials, unless those expire and must be renewed where they are used.
  [[nodiscard]] const std::map<std::string, std::string>& lasting_credentials() const { return lasting_credentials_; }

  /// Blocks until the request has ended. It follows the service to the region of the bucket.
  Response send(const Request& request);

 private:
  void find_credentials();
  Response send_to_region(const Request& request, const std::string& region);

  struct Library;
  std::unique_ptr<Library> library_;
  Settings settings_;
  bool has_credentials_ = false;
  std::map<std::string, std::string> lasting_credentials_;
  std::mutex mutex_;
  std::map<std::string, std::string> regions_of_buckets_;
};

}  // namespace bsp::io::s3
