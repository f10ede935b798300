/// \file
/// Paths that may be URLs, such as `s3://bucket/key`, or that name one array of a file, as in `model.h5:weights`.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace bsp::io {

/// Returns true if `path` starts with a scheme and `://`. std::filesystem must not be asked about such a path.
bool is_url(const std::filesystem::path& path);

/// Returns true if both paths lead to one file, directory or object, even if they name different arrays in it.
bool is_same_file(const std::filesystem::path& left, const std::filesystem::path& right);

/// Returns `text` without the passwords of the URLs in it, or the queries of web addresses, which may be credentials.
std::string without_secrets(std::string_view text);

}  // namespace bsp::io
