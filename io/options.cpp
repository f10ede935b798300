#include <bsp/io/options.hpp>

#include "io/store/location.hpp"

namespace bsp::io {

const TextLayout& ReadOptions::layout_of(const std::filesystem::path& file) const {
  if (text_by_path.empty()) return text;
  for (const std::filesystem::path& path : {file, absolute_path(file).parent_path()}) {
    const auto found = text_by_path.find(canonical_path(without_secrets(path.native())));
    if (found != text_by_path.end()) return found->second;
  }
  return text;
}

}  // namespace bsp::io
