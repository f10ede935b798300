#include <fmt/format.h>

#include <bsp/io/matrix.hpp>
#include <bsp/io/matrix_writer.hpp>

#include "io/loader.hpp"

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

Matrix read_matrix(const std::filesystem::path& path, const ReadOptions& options) {
  return Loader(options).load_matrix(path).matrix();
}

void write_matrix(const std::filesystem::path& path, Shape shape, std::span<const double> values,
                  const WriteOptions& options) {
  const Format& format = format_for(path);
  if (format.encode == nullptr || values.size() != dense_bytes(shape, path) / sizeof(double)) {
    MatrixWriter writer(path, shape, options);
    writer.write({{0, shape.rows}, {0, shape.cols}}, values);
    writer.publish();
    return;
  }
  AtomicFile output(path);
  Appender out(output);
  format.encode(shape, values, out, options);
  out.flush();
  output.publish();
}

}  // namespace bsp::io
