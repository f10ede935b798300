#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include <bsp/error.hpp>
#include <bsp/text.hpp>

namespace bsp {

/// A job's configuration: keys with text values, from bsp-default.xml, bsp-site.xml, `--conf` files, `-D` and flags.
///
/// `${key}` and `${env.NAME}` in a value are replaced when the value is read. An empty value counts as none. Only one
/// thread at a time may use a Config, even to read it, because it records which keys have been read.
class Config {
 public:
  /// A key's value, and where it came from.
  struct Entry {
    /// The text, before references are replaced.
    std::string value;
    /// The file or the flag that set the value.
    std::string origin;
    /// If it is true, later layers cannot change the value.
    bool is_final = false;
    /// If it is true, `${` has no special meaning in the value.
    bool is_literal = false;

    /// Lists the members for the codec.
    auto fields() { return std::tie(value, origin, is_final, is_literal); }
  };
  /// Entries by their keys.
  using Entries = std::map<std::string, Entry, std::less<>>;

  /// Makes a configuration with no keys.
  Config() = default;
  /// Makes a configuration that holds `entries`.
  explicit Config(Entries entries) : entries_(std::move(entries)) {}

  /// Returns the key's value, or nothing if it has none. Throws InputError, which names the key and its origin, if the
  /// value is not a T.
  template <Textual T = std::string>
  [[nodiscard]] std::optional<T> find(std::string_view key) const {
    const std::string text = expand(key);
    if (text.empty()) return std::nullopt;
    T value{};
    if (!TextCodec<T>::parse(text, value)) reject(key, is_not(text, TextCodec<T>::expected()));
    return value;
  }

  /// Returns the key's value. Throws InputError if it has none, or if the value is not a T.
  template <Textual T = std::string>
  [[nodiscard]] T get(std::string_view key) const {
    if (auto value = find<T>(key)) return *std::move(value);
    reject(key, "it needs a value");
  }

  /// Returns the key's value, or `fallback` if it has none. Throws InputError if the value is not a T.
  template <Textual T = std::string>
  [[nodiscard]] T get(std::string_view key, std::type_identity_t<T> fallback) const {
    return find<T>(key).value_or(std::move(fallback));
  }

  /// Returns a count of bytes that is written like 512M, or nothing if the key has no value. Throws InputError if the
  /// value is not a size.
  [[nodiscard]] std::optional<std::uint64_t> find_size(std::string_view key) const;

  /// Returns the items of a value that has commas between them. The list is empty if the key has no value.
  [[nodiscard]] std::vector<std::string> list(std::string_view key) const;

  /// Replaces the key's entry. Returns false, and changes nothing, if the present value is final and differs.
  bool set(const std::string& key, Entry entry);
  /// Sets a key to a literal value. If App::prepare() calls it, the peers see the value too. Throws InputError if the
  /// key is final.
  void set(const std::string& key, const std::string& value);

  /// Throws an InputError that gives `cause`, the key, and where its value came from.
  [[noreturn]] void reject(std::string_view key, const std::string& cause) const;

  /// Returns all entries, with their references not yet replaced.
  [[nodiscard]] const Entries& entries() const { return entries_; }
  /// Internal. Returns every key that has been asked for, whether or not it had a value.
  [[nodiscard]] const std::set<std::string, std::less<>>& keys_read() const { return keys_read_; }

 private:
  std::string expand(std::string_view key, int depth = 0) const;
  std::string variable(std::string_view key, std::string_view name, int depth) const;

  Entries entries_;
  mutable std::set<std::string, std::less<>> keys_read_;
};

/// A count of bytes for an option or a key, written like 4096, 512M or 1.5G. The units are powers of 1024.
struct ByteSize {
  /// The count itself.
  std::uint64_t bytes = 0;
};

/// \cond
template <>
struct TextCodec<ByteSize> {
  static void format(std::string& out, ByteSize size);
  static bool parse(std::string_view text, ByteSize& size);
  static std::string expected() { return "a size such as 512M or 8G"; }
};
/// \endcond

}  // namespace bsp
