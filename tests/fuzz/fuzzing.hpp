#pragma once

#include <sanitizer/asan_interface.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "io/mapped_file.hpp"

namespace fuzzing {

/// The fuzzer's bytes as a mapped file. The rest of its last page is poisoned, so that ASan sees a read past the end.
class Input {
 public:
  Input(const std::uint8_t* data, std::size_t size, const std::filesystem::path& name) {
    const auto memory = bsp::io::File::memory(0);
    memory.write_at(0, std::as_bytes(std::span(data, size)));
    file = std::make_shared<bsp::io::MappedFile>(memory, name);
    slack_ = {file->bytes().data() + size, (page_bytes - size % page_bytes) % page_bytes};
    ASAN_POISON_MEMORY_REGION(slack_.data(), slack_.size());
  }
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() { ASAN_UNPOISON_MEMORY_REGION(slack_.data(), slack_.size()); }

  std::shared_ptr<const bsp::io::MappedFile> file;

 private:
  static constexpr std::size_t page_bytes = 4096;

  std::span<const std::byte> slack_;
};

/// The first folder on the command line, where a target puts the inputs to start from. Empty when a case is replayed.
inline std::filesystem::path corpus_folder(int argc, char** argv) {
  for (const char* word : std::span(argv, argc).subspan(1)) {
    if (std::filesystem::is_directory(word)) return word;
  }
  return {};
}

}  // namespace fuzzing
