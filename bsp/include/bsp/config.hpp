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

/// A job's properties, from every layer: bsp-default.xml, bsp-site.xml, --conf files, -D and flags.
/// A value's `${key}` and `${env.NAME}` are replaced when it is read. An empty value counts as none.
/// One thread at a time may use it, since it notes which keys are read.
class Config {
 public:
  struct Entry {
    std::string value;
    /// The file or flag that set it.
    std::string origin;
    /// Later layers cannot change it.
    bool is_final = false;
    /// `${` has no meaning in it.
    bool is_literal = false;

    auto fields() { return std::tie(value, origin, is_final, is_literal); }
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  Config() = default;
  explicit Config(Entries entries) : entries_(std::move(entries)) {}

  /// The key's value, if it has one. Throws InputError, naming the key and its origin, if that is not a T.
  template <Textual T = std::string>
  [[nodiscard]] std::optional<T> find(std::string_view key) const {
    const std::string text = expand(key);
    if (text.empty()) return std::nullopt;
    T value{};
    if (!TextCodec<T>::parse(text, value)) reject(key, detail::is_not(text, TextCodec<T>::expected()));
    return value;
  }

  /// Throws InputError if the key has no value.
  template <Textual T = std::string>
  [[nodiscard]] T get(std::string_view key) const {
    if (auto value = find<T>(key)) return *std::move(value);
    reject(key, "it needs a value");
  }

  template <Textual T = std::string>
  [[nodiscard]] T get(std::string_view key, std::type_identity_t<T> fallback) const {
    return find<T>(key).value_or(std::move(fallback));
  }

  /// A count of bytes, written like 512M.
  [[nodiscard]] std::optional<std::uint64_t> find_size(std::string_view key) const;

  /// The value cut at its commas.
  [[nodiscard]] std::vector<std::string> list(std::string_view key) const;

  /// Lays `entry` over the key's value. Returns false, and changes nothing, if that value is final and differs.
  bool set(const std::string& key, Entry entry);
  /// Sets a literal value on the app's behalf; in `prepare`, for the peers too. Throws InputError if the key is final.
  void set(const std::string& key, const std::string& value);

  /// Throws InputError that names the key and where its value came from.
  [[noreturn]] void reject(std::string_view key, const std::string& cause) const;

  [[nodiscard]] const Entries& entries() const { return entries_; }
  /// Internal. Every key that was asked for, whether or not it had a value.
  [[nodiscard]] const std::set<std::string, std::less<>>& keys_read() const { return keys_read_; }

 private:
  std::string expand(std::string_view key, int depth = 0) const;
  std::string variable(std::string_view key, std::string_view name, int depth) const;

  Entries entries_;
  mutable std::set<std::string, std::less<>> keys_read_;
};

/// A count of bytes, written like 4096, 512M or 1.5G. The units are powers of 1024.
struct ByteSize {
  std::uint64_t bytes = 0;
};

template <>
struct TextCodec<ByteSize> {
  static void format(std::string& out, ByteSize size);
  static bool parse(std::string_view text, ByteSize& size);
  static std::string expected() { return "a size such as 512M or 8G"; }
};

}  // namespace bsp
