#include <bsp/io/options.hpp>

namespace bsp::io {

const TextLayout& ReadOptions::layout_of(const std::filesystem::path& file) const {
  if (text_by_path.empty()) return text;
  for (const std::filesystem::path& path : {file, std::filesystem::absolute(file).parent_path()}) {
    std::error_code ignored;
    const auto found = text_by_path.find(std::filesystem::canonical(path, ignored));
    if (found != text_by_path.end()) return found->second;
  }
  return text;
}

}  // namespace bsp::io
