// Files on web servers, through libcurl.
#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <mutex>
#include <thread>

#include <bsp/io/error.hpp>

#include "io/plugin.hpp"
#include "io/reclaim.hpp"
#include "io/store/location.hpp"
#include "io/store/store.hpp"

namespace bsp::io::http {
namespace {

using Connection = std::unique_ptr<CURL, decltype(&::curl_easy_cleanup)>;

struct Reply {
  CURLcode result = CURLE_OK;
  long status = 0;
  /// The ETag, or else the time of the last change.
  std::string version;
  std::string content_range;
  curl_off_t content_length = -1;
  /// The part of the destination that has not been filled.
  std::span<std::byte> unfilled;

  [[nodiscard]] bool may_pass() const {
    if (status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504)) return true;
    return std::ranges::count(
               std::array{CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT, CURLE_PARTIAL_FILE, CURLE_RECV_ERROR,
                          CURLE_SEND_ERROR, CURLE_GOT_NOTHING, CURLE_HTTP2, CURLE_HTTP2_STREAM},
               result) != 0;
  }
};

/// A body that is longer than the range ends the transfer, so a server that ignores ranges cannot send a whole file.
std::size_t take_body(char* data, std::size_t /*one*/, std::size_t size, void* reply) {
  std::span<std::byte>& unfilled = static_cast<Reply*>(reply)->unfilled;
  if (size > unfilled.size()) return 0;
  std::memcpy(unfilled.data(), data, size);
  unfilled = unfilled.subspan(size);
  return size;
}

std::string header_of(CURL* connection, const char* name) {
  curl_header* header = nullptr;
  return ::curl_easy_header(connection, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : "";
}

/// Debian's place for the certificates is built into its libcurl, and a wheel takes that library to other systems.
const char* certificates() {
  for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const char* path = std::getenv(variable)) return path;
  }
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (std::error_code error; std::filesystem::exists(path, error)) return path;
  }
  return nullptr;
}

class WebStore final : public Store {
 public:
  /// It asks for one byte, since an address that is signed for GET refuses HEAD.
  std::optional<Object> find(const std::string& path) override {
    std::array<std::byte, 1> first{};
    const Reply reply = get(path, 0, first);
    if (reply.status == 404 || reply.status == 410) return std::nullopt;
    if (reply.status == 416) return Object{path, 0, reply.version};
    if (reply.status == 200 && reply.content_length >= 0)
      return Object{path, static_cast<std::uint64_t>(reply.content_length), reply.version};
    require_range(path, reply, 0);
    Object object{path, 0, reply.version};
    const std::string_view size = std::string_view(reply.content_range).substr(reply.content_range.find('/') + 1);
    if (std::from_chars(size.data(), size.data() + size.size(), object.size).ec != std::errc{})
      throw InputError(without_secrets(path), "cannot read: the server does not tell its size");
    return object;
  }

  void read(const Object& object, std::uint64_t offset, std::span<std::byte> bytes) override {
    if (bytes.empty()) return;
    const Reply reply = get(object.path, offset, bytes);
    const bool has_other_size = reply.status == 206 && !reply.content_range.ends_with(fmt::format("/{}", object.size));
    if (has_other_size || reply.status == 416 || (reply.status / 100 == 2 && reply.version != object.version))
      throw InputError(without_secrets(object.path), "has changed while it was being read");
    const bool is_whole =
        reply.status == 200 && reply.result == CURLE_OK && bytes.size() == object.size && reply.unfilled.empty();
    if (!is_whole) require_range(object.path, reply, offset);
  }

 private:
  static void require_range(const std::string& url, const Reply& reply, std::uint64_t offset) {
    if (reply.status == 206 && reply.result == CURLE_OK && reply.unfilled.empty() &&
        reply.content_range.starts_with(fmt::format("bytes {}-", offset)))
      return;
    std::string cause = ::curl_easy_strerror(reply.result);
    if (reply.status >= 300) cause = fmt::format("the server answers with the status {}", reply.status);
    if (reply.status / 100 == 2 && !reply.may_pass())
      cause = "the server does not send ranges of bytes; download the file first";
    if (reply.may_pass()) throw std::runtime_error(fmt::format("{}: cannot read: {}", without_secrets(url), cause));
    throw InputError(without_secrets(url), "cannot read: " + cause);
  }

  /// The waits between tries grow from 0.1 s to 5 s, with jitter, and add up to about ten seconds.
  Reply get(const std::string& url, std::uint64_t offset, std::span<std::byte> bytes) {
    constexpr int most_retries = 9;
    Connection connection = take_connection();
    for (int retry = 0;; ++retry) {
      Reply reply = get_once(connection.get(), url, offset, bytes);
      if (retry < most_retries && reply.may_pass()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(random_number() % std::min(100U << retry, 5000U)));
        continue;
      }
      const std::lock_guard lock(mutex_);
      idle_.push_back(std::move(connection));
      return reply;
    }
  }

  static Reply get_once(CURL* connection, const std::string& url, std::uint64_t offset, std::span<std::byte> bytes) {
    Reply reply{.unfilled = bytes};
    ::curl_easy_setopt(connection, CURLOPT_URL, url.c_str());
    ::curl_easy_setopt(connection, CURLOPT_RANGE, fmt::format("{}-{}", offset, offset + bytes.size() - 1).c_str());
    ::curl_easy_setopt(connection, CURLOPT_REDIR_PROTOCOLS_STR, url.starts_with("https:") ? "https" : "http,https");
    ::curl_easy_setopt(connection, CURLOPT_WRITEDATA, &reply);
    reply.result = ::curl_easy_perform(connection);
    ::curl_easy_getinfo(connection, CURLINFO_RESPONSE_CODE, &reply.status);
    ::curl_easy_getinfo(connection, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &reply.content_length);
    reply.content_range = header_of(connection, "content-range");
    reply.version = header_of(connection, "etag");
    if (reply.version.empty()) reply.version = header_of(connection, "last-modified");
    return reply;
  }

  Connection take_connection() {
    const std::lock_guard lock(mutex_);
    if (!idle_.empty()) {
      Connection connection = std::move(idle_.back());
      idle_.pop_back();
      return connection;
    }
    Connection connection(::curl_easy_init(), ::curl_easy_cleanup);
    if (!connection) throw std::bad_alloc();
    constexpr long patience_seconds = 30;
    for (const CURLoption option :
         {CURLOPT_FOLLOWLOCATION, CURLOPT_NOSIGNAL, CURLOPT_FAILONERROR, CURLOPT_LOW_SPEED_LIMIT})
      ::curl_easy_setopt(connection.get(), option, 1L);
    ::curl_easy_setopt(connection.get(), CURLOPT_LOW_SPEED_TIME, patience_seconds);
    ::curl_easy_setopt(connection.get(), CURLOPT_CONNECTTIMEOUT, patience_seconds / 3);
    ::curl_easy_setopt(connection.get(), CURLOPT_MAXREDIRS, 10L);
    ::curl_easy_setopt(connection.get(), CURLOPT_USERAGENT, "bsp");
    ::curl_easy_setopt(connection.get(), CURLOPT_WRITEFUNCTION, take_body);
    if (const char* trusted = certificates()) ::curl_easy_setopt(connection.get(), CURLOPT_CAINFO, trusted);
    return connection;
  }

  std::mutex mutex_;
  std::vector<Connection> idle_;
};

std::shared_ptr<Store> open_store() {
  static std::once_flag once;
  std::call_once(once, ::curl_global_init, CURL_GLOBAL_DEFAULT);
  return std::make_shared<WebStore>();
}

}  // namespace
}  // namespace bsp::io::http

extern "C" const bsp::io::Plugin bsp_io_plugin{.open_store = bsp::io::http::open_store};
