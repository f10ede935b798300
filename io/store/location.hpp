// Taking apart the paths that users give.
#pragma once

#include <filesystem>
#include <string>

#include <bsp/io/location.hpp>

namespace bsp::io {

/// The two halves of FILE:NAME.
struct Location {
  std::filesystem::path path;
  /// It is empty if no array was named.
  std::string array{};
};

/// Returns the name of an array without the slash that may stand for the root of its file.
inline std::string_view without_root(std::string_view array) { return array.substr(array.starts_with('/') ? 1 : 0); }

/// Splits at a colon that follows the extension of a format with named arrays. No file is looked at.
Location split_after_extension(const std::filesystem::path& path);

/// Splits a local path at the first colon before which a file exists. A path that exists as it stands is not split.
Location split_local(const std::filesystem::path& path);

/// Like std::filesystem::absolute, but a URL stays as it is.
std::filesystem::path absolute_path(const std::filesystem::path& path);

/// Returns the one spelling that all paths to a file share. A path that leads nowhere stays as it is.
std::filesystem::path canonical_path(const std::filesystem::path& path);

}  // namespace bsp::io
