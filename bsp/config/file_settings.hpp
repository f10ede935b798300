// The keys and flags that say how files are read and written, for jobs and for the commands of `bsp` alike.
#pragma once

#include <bsp/config.hpp>
#include <bsp/io/options.hpp>
#include <bsp/options.hpp>

namespace bsp::config {

// Both throw InputError, and leave the threads and the memory to the caller.
io::ReadOptions read_options(const Config& config);
io::WriteOptions write_options(const Config& config);

/// Returns true for a key that describes the layout of text, and so can also be set for one input.
bool is_text_key(std::string_view key);
/// Returns the key that takes the place of such a key for the file or directory with that canonical path.
std::string key_for_one_input(std::string_view key, const std::filesystem::path& path);

/// Flags that only set their keys.
class KeyFlags {
 public:
  KeyFlags() = default;
  KeyFlags(const KeyFlags&) = delete;
  KeyFlags& operator=(const KeyFlags&) = delete;

  Option add(const char* name, const char* value_name, const char* key, const char* help);
  Option add_switch(const char* name, const char* key, const char* help);

  /// --memory and --scratch-dir.
  void add_resources();
  void add_reading();
  void add_writing();

  Options options;

 private:
  std::optional<std::string> unused_text_;
  bool unused_switch_ = false;
};

}  // namespace bsp::config
