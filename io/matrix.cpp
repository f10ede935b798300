#include <fmt/format.h>

#include <bsp/io/matrix.hpp>
#include <bsp/io/matrix_writer.hpp>

#include "io/matrix_format.hpp"

namespace bsp::io {

Matrix::Matrix(std::shared_ptr<const MatrixStorage> storage)
    : storage_(std::move(storage)), shape_(storage_->shape()), values_(storage_->data(), shape_.rows * shape_.cols) {}

std::span<const double> Matrix::rows(Range range) const {
  if (range.begin > range.end || range.end > shape_.rows) {
    throw std::out_of_range(
        fmt::format("rows [{}, {}) lie outside a matrix of {} rows", range.begin, range.end, shape_.rows));
  }
  if (!range.empty()) storage_->check(range);
  return values_.subspan(range.begin * shape_.cols, range.size() * shape_.cols);
}

Matrix read_matrix(const std::filesystem::path& path, const std::filesystem::path& scratch_dir) {
  const auto source = open_matrix(std::make_shared<MappedFile>(path));
  if (auto storage = source->in_place()) return Matrix(std::move(storage));
  auto decoded = std::make_shared<MappedFile>(decode_to_scratch(*source, scratch_dir));
  return Matrix(plain_storage(std::move(decoded), 0, source->shape()));
}

void write_matrix(const std::filesystem::path& path, Shape shape, std::span<const double> values) {
  MatrixWriter writer(path, shape);
  writer.write({{0, shape.rows}, {0, shape.cols}}, values);
  writer.publish();
}

}  // namespace bsp::io
