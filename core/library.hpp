// Loading shared libraries at first use, and finding the files that are installed beside ours.
#pragma once

#include <filesystem>
#include <string>

namespace bsp::core {

/// A shared library that stays loaded for the rest of the process.
class Library {
 public:
  /// Throws std::runtime_error with the loader's words.
  explicit Library(const std::string& path);

  /// Throws std::runtime_error if the library has no such symbol.
  template <class T>
  [[nodiscard]] T* symbol(const char* name) const {
    return reinterpret_cast<T*>(address_of(name));
  }

 private:
  [[nodiscard]] void* address_of(const char* name) const;

  void* handle_;
};

/// Returns the folder that holds bsp's own shared libraries, in a build tree or in an installation.
std::filesystem::path library_directory();

}  // namespace bsp::core
