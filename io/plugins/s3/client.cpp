#include "io/plugins/s3/client.hpp"

#include <aws/auth/credentials.h>
#include <aws/common/uri.h>
#include <aws/http/request_response.h>
#include <aws/io/channel_bootstrap.h>
#include <aws/io/event_loop.h>
#include <aws/io/host_resolver.h>
#include <aws/io/retry_strategy.h>
#include <aws/io/stream.h>
#include <aws/io/tls_channel_handler.h>
#include <aws/s3/s3_client.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

#include <bsp/io/error.hpp>

namespace bsp::io::s3 {
namespace {

aws_byte_cursor cursor_of(std::string_view text) { return ::aws_byte_cursor_from_array(text.data(), text.size()); }
std::string text_at(aws_byte_cursor cursor) { return {reinterpret_cast<const char*>(cursor.ptr), cursor.len}; }

/// Holds one of the library's counted references.
template <class T>
using Held = std::shared_ptr<T>;

template <class T, class Release>
Held<T> held(T* made, Release release) {
  if (made == nullptr)
    throw InputError(fmt::format("cannot start the client for S3: {}", ::aws_error_str(::aws_last_error())));
  return {made, release};
}

void copy_headers(const aws_http_headers* from, Headers& to) {
  for (std::size_t index = 0; from != nullptr && index < ::aws_http_headers_count(from); ++index) {
    aws_http_header header{};
    ::aws_http_headers_get_index(from, index, &header);
    std::string name = text_at(header.name);
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    to[name] = text_at(header.value);
  }
}

/// What the library's threads fill in during one request.
struct Exchange {
  std::span<std::byte> destination;
  Response response;
  std::promise<void> ended;
};

int on_headers(aws_s3_meta_request*, const aws_http_headers* headers, int status, void* exchange) {
  Response& response = static_cast<Exchange*>(exchange)->response;
  response.status = status;
  copy_headers(headers, response.headers);
  return AWS_OP_SUCCESS;
}

int on_body(aws_s3_meta_request*, const aws_byte_cursor* body, std::uint64_t, void* data) {
  auto& [destination, response, ended] = *static_cast<Exchange*>(data);
  if (destination.empty()) {
    response.body += text_at(*body);
  } else if (response.bytes_received + body->len <= destination.size()) {
    std::memcpy(destination.data() + response.bytes_received, body->ptr, body->len);
  }
  response.bytes_received += body->len;
  return AWS_OP_SUCCESS;
}

void on_finish(aws_s3_meta_request*, const aws_s3_meta_request_result* result, void* exchange) {
  Response& response = static_cast<Exchange*>(exchange)->response;
  if (result->response_status != 0) response.status = result->response_status;
  if (result->error_code == AWS_ERROR_SUCCESS) return;
  response.problem = ::aws_error_str(result->error_code);
  response.is_passing = result->error_code != AWS_ERROR_S3_INVALID_RESPONSE_STATUS;
  copy_headers(result->error_response_headers, response.headers);
  if (result->error_response_body != nullptr)
    response.body = text_at(::aws_byte_cursor_from_buf(result->error_response_body));
}

/// Amazon wants the bucket in the host's name, but no certificate covers a name with further dots.
std::string url_for(const Request& request, const std::string& endpoint, const std::string& region) {
  const std::string domain = fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  const bool names_host =
      request.bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  const std::string base =
      endpoint.empty() && names_host
          ? fmt::format("https://{}.{}", request.bucket, domain)
          : fmt::format("{}/{}", endpoint.empty() ? "https://" + domain : endpoint, encoded(request.bucket));
  return fmt::format("{}/{}{}{}", base, encoded(request.key, true), request.query.empty() ? "" : "?", request.query);
}

}  // namespace

std::string encoded(std::string_view text, bool keeps_slashes) {
  aws_byte_buf buffer{};
  ::aws_byte_buf_init(&buffer, ::aws_default_allocator(), text.size());
  const aws_byte_cursor raw = cursor_of(text);
  (keeps_slashes ? ::aws_byte_buf_append_encoding_uri_path : ::aws_byte_buf_append_encoding_uri_param)(&buffer, &raw);
  std::string result = text_at(::aws_byte_cursor_from_buf(&buffer));
  ::aws_byte_buf_clean_up(&buffer);
  return result;
}

struct Client::Library {
  Library() {
    static std::once_flag once;
    std::call_once(once, ::aws_s3_library_init, memory);
  }

  aws_allocator* memory = ::aws_default_allocator();
  Held<aws_event_loop_group> loops;
  Held<aws_client_bootstrap> bootstrap;
  Held<aws_credentials_provider> credentials;
  Held<aws_s3_client> client;
};

Client::Client() : library_(std::make_unique<Library>()) {
  aws_allocator* const memory = library_->memory;
  const auto threads = static_cast<std::uint16_t>(std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U));
  library_->loops = held(::aws_event_loop_group_new_default(memory, threads, nullptr), ::aws_event_loop_group_release);
  const aws_host_resolver_default_options names{.max_entries = 8, .el_group = library_->loops.get()};
  const auto resolver = held(::aws_host_resolver_new_default(memory, &names), ::aws_host_resolver_release);
  const aws_client_bootstrap_options start{.event_loop_group = library_->loops.get(), .host_resolver = resolver.get()};
  library_->bootstrap = held(::aws_client_bootstrap_new(memory, &start), ::aws_client_bootstrap_release);
  find_credentials();

  // The waits grow from 0.1 s to 5 s, with jitter, and add up to about ten seconds.
  const aws_exponential_backoff_retry_options waits{
      .el_group = library_->loops.get(), .max_retries = 9, .backoff_scale_factor_ms = 50, .max_backoff_secs = 5};
  const auto retries = held(::aws_retry_strategy_new_exponential_backoff(memory, &waits), ::aws_retry_strategy_release);
  aws_signing_config_aws signing{};
  ::aws_s3_init_default_signing_config(&signing, cursor_of(settings_.region), library_->credentials.get());
  const bool uses_tls = !settings_.endpoint.starts_with("http://");
  aws_s3_client_config config{};
  config.max_active_connections_override = 32;
  config.region = cursor_of(settings_.region);
  config.client_bootstrap = library_->bootstrap.get();
  config.tls_mode = uses_tls ? AWS_MR_TLS_ENABLED : AWS_MR_TLS_DISABLED;
  config.signing_config = &signing;
  // Without a target the library would ask what kind of machine this is.
  config.throughput_target_gbps = 25;
  config.retry_strategy = retries.get();

  aws_tls_connection_options trust{};
  const Held<aws_tls_connection_options> trust_guard(&trust, ::aws_tls_connection_options_clean_up);
  if (uses_tls && !settings_.ca_bundle.empty()) {
    aws_tls_ctx_options options{};
    ::aws_tls_ctx_options_init_default_client(&options, memory);
    const Held<aws_tls_ctx_options> options_guard(&options, ::aws_tls_ctx_options_clean_up);
    if (::aws_tls_ctx_options_override_default_trust_store_from_path(&options, nullptr, settings_.ca_bundle.c_str()) !=
        0)
      throw InputError(settings_.ca_bundle, "cannot be read as the certificates of AWS_CA_BUNDLE");
    ::aws_tls_connection_options_init_from_ctx(
        &trust, held(::aws_tls_client_ctx_new(memory, &options), ::aws_tls_ctx_release).get());
    config.tls_connection_options = &trust;
  }
  library_->client = held(::aws_s3_client_new(memory, &config), ::aws_s3_client_release);
}

Client::~Client() = default;

void Client::find_credentials() {
  aws_credentials_provider_chain_default_options chain{};
  chain.bootstrap = library_->bootstrap.get();
  library_->credentials =
      held(::aws_credentials_provider_new_chain_default(library_->memory, &chain), ::aws_credentials_provider_release);
  using Found = std::promise<Held<const aws_credentials>>;
  // The callback owns the promise, since it may still be inside it when this thread goes on.
  auto promise = std::make_unique<Found>();
  auto answer = promise->get_future();
  const auto take = [](aws_credentials* credentials, int /*error*/, void* owned) {
    if (credentials != nullptr) ::aws_credentials_acquire(credentials);
    std::unique_ptr<Found>(static_cast<Found*>(owned))->set_value({credentials, ::aws_credentials_release});
  };
  const bool is_asked =
      ::aws_credentials_provider_get_credentials(library_->credentials.get(), take, promise.release()) == 0;
  const Held<const aws_credentials> found = is_asked ? answer.get() : nullptr;
  has_credentials_ = found != nullptr;
  if (!found) {
    library_->credentials =
        held(::aws_credentials_provider_new_anonymous(library_->memory, nullptr), ::aws_credentials_provider_release);
  } else if (::aws_credentials_get_expiration_timepoint_seconds(found.get()) == UINT64_MAX) {
    lasting_credentials_ = {{"AWS_ACCESS_KEY_ID", text_at(::aws_credentials_get_access_key_id(found.get()))},
                            {"AWS_SECRET_ACCESS_KEY", text_at(::aws_credentials_get_secret_access_key(found.get()))},
                            {"AWS_SESSION_TOKEN", text_at(::aws_credentials_get_session_token(found.get()))}};
  }
}

Response Client::send(const Request& request) {
  std::unique_lock lock(mutex_);
  const std::string region = regions_of_buckets_.try_emplace(request.bucket, settings_.region).first->second;
  lock.unlock();
  Response response = send_to_region(request, region);
  const auto named = response.headers.find("x-amz-bucket-region");
  if (response.problem.empty() || named == response.headers.end() || named->second == region) return response;
  // The name goes into that of a host.
  if (named->second.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) return response;
  lock.lock();
  regions_of_buckets_[request.bucket] = named->second;
  lock.unlock();
  return send_to_region(request, named->second);
}

Response Client::send_to_region(const Request& request, const std::string& region) {
  aws_allocator* const memory = library_->memory;
  const std::string url = url_for(request, settings_.endpoint, region);
  const aws_byte_cursor url_text = cursor_of(url);
  aws_uri uri{};
  if (::aws_uri_init_parse(&uri, memory, &url_text) != 0) throw InputError("the endpoint for S3 is not a URL");
  const Held<aws_uri> uri_guard(&uri, ::aws_uri_clean_up);

  const auto message = held(::aws_http_message_new_request(memory), ::aws_http_message_release);
  ::aws_http_message_set_request_method(message.get(), cursor_of(request.method));
  ::aws_http_message_set_request_path(message.get(), *::aws_uri_path_and_query(&uri));
  Headers headers = request.headers;
  headers["host"] = text_at(*::aws_uri_authority(&uri));
  if (*request.method == 'P') headers["content-length"] = std::to_string(request.body.size());  // PUT and POST.
  for (const auto& [name, value] : headers)
    ::aws_http_message_add_header(message.get(), {cursor_of(name), cursor_of(value)});
  const aws_byte_cursor body = ::aws_byte_cursor_from_array(request.body.data(), request.body.size());
  const auto stream = held(::aws_input_stream_new_from_cursor(memory, &body), ::aws_input_stream_release);
  if (!request.body.empty()) ::aws_http_message_set_body_stream(message.get(), stream.get());

  aws_signing_config_aws signing{};
  ::aws_s3_init_default_signing_config(&signing, cursor_of(region), library_->credentials.get());
  Exchange exchange{request.destination};
  aws_s3_meta_request_options options{};
  options.type = AWS_S3_META_REQUEST_TYPE_DEFAULT;
  options.operation_name = cursor_of(request.operation);
  options.signing_config = &signing;
  options.message = message.get();
  options.user_data = &exchange;
  options.headers_callback = on_headers;
  options.body_callback = on_body;
  options.finish_callback = on_finish;
  // The promise is moved out, since `exchange` may be gone before set_value() has returned.
  options.shutdown_callback = [](void* data) {
    std::promise(std::move(static_cast<Exchange*>(data)->ended)).set_value();
  };
  options.endpoint = &uri;
  const std::future<void> ended = exchange.ended.get_future();
  held(::aws_s3_client_make_meta_request(library_->client.get(), &options), ::aws_s3_meta_request_release).reset();
  ended.wait();
  return std::move(exchange.response);
}

}  // namespace bsp::io::s3
