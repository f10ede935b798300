#include "io/stacked.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/text/number.hpp"

namespace bsp::io {

namespace {

std::string listed(const std::vector<std::string_view>& names) {
  return excerpt(fmt::to_string(fmt::join(names, ",")));
}

class Stacked final : public TypedSource {
 public:
  Stacked(const std::vector<SharedFile>& parts, const ReadOptions& options) {
    std::vector<std::string_view> first_names;
    std::filesystem::path first_named;
    for (const SharedFile& part : parts) {
      const Shape shape = sources_.emplace_back(open_matrix(part, options))->shape();
      const std::vector<std::string_view> names = sources_.back()->column_names();
      if (first_names.empty()) std::tie(first_names, first_named) = std::tie(names, part->path);
      if (!names.empty() && names != first_names) {
        throw InputError(part->path, fmt::format("has the columns {}, and {} has {}; the parts' headers must agree",
                                                 listed(names), first_named.string(), listed(first_names)));
      }
      if (sources_.size() > 1 && shape.cols != shape_.cols) {
        throw InputError(part->path, fmt::format("has {} columns, and {} has {}", shape.cols,
                                                 parts.front()->path.string(), shape_.cols));
      }
      shape_ = {shape_.rows + shape.rows, shape.cols};
      dense_bytes(shape_, part->path);
    }
  }

  [[nodiscard]] Shape shape() const override { return shape_; }

  [[nodiscard]] Facts facts() const override {
    return {sources_.front()->facts().front(), {"parts", fmt::to_string(sources_.size())}};
  }

  [[nodiscard]] ElementType element_type() const override {
    const ElementType first = sources_.front()->element_type();
    const auto is_alike = [&](const auto& source) { return source->element_type() == first; };
    return std::ranges::all_of(sources_, is_alike) ? first : ElementType::f64;
  }

  void decode_into(const MatrixRef& to, const ReadOptions& options) const override {
    std::size_t top = 0;
    for (const auto& source : sources_) {
      source->decode_into(to.part(top, 0, source->shape().rows, shape_.cols), options);
      top += source->shape().rows;
    }
  }

 private:
  std::vector<std::unique_ptr<MatrixSource>> sources_;
  Shape shape_;
};

}  // namespace

std::unique_ptr<MatrixSource> stacked(const std::vector<SharedFile>& parts, const ReadOptions& options) {
  return std::make_unique<Stacked>(parts, options);
}

}  // namespace bsp::io
