#include <fmt/format.h>

#include <map>

#include <bsp/io/lines.hpp>

#include "io/text/number.hpp"
#include "io/text/sparse_text.hpp"

namespace bsp::io {
namespace {

/// The comments of the form `# key: value` at the top of the file.
using Keywords = std::map<std::string_view, std::string_view>;

Keywords keywords_of(std::string_view text) {
  Keywords keywords;
  for (LineCursor lines(text); const auto line = lines.next();) {
    if (!line->starts_with("# ")) break;
    if (const std::size_t colon = line->find(": "); colon != std::string_view::npos && colon >= 2)
      keywords.emplace(line->substr(2, colon - 2), trim(line->substr(colon + 1)));
  }
  return keywords;
}

class OctaveSource final : public MatrixSource {
 public:
  OctaveSource(SharedFile file, const Keywords& keywords)
      : file_(std::move(file)),
        is_diagonal_(keywords.at("type") == "diagonal matrix"),
        shape_{count(keywords, "rows"), count(keywords, "columns")},
        entries_(is_diagonal_ ? std::min(shape_.rows, shape_.cols) : count(keywords, "nnz")) {
    dense_bytes(shape_, file_->path);
  }

  [[nodiscard]] Shape shape() const override { return shape_; }
  [[nodiscard]] Facts facts() const override {
    return {{"format", is_diagonal_ ? "Octave text, diagonal" : "Octave text, sparse"}};
  }

  void decode(std::span<double> values, const ReadOptions& /*options*/) const override {
    std::size_t found = 0;
    for (LineCursor lines(file_->text()); auto line = lines.next();) {
      if (trim(*line).empty() || line->starts_with('#')) continue;
      std::size_t row = ++found;
      std::size_t col = found;
      const auto take_index = [&](std::size_t& index) {
        std::string_view word = take_word(*line);
        return take_number(word, index) && word.empty();
      };
      double value = 0;
      if ((!is_diagonal_ && !(take_index(row) && take_index(col))) || !parse_number(trim(*line), value) ||
          row - 1 >= shape_.rows || col - 1 >= shape_.cols) {
        throw InputError(file_->path, fmt::format("line {} is not an entry of a matrix of {} x {}", lines.line_number(),
                                                  shape_.rows, shape_.cols));
      }
      values[(row - 1) * shape_.cols + col - 1] = value;
    }
    if (found != entries_)
      throw InputError(file_->path, fmt::format("has {} entries, and its header promises {}", found, entries_));
  }

 private:
  [[nodiscard]] std::size_t count(const Keywords& keywords, std::string_view key) const {
    std::string_view text = keywords.contains(key) ? keywords.at(key) : "";
    std::size_t value = 0;
    if (!take_number(text, value) || !text.empty())
      throw InputError(file_->path, fmt::format("is Octave's text, but has no number after \"# {}:\"", key));
    return value;
  }

  SharedFile file_;
  bool is_diagonal_;
  Shape shape_;
  std::size_t entries_;
};

}  // namespace

std::unique_ptr<MatrixSource> open_octave(const SharedFile& file) {
  const std::string_view text = file->text();
  const Keywords keywords = keywords_of(text);
  if (!keywords.contains("name") || !keywords.contains("type")) return nullptr;
  const std::string_view name = keywords.at("name");
  const std::string_view type = keywords.at("type");
  const bool is_full =
      type.ends_with("scalar") || type == "matrix" || type == "float matrix" || type == "global matrix";
  if (!text.starts_with("# Created by Octave") && !keywords.contains("rows") && !keywords.contains("ndims"))
    return nullptr;
  constexpr std::string_view next_name = "\n# name: ";
  if (const std::size_t second = text.find(next_name, static_cast<std::size_t>(name.data() - text.data()));
      second != std::string_view::npos) {
    throw InputError(
        file->path,
        fmt::format("is Octave's text for several variables, such as {} and {}; save one to each file", excerpt(name),
                    excerpt(LineCursor(text.substr(second + next_name.size())).next().value_or(""))));
  }
  if (type == "sparse matrix" || type == "diagonal matrix") return std::make_unique<OctaveSource>(file, keywords);
  if (is_full && !keywords.contains("ndims")) return nullptr;
  throw InputError(file->path,
                   fmt::format("is Octave's text for a {}{}; only real matrices of two dimensions are read",
                               printable(std::string(type)), keywords.contains("ndims") ? " with ndims" : ""));
}

}  // namespace bsp::io
