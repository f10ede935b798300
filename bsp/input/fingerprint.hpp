// Telling whether an input, a file or a directory, is the one that was seen before. All throw InputError.
#pragma once

#include <cstdint>
#include <filesystem>

#include <bsp/io/window.hpp>

namespace bsp::input {

/// Of the sizes and of three small samples of each file: cheap enough for every peer to take at start-up.
std::uint64_t stamp(const std::filesystem::path& path);

/// Of all the bytes. A file above 1 GiB counts by its stamp and its time of modification, unless each run makes it
/// anew.
std::uint64_t fingerprint(const std::filesystem::path& path, bool made_anew, int threads);

/// Of the shape, the type and the entries of the matrix in `window`, wherever and however they lie in the file.
std::uint64_t fingerprint(const std::filesystem::path& path, const io::Window& window, int threads);

}  // namespace bsp::input
