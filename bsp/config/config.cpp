#include <pwd.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>

#include <bsp/config.hpp>

namespace bsp {
namespace {

/// The position of the brace that closes the `${` at `start`.
std::size_t closing_brace(std::string_view text, std::size_t start) {
  int open = 0;
  for (std::size_t at = start; at < text.size(); ++at) {
    if (text[at] == '{') ++open;
    if (text[at] == '}' && --open == 0) return at;
  }
  return std::string_view::npos;
}

std::string environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

/// The Java system properties that Hadoop's files commonly use.
std::optional<std::string> java_property(std::string_view name) {
  if (name == "user.home") return environment("HOME");
  if (name == "user.dir") return std::filesystem::current_path();
  if (name != "user.name") return std::nullopt;
  const passwd* user = ::getpwuid(::getuid());
  return user == nullptr ? std::to_string(::getuid()) : user->pw_name;
}

}  // namespace

std::string Config::expand(std::string_view key, int depth) const {
  constexpr int most_depth = 20;
  constexpr std::size_t most_bytes = std::size_t{1} << 20;
  if (!keys_read_.contains(key)) keys_read_.emplace(key);
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) return "";
  if (entry->second.is_literal) return entry->second.value;
  if (depth > most_depth) reject(key, "its ${...} references run in a circle");

  std::string text = entry->second.value;
  for (std::size_t start = 0; (start = text.find("${", start)) != std::string::npos;) {
    const std::size_t end = closing_brace(text, start);
    if (end == std::string::npos) break;
    const std::string value = variable(key, std::string_view(text).substr(start + 2, end - start - 2), depth);
    text.replace(start, end + 1 - start, value);
    start += value.size();
    if (text.size() > most_bytes) reject(key, "it expands past the limit of 1 MiB");
  }
  return text;
}

std::string Config::variable(std::string_view key, std::string_view name, int depth) const {
  if (name.starts_with("env.")) {
    const std::size_t fallback = name.find(":-");
    const std::string variable(name.substr(0, fallback).substr(4));
    std::string value = environment(variable);
    if (fallback != std::string_view::npos) return value.empty() ? std::string(name.substr(fallback + 2)) : value;
    if (std::getenv(variable.c_str()) == nullptr) reject(key, fmt::format("the environment has no {}", variable));
    return value;
  }
  if (entries_.contains(name)) return expand(name, depth + 1);
  if (auto value = java_property(name)) return *std::move(value);
  reject(key, fmt::format("it refers to ${{{}}}, which is not set", name));
}

std::optional<std::uint64_t> Config::find_size(std::string_view key) const {
  const auto size = find<ByteSize>(key);
  return size ? std::optional(size->bytes) : std::nullopt;
}

std::vector<std::string> Config::list(std::string_view key) const {
  const std::string text = expand(key);
  std::vector<std::string> items;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const std::string_view item = detail::trimmed(std::string_view(text).substr(start, end - start));
    if (!item.empty()) items.emplace_back(item);
    start = end + 1;
  }
  return items;
}

bool Config::set(const std::string& key, Entry entry) {
  Entry& held = entries_[key];
  if (held.is_final) return held.value == entry.value;
  held = std::move(entry);
  return true;
}

void Config::set(const std::string& key, const std::string& value) {
  if (!set(key, Entry{.value = value, .origin = "the app", .is_literal = true})) reject(key, "it is final");
}

void Config::reject(std::string_view key, const std::string& cause) const {
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) throw InputError(fmt::format("{}: {}", key, cause));
  const std::string& origin = entry->second.origin;
  if (origin.starts_with("--")) throw InputError(fmt::format("{}: {}", origin, cause));
  throw InputError(fmt::format("{} (from {}): {}", key, origin, cause));
}

void TextCodec<ByteSize>::format(std::string& out, ByteSize size) {
  std::string_view unit = " KMGT";
  for (; unit.size() > 1 && size.bytes != 0 && size.bytes % 1024 == 0; unit.remove_prefix(1)) size.bytes /= 1024;
  out += fmt::format("{}{}", size.bytes, detail::trimmed(unit.substr(0, 1)));
}

bool TextCodec<ByteSize>::parse(std::string_view text, ByteSize& size) {
  std::string rest(detail::trimmed(text));
  for (char& letter : rest) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (rest.ends_with('B')) rest.resize(rest.size() - (rest.ends_with("IB") ? 2 : 1));
  const std::size_t unit = rest.empty() ? std::string::npos : std::string_view("KMGT").find(rest.back());
  if (unit != std::string::npos) rest.pop_back();
  double number = 0;
  if (!TextCodec<double>::parse(rest, number)) return false;
  if (unit != std::string::npos) number = std::ldexp(number, 10 * static_cast<int>(unit + 1));
  if (std::isnan(number) || number < 0 || number >= 0x1p63) return false;
  size.bytes = static_cast<std::uint64_t>(number);
  return true;
}

}  // namespace bsp
