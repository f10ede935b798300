// Building a Config from its files and -D settings.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <bsp/config.hpp>

namespace bsp::config {

/// Reads bsp-default.xml, hama-site.xml and bsp-site.xml, then `files`, then `definitions` of the form key=value.
/// The site files come from $BSP_CONF_DIR if that is set. Throws InputError.
Config load(const std::vector<std::string>& files, const std::vector<std::string>& definitions);

/// Lays `entry` over the key, or warns that the key is final and returns false.
bool lay_over(Config& config, const std::string& key, const Config::Entry& entry);

/// The keys of bsp-default.xml.
std::vector<std::string> default_keys();

/// Warns of each key in `definitions` that is not among `keys_read`. If the job did not run to its end, more keys
/// might have been read, so only likely misspellings are named.
void warn_of_unread(const std::vector<std::string>& definitions, const std::set<std::string, std::less<>>& keys_read,
                    bool ran_to_end);

/// Tests set BSP_STRICT_KEYS, so that a misspelt key cannot make one test nothing. If it is set, this returns a message
/// about the first key that starts with "bsp.", is neither the framework's nor set by the app, and is not among
/// `keys_read`.
std::optional<std::string> find_unknown_key_if_strict(const Config& config,
                                                      const std::set<std::string, std::less<>>& keys_read);

}  // namespace bsp::config
