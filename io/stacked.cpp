#include "io/stacked.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/text/number.hpp"
#include "io/workers.hpp"

namespace bsp::io {

namespace {

std::string listed(const std::vector<std::string_view>& names) {
  return excerpt(fmt::to_string(fmt::join(names, ",")));
}

std::string array_in(const MatrixSource& source) {
  for (const auto& [fact, value] : source.facts()) {
    if (fact == "name") return "the array " + excerpt(value);
  }
  return "a matrix with no name";
}

/// Binary parts are alike, so only the first gives its notes. Those in a store are opened at once, since each takes a
/// few requests.
std::vector<std::unique_ptr<MatrixSource>> open_all(const std::vector<SharedFile>& parts, const ReadOptions& options,
                                                    const std::string& array) {
  std::vector<std::unique_ptr<MatrixSource>> sources(parts.size());
  sources.front() = open_matrix(parts.front(), options, array);
  const bool is_binary = sources.front()->chunks() != nullptr;
  ReadOptions for_the_rest = options;
  if (is_binary) for_the_rest.note = nullptr;
  run_tasks(is_binary && parts.front()->is_remote() ? requests_at_once : 1, parts.size() - 1,
            [&](std::size_t task) { sources[task + 1] = open_matrix(parts[task + 1], for_the_rest, array); });
  return sources;
}

class Stacked final : public ChunkedSource {
 public:
  Stacked(const std::vector<SharedFile>& parts, const ReadOptions& options, const std::string& array)
      : sources_(open_all(parts, options, array)) {
    std::filesystem::path first_named;
    std::filesystem::path first_filled;
    for (std::size_t number = 0; number < parts.size(); ++number) {
      const std::filesystem::path& path = parts[number]->path;
      const Shape shape = sources_[number]->shape();
      const std::vector<std::string_view> names = sources_[number]->column_names();
      if (names_.empty()) std::tie(names_, first_named) = std::tie(names, path);
      if (!names.empty() && names != names_) {
        throw InputError(path, fmt::format("has the columns {}, and {} has {}; the parts' headers must agree",
                                           listed(names), first_named.string(), listed(names_)));
      }
      if (sources_.front()->chunks() != nullptr || sources_[number]->chunks() != nullptr)
        require_same_array(parts, number);
      tops_.push_back(shape_.rows);
      if (shape == Shape{}) continue;  // A column of lists has no width until it has a row.
      if (first_filled.empty()) std::tie(first_filled, shape_.cols) = std::tie(path, shape.cols);
      if (shape.cols != shape_.cols) {
        throw InputError(path,
                         fmt::format("has {} columns, and {} has {}", shape.cols, first_filled.string(), shape_.cols));
      }
      shape_.rows += shape.rows;
      dense_bytes(shape_, path);
    }
    const auto is_alike = [&](const auto& source) {
      return source->element_type() == sources_.front()->element_type();
    };
    const bool have_one_type = std::ranges::all_of(sources_, is_alike);
    type_ = have_one_type ? sources_.front()->element_type() : ElementType::f64;
    if (have_one_type && std::ranges::all_of(sources_, [](const auto& source) { return source->chunks() != nullptr; }))
      join_grids();
  }

  [[nodiscard]] Shape shape() const override { return shape_; }
  [[nodiscard]] ElementType element_type() const override { return type_; }
  [[nodiscard]] std::vector<std::string_view> column_names() const override { return names_; }
  [[nodiscard]] bool leaves_out_columns() const override { return sources_.front()->leaves_out_columns(); }
  [[nodiscard]] bool is_remote() const override { return sources_.front()->is_remote(); }
  [[nodiscard]] const ChunkGrid* chunks() const override { return grid_ ? &*grid_ : nullptr; }

  [[nodiscard]] Facts facts() const override {
    return {sources_.front()->facts().front(), {"parts", fmt::to_string(sources_.size())}};
  }

  void decode_into(const MatrixRef& to, const ReadOptions& options) const override {
    if (grid_ && to.type == type_) return ChunkedSource::decode_into(to, options);
    for (std::size_t number = 0; number < sources_.size(); ++number) {
      const auto [rows, cols] = sources_[number]->shape();
      sources_[number]->decode_into(to.part(tops_[number], 0, rows, cols), options);
    }
  }

  void decode_chunk(Block chunk, const MatrixRef& to, const ReadOptions& options) const override {
    const auto number = static_cast<std::size_t>(std::ranges::upper_bound(tops_, chunk.rows.begin) - tops_.begin()) - 1;
    const Range rows{chunk.rows.begin - tops_[number], chunk.rows.end - tops_[number]};
    const std::vector<std::size_t>& cuts = sources_[number]->chunks()->col_cuts;
    for (std::size_t cut = 1; cut < cuts.size(); ++cut) {
      const Range cols{cuts[cut - 1], cuts[cut]};
      sources_[number]->decode_chunk({rows, cols}, to.part(0, cols.begin, to.rows, cols.size()), options);
    }
  }

 private:
  void require_same_array(const std::vector<SharedFile>& parts, std::size_t number) const {
    const std::string first = array_in(*sources_.front());
    if (const std::string array = array_in(*sources_[number]); array != first) {
      throw InputError(parts[number]->path, fmt::format("holds {}, and {} holds {}; the parts must agree", array,
                                                        parts.front()->path.string(), first));
    }
  }

  /// The parts may cut their columns differently, so a chunk of the whole has whole rows.
  void join_grids() {
    ChunkGrid& grid = grid_.emplace(ChunkGrid{{0}, {0, shape_.cols}});
    for (std::size_t number = 0; number < sources_.size(); ++number) {
      for (const std::size_t cut : std::span(sources_[number]->chunks()->row_cuts).subspan(1))
        grid.row_cuts.push_back(tops_[number] + cut);
    }
  }

  std::vector<std::unique_ptr<MatrixSource>> sources_;
  /// The first row of each part.
  std::vector<std::size_t> tops_;
  std::vector<std::string_view> names_;
  Shape shape_;
  ElementType type_ = ElementType::f64;
  std::optional<ChunkGrid> grid_;
};

}  // namespace

std::unique_ptr<MatrixSource> stacked(const std::vector<SharedFile>& parts, const ReadOptions& options,
                                      const std::string& array) {
  return std::make_unique<Stacked>(parts, options, array);
}

}  // namespace bsp::io
