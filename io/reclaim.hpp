// Names for temporary files and folders, by which those of a killed process can be told from those of a live one.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "io/file.hpp"

namespace bsp::io {

std::uint64_t random_number();

/// `prefix`, then a mark of this host, then `number`. Locks may not reach across hosts, so each reclaims only its own.
std::string reclaimable_name(std::string_view prefix, std::uint64_t number = random_number());

/// Keeps `reclaim` away while the descriptor is open. Returns false if the file or folder has been reclaimed already.
bool hold(int fd);

/// Is called just before a leftover is removed, which it can prevent by returning false.
using LastLook = std::function<bool(const std::filesystem::path&)>;

/// Removes `path` with all that it holds, if it is this user's and no process holds it.
void reclaim(const std::filesystem::path& path, const LastLook& last_look = nullptr);

/// The same for each entry of `directory` that this host named with `prefix`.
void reclaim_all(const std::filesystem::path& directory, std::string_view prefix, const LastLook& last_look = nullptr);

/// Makes the folder with `mode` if it is missing, and holds it. Throws InputError, also if it is another user's.
Descriptor hold_directory(const std::filesystem::path& path, mode_t mode);

}  // namespace bsp::io
