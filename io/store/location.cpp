#include "io/store/location.hpp"

#include <strings.h>

#include <algorithm>

#include <bsp/io/stored_graph.hpp>

#include "io/format.hpp"

namespace bsp::io {
namespace {

/// Returns where the host starts in what follows a scheme, which is after any `user:password@`. Amazon's secret keys
/// may hold slashes, and Hadoop's users write them there as they are.
std::size_t start_of_host(const std::string& rest) {
  const std::string authority = rest.substr(0, rest.find('/'));
  if (const std::size_t sign = authority.rfind('@'); sign != std::string::npos) return sign + 1;
  const std::size_t colon = authority.find(':', authority.find(']') + 1);
  const bool has_password =
      colon != std::string::npos && authority.find_first_not_of("0123456789", colon + 1) != std::string::npos;
  return has_password ? rest.find('@') + 1 : 0;
}

}  // namespace

bool is_url(const std::filesystem::path& path) {
  const std::string& text = path.native();
  const std::size_t end = text.find("://");
  const auto is_of_a_scheme = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  return end != std::string::npos && end > 1 && std::ranges::all_of(text.substr(0, end), is_of_a_scheme);
}

bool is_same_file(const std::filesystem::path& left, const std::filesystem::path& right) {
  if (is_url(left) || is_url(right))
    return canonical_path(split_after_extension(left).path) == canonical_path(split_after_extension(right).path);
  std::error_code is_missing;
  return std::filesystem::equivalent(split_local(left).path, split_local(right).path, is_missing);
}

Location split_after_extension(const std::filesystem::path& path) {
  const std::string& text = path.native();
  const std::size_t start = is_url(path) ? text.find('/', text.find("://") + 3) : 0;
  for (std::size_t colon = text.find(':', start); colon != std::string::npos; colon = text.find(':', colon + 1)) {
    const Format* format = format_by_extension(text.substr(0, colon));
    const bool names_graph = text.substr(colon + 1) == stored_graph_name && is_url(path);
    if (format != nullptr && (format->names_arrays || names_graph))
      return {text.substr(0, colon), text.substr(colon + 1)};
  }
  return {path};
}

Location split_local(const std::filesystem::path& path) {
  std::error_code error;
  const std::string& text = path.native();
  if (text.find(':') == std::string::npos || std::filesystem::exists(path, error)) return {path};
  for (std::size_t colon = text.find(':', 1); colon != std::string::npos; colon = text.find(':', colon + 1)) {
    if (std::filesystem::exists(text.substr(0, colon), error)) return {text.substr(0, colon), text.substr(colon + 1)};
  }
  return {path};
}

std::filesystem::path absolute_path(const std::filesystem::path& path) {
  return is_url(path) ? path : std::filesystem::absolute(path);
}

std::filesystem::path canonical_path(const std::filesystem::path& path) {
  const std::string& text = path.native();
  if (is_url(path)) return text.substr(0, std::max(text.find_last_not_of('/') + 1, text.find("://") + 3));
  std::error_code error;
  const std::filesystem::path found = std::filesystem::canonical(path, error);
  return error ? path : found;
}

std::string without_secrets(std::string_view text) {
  constexpr std::string_view mark = "://";
  std::string shown(text);
  for (std::size_t at = shown.find(mark); at != std::string::npos; at = shown.find(mark, at)) {
    const auto follows = [&](std::string_view scheme) {
      return at >= scheme.size() && ::strncasecmp(&shown[at - scheme.size()], scheme.data(), scheme.size()) == 0;
    };
    // In the key of an object, a question mark is a letter like any other.
    const bool has_query = follows("http") || follows("https");
    at += mark.size();
    std::size_t end = std::min(shown.find_first_of(" \t\n\"'\\", at), shown.size());
    if (end > at && (shown[end - 1] == ':' || shown[end - 1] == ',')) --end;  // The sentence goes on.
    const std::string rest = shown.substr(at, std::min(has_query ? shown.find('?', at) : end, end) - at);
    shown.replace(at, end - at, rest.substr(start_of_host(rest)));
  }
  return shown;
}

}  // namespace bsp::io
