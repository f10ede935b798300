// S3 and the stores that share its API.
#include <fmt/format.h>
#include <pugixml.hpp>
#include <unistd.h>

#include <charconv>

#include <bsp/io/error.hpp>

#include "io/file.hpp"
#include "io/plugin.hpp"
#include "io/plugins/s3/client.hpp"
#include "io/reclaim.hpp"
#include "io/store/store.hpp"
#include "io/text/number.hpp"

namespace bsp::io::s3 {
namespace {

/// An upload's object carries this header, by which a completion whose answer was lost can be told from none.
constexpr const char* mark_header = "x-amz-meta-bsp-upload";
constexpr std::size_t mark_letters = 16;

/// The body of an answer, which owns its nodes.
class Answer {
 public:
  explicit Answer(const Response& response) {
    // Blanks count, since a key may consist of them.
    document_.load_buffer(response.body.data(), response.body.size(),
                          pugi::parse_default | pugi::parse_ws_pcdata_single);
  }

  [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }
  [[nodiscard]] std::string operator[](const char* name) const { return root().child_value(name); }

 private:
  pugi::xml_document document_;
};

Request request_for(const char* operation, const char* method, const std::string& url, std::string query = {}) {
  const std::string rest = url.substr(std::string_view("s3://").size());
  const std::size_t slash = std::min(rest.find('/'), rest.size());
  if (slash == 0) throw InputError(url, "names no bucket, as s3://BUCKET/KEY does");
  return {operation, method, rest.substr(0, slash), rest.substr(std::min(slash + 1, rest.size())), std::move(query)};
}

/// The id that other processes get is the mark, and then the service's own.
std::string query_for(const UploadId& upload) {
  return "uploadId=" + encoded(std::string_view(upload.id).substr(std::min(mark_letters, upload.id.size())));
}

std::string span_of(Range bytes) { return fmt::format("bytes={}-{}", bytes.begin, bytes.end - 1); }

class S3Store final : public WritableStore {
 public:
  std::optional<Object> find(const std::string& path) override {
    const Request request = request_for("HeadObject", "HEAD", path);
    if (request.key.empty()) return std::nullopt;
    Response response = client_.send(request);
    // Without the right to list, an absent key gives 403. That is an error, and never means "absent".
    if (response.status == 404) return std::nullopt;
    require_success(response, "read", path);
    Object object{path, 0, response.headers["etag"]};
    const std::string& length = response.headers["content-length"];
    if (std::from_chars(length.data(), length.data() + length.size(), object.size).ec != std::errc{} ||
        object.version.empty())
      throw InputError(path, "cannot read: the store does not tell its size and its ETag");
    return object;
  }

  std::vector<Object> list(const std::string& prefix) override {
    Request request = request_for("ListObjectsV2", "GET", prefix);
    const std::string query = "list-type=2&prefix=" + encoded(std::exchange(request.key, ""));
    std::vector<Object> objects;
    for (std::string token;;) {
      request.query = token.empty() ? query : fmt::format("continuation-token={}&{}", encoded(token), query);
      const Answer page(checked(request, "list", prefix));
      for (const pugi::xml_node item : page.root().children("Contents")) {
        objects.push_back({fmt::format("s3://{}/{}", request.bucket, item.child_value("Key")),
                           item.child("Size").text().as_ullong(), item.child_value("ETag")});
      }
      if (page["IsTruncated"] == "false") return objects;
      if (std::exchange(token, page["NextContinuationToken"]) == token || token.empty())
        throw InputError(prefix, "cannot list: the store's answer is incomplete");
    }
  }

  void read(const Object& object, std::uint64_t offset, std::span<std::byte> bytes) override {
    if (bytes.empty()) return;
    Request request = request_for("GetObject", "GET", object.path);
    request.headers = {{"range", span_of({offset, offset + bytes.size()})}, {"if-match", object.version}};
    request.destination = bytes;
    Response response = client_.send(request);
    const bool has_changed = response.problem.empty()
                                 ? response.headers["etag"] != object.version
                                 : response.status == 412 || response.status == 404 || response.status == 416;
    if (has_changed) throw InputError(object.path, "has changed while it was being read");
    require_success(response, "read", object.path);
    const bool is_the_range = response.status == 206
                                  ? response.headers["content-range"].starts_with(fmt::format("bytes {}-", offset))
                                  : bytes.size() == object.size;
    if (!is_the_range || response.bytes_received != bytes.size())
      throw InputError(object.path, "cannot read: the store does not send the range of bytes that it is asked for");
  }

  void put(const std::string& path, std::span<const std::byte> bytes) override {
    Request request = request_for("PutObject", "PUT", path);
    request.body = bytes;
    checked(request, "write", path);
  }

  void remove(const std::string& path) override {
    checked(request_for("DeleteObject", "DELETE", path), "remove", path);
  }

  UploadId begin(const std::string& path) override {
    Request request = request_for("CreateMultipartUpload", "POST", path, "uploads=");
    if (request.key.empty()) throw InputError(path, "cannot write: it names a bucket, and no key");
    const std::string mark = fmt::format("{:016x}", random_number());
    request.headers[mark_header] = mark;
    return {path, mark + Answer(checked(request, "write", path))["UploadId"]};
  }

  std::string put_part(const UploadId& upload, std::size_t part, std::span<const std::byte> bytes) override {
    Request request =
        request_for("UploadPart", "PUT", upload.path, fmt::format("partNumber={}&{}", part + 1, query_for(upload)));
    request.body = bytes;
    return checked(request, "write", upload.path).headers["etag"];
  }

  std::string copy_part(const UploadId& upload, std::size_t part, const Object& from, Range bytes) override {
    Request request =
        request_for("UploadPartCopy", "PUT", upload.path, fmt::format("partNumber={}&{}", part + 1, query_for(upload)));
    const Request source = request_for("", "", from.path);
    request.headers = {{"x-amz-copy-source", encoded(fmt::format("/{}/{}", source.bucket, source.key), true)},
                       {"x-amz-copy-source-range", span_of(bytes)},
                       {"x-amz-copy-source-if-match", from.version}};
    return Answer(checked(request, "write", upload.path))["ETag"];
  }

  void complete(const UploadId& upload, std::span<const std::string> receipts) override {
    std::string parts = "<CompleteMultipartUpload>";
    for (std::size_t part = 0; part < receipts.size(); ++part)
      parts += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", part + 1, receipts[part]);
    parts += "</CompleteMultipartUpload>";
    Request request = request_for("CompleteMultipartUpload", "POST", upload.path, query_for(upload));
    request.body = bytes_of(parts);
    Response response = client_.send(request);
    // The status is sent before the work is done, so only the body tells whether it has worked.
    if (response.problem.empty() && std::string_view(Answer(response).root().name()) == "CompleteMultipartUploadResult")
      return;
    if (client_.send(request_for("HeadObject", "HEAD", upload.path)).headers[mark_header] ==
        upload.id.substr(0, mark_letters))
      return;
    if (response.problem.empty()) response.problem = "the store has not confirmed the upload";
    require_success(response, "write", upload.path);
  }

  void abort(const UploadId& upload) override {
    const Response response =
        client_.send(request_for("AbortMultipartUpload", "DELETE", upload.path, query_for(upload)));
    if (response.status != 404) require_success(response, "abort the upload of", upload.path);
  }

  std::vector<UploadId> uploads_to(const std::string& path) override {
    Request request = request_for("ListMultipartUploads", "GET", path);
    const std::string key = std::exchange(request.key, "");
    request.query = fmt::format("prefix={}&uploads=", encoded(key));
    const Answer answer(checked(request, "write", path));
    std::vector<UploadId> uploads;
    for (const pugi::xml_node upload : answer.root().children("Upload")) {
      if (upload.child_value("Key") == key)
        uploads.push_back({path, std::string(mark_letters, '0') + upload.child_value("UploadId")});
    }
    return uploads;
  }

  [[nodiscard]] std::string endpoint() const override { return client_.settings().endpoint; }

  [[nodiscard]] std::map<std::string, std::string> environment() const override {
    std::map<std::string, std::string> variables = client_.lasting_credentials();
    variables["AWS_REGION"] = client_.settings().region;
    variables["AWS_ENDPOINT_URL_S3"] = client_.settings().endpoint;
    // These may name files or profiles that only this host has. What they say has been resolved above.
    for (const auto& [name, value] : aws_variables()) {
      const bool is_resolved =
          name == "AWS_PROFILE" || name == "AWS_CONFIG_FILE" || name == "AWS_SHARED_CREDENTIALS_FILE";
      if (!is_resolved || client_.lasting_credentials().empty()) variables.emplace(name, value);
    }
    return variables;
  }

 private:
  Response checked(const Request& request, const char* action,
                   const std::string& path) {  // NOLINT(modernize-use-nodiscard)
    Response response = client_.send(request);
    require_success(response, action, path);
    return response;
  }

  /// A message never quotes more of the answer than its code and its text, since the rest may repeat a key's id.
  void require_success(const Response& response, const char* action, const std::string& path) const {
    if (response.problem.empty()) return;
    const Answer error(response);
    std::string cause =
        error["Code"].empty() ? response.problem : printable(fmt::format("{}: {}", error["Code"], error["Message"]));
    if (response.status == 403) {
      cause = fmt::format("{}; {}", error["Code"].empty() ? "access is denied" : printable(error["Code"]),
                          client_.has_credentials()
                              ? "check the credentials, and what they allow"
                              : "no credentials were found, as in AWS_ACCESS_KEY_ID or ~/.aws/credentials");
    } else if (response.status != 0 && error["Code"].empty()) {
      cause += fmt::format(" (status {})", response.status);
    }
    if (!response.is_passing) throw InputError(path, fmt::format("cannot {}: {}", action, cause));
    throw std::runtime_error(
        fmt::format("{}: cannot {} at {}: {}", path, action, endpoint().empty() ? "Amazon S3" : endpoint(), cause));
  }

  Client client_;
};

/// The client is kept, since it holds connections. A forked process has lost its threads, and a program may change the
/// variables between two calls, so then a new one is made.
std::shared_ptr<Store> open_store() {
  struct Kept {
    std::mutex mutex;
    std::map<std::pair<pid_t, std::map<std::string, std::string>>, std::shared_ptr<Store>> stores;
  };
  // It is never destroyed, since the library's threads may outlive main().
  static Kept& kept = *new Kept;
  const std::lock_guard lock(kept.mutex);
  std::shared_ptr<Store>& store = kept.stores[{::getpid(), aws_variables()}];
  if (!store) store = std::make_shared<S3Store>();
  return store;
}

}  // namespace
}  // namespace bsp::io::s3

extern "C" const bsp::io::Plugin bsp_io_plugin{.open_store = bsp::io::s3::open_store};
