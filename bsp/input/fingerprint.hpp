// Telling whether an input, a file or a directory, is the one that was seen before. All throw InputError.
#pragma once

#include <cstdint>
#include <filesystem>

#include <bsp/io/window.hpp>

#include "bsp/wire/protocol.hpp"
#include "io/file_set.hpp"

namespace bsp::input {

/// It is cheap enough for every peer to take at start-up.
wire::Stamp stamp(const std::filesystem::path& path);

/// Of all the bytes. A file above 1 GiB counts by samples and by its time of modification, unless each run makes it
/// anew.
std::uint64_t fingerprint(const std::filesystem::path& path, bool made_anew, int threads);

/// Of the versions of the listed objects at `path` or below it, and of the name of the array.
std::uint64_t fingerprint(const std::filesystem::path& path, const io::Listing& listing);

/// Of the shape, the type and the entries of the matrix in `window`, wherever and however they lie in the file.
std::uint64_t fingerprint(const std::filesystem::path& path, const io::Window& window, int threads);

}  // namespace bsp::input
