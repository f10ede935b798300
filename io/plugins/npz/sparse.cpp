#include "io/plugins/npz/sparse.hpp"

#include <fmt/compile.h>

#include <algorithm>

#include "io/format.hpp"
#include "io/text/number.hpp"

namespace bsp::io::npz {
namespace {

class SparseSource final : public TypedSource {
 public:
  explicit SparseSource(std::shared_ptr<const Archive> archive)
      : archive_(std::move(archive)), kind_(archive_->read_word("format")) {
    if (kind_ != "csr" && kind_ != "csc" && kind_ != "coo")
      refuse(fmt::format("is a sparse matrix in the format {}; save it after tocsr()", excerpt(kind_)));
    data_ = describe("data");
    const std::vector<std::uint64_t> sizes = read<std::uint64_t>("shape");
    if (sizes.size() != 2) refuse(fmt::format("is a sparse array of {} dimensions, not a matrix", sizes.size()));
    shape_ = {sizes[0], sizes[1]};
  }

  [[nodiscard]] Shape shape() const override { return shape_; }
  [[nodiscard]] std::optional<std::uint64_t> sparse_entries() const override { return data_.shape().rows; }
  [[nodiscard]] ElementType element_type() const override {
    return data_.type == "f32" ? ElementType::f32 : ElementType::f64;
  }

  [[nodiscard]] Facts facts() const override {
    return {{"format", "SciPy .npz, " + kind_}, {"entries", fmt::to_string(data_.shape().rows)}};
  }

  void decode_into(const MatrixRef& to, const ReadOptions& options) const override {
    for_each_entry(read<double>("data", options), [&](std::size_t row, std::size_t col, double value) {
      if (to.type == ElementType::f32) {
        *static_cast<float*>(to.address(row, col)) += static_cast<float>(value);
      } else {
        *static_cast<double*>(to.address(row, col)) += value;
      }
    });
  }

  void write_as_market(const File& text) const override {
    const std::vector<double> values = read<double>("data");
    const bool is_pattern = std::ranges::all_of(values, [](double value) { return value == 1; });
    fmt::memory_buffer lines;
    std::uint64_t written = 0;
    const auto flush = [&] {
      text.write_at(written, bytes_of({lines.data(), lines.size()}));
      written += lines.size();
      lines.clear();
    };
    fmt::format_to(fmt::appender(lines), "%%MatrixMarket matrix coordinate {} general\n{} {} {}\n",
                   is_pattern ? "pattern" : "real", shape_.rows, shape_.cols, values.size());
    for_each_entry(values, [&](std::size_t row, std::size_t col, double value) {
      fmt::format_to(fmt::appender(lines), FMT_COMPILE("{} {}"), row + 1, col + 1);
      if (!is_pattern) fmt::format_to(fmt::appender(lines), FMT_COMPILE(" {}"), value);
      lines.push_back('\n');
      if (lines.size() >= std::size_t{1} << 20) flush();
    });
    flush();
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw InputError(archive_->name(), cause); }

  [[nodiscard]] ArrayInfo describe(const std::string& name) const {
    return choose_array(archive_->arrays(), name, archive_->name());
  }

  template <class T>
  [[nodiscard]] std::vector<T> read(const std::string& name, const ReadOptions& options = {}) const {
    const Shape shape = describe(name).shape();
    // Deflate cannot pack more than about a thousand bytes into one.
    if (shape.cols != 1 || shape.rows / 1100 > archive_->size())
      refuse(fmt::format("is corrupt: {} has an impossible shape", name));
    std::vector<T> values(shape.rows);
    archive_->read(name, {values.data(), values.size(), 1}, options);
    return values;
  }

  /// Returns the row of each entry of a csr matrix, or the column of each of a csc matrix.
  [[nodiscard]] std::vector<std::uint64_t> expand_pointers(std::size_t lines, std::size_t entries) const {
    const std::vector<std::uint64_t> starts = read<std::uint64_t>("indptr");
    if (starts.empty() || starts.size() - 1 != lines || starts.front() != 0 || starts.back() != entries ||
        !std::ranges::is_sorted(starts))
      refuse("is corrupt: its indptr does not fit its entries");
    std::vector<std::uint64_t> expanded;
    expanded.reserve(entries);
    for (std::size_t line = 0; line < lines; ++line) expanded.resize(starts[line + 1], line);
    return expanded;
  }

  template <class Visit>
  void for_each_entry(const std::vector<double>& values, Visit visit) const {
    const bool is_coo = kind_ == "coo";
    const auto rows =
        kind_ == "csr" ? expand_pointers(shape_.rows, values.size()) : read<std::uint64_t>(is_coo ? "row" : "indices");
    const auto cols =
        kind_ == "csc" ? expand_pointers(shape_.cols, values.size()) : read<std::uint64_t>(is_coo ? "col" : "indices");
    if (rows.size() != values.size() || cols.size() != values.size()) refuse("is corrupt: its arrays differ in length");
    for (std::size_t entry = 0; entry < values.size(); ++entry) {
      if (rows[entry] >= shape_.rows || cols[entry] >= shape_.cols)
        refuse(fmt::format("is corrupt: entry {} lies outside its {} x {}", entry, shape_.rows, shape_.cols));
      visit(rows[entry], cols[entry], values[entry]);
    }
  }

  std::shared_ptr<const Archive> archive_;
  std::string kind_;
  ArrayInfo data_;
  Shape shape_;
};

}  // namespace

bool holds_sparse_matrix(const Archive& archive) {
  return archive.has("format") && archive.has("shape") && archive.has("data") &&
         (archive.has("indptr") || archive.has("row") || archive.has("coords") || archive.has("offsets"));
}

std::unique_ptr<MatrixSource> open_sparse(std::shared_ptr<const Archive> archive) {
  return std::make_unique<SparseSource>(std::move(archive));
}

}  // namespace bsp::io::npz
