#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/type.h>

#include <bsp/core/matrix_ref.hpp>

#include "io/appender.hpp"

namespace bsp::io::parquet_files {

/// Lets Arrow write to an Appender.
class ArrowSink final : public arrow::io::OutputStream {
 public:
  explicit ArrowSink(Appender& out) : out_(&out) {}

  using OutputStream::Write;

  /// The writer's destructor may write too, so an error must wait for rethrow().
  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      if (!error_) out_->append({static_cast<const std::byte*>(data), static_cast<std::size_t>(size)});
    } catch (...) {
      error_ = std::current_exception();
    }
    return error_ ? arrow::Status::IOError("cannot write") : arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override {
    return static_cast<std::int64_t>(out_->position());
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

  /// Throws the first error of the file, or else that of `status`, if there is one.
  void check(const arrow::Status& status) const {
    if (error_) std::rethrow_exception(error_);
    if (!status.ok()) throw std::runtime_error("cannot write Parquet: " + status.ToString());
  }

 private:
  Appender* out_;
  std::exception_ptr error_;
};

/// Parquet has no bfloat16, so that becomes a float.
inline std::shared_ptr<arrow::DataType> arrow_type(ElementType type) {
  // In the order of ElementType.
  const std::array types{arrow::float64(), arrow::float32(), arrow::float16(), arrow::float32(),
                         arrow::int8(),    arrow::int16(),   arrow::int32(),   arrow::int64(),
                         arrow::uint8(),   arrow::uint16(),  arrow::uint32(),  arrow::uint64()};
  return types.at(static_cast<std::size_t>(type));
}

}  // namespace bsp::io::parquet_files
