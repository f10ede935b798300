// NumPy's .npz: a zip archive of .npy files.
#include "io/format.hpp"
#include "io/plugin.hpp"
#include "io/plugins/npz/sparse.hpp"

namespace bsp::io::npz {
namespace {

class MemberSource final : public TypedSource {
 public:
  MemberSource(std::shared_ptr<const Archive> archive, ArrayInfo array)
      : archive_(std::move(archive)), array_(std::move(array)) {}

  [[nodiscard]] Shape shape() const override { return array_.shape(); }
  [[nodiscard]] ElementType element_type() const override {
    return element_type_named(array_.type).value_or(ElementType::f64);
  }
  [[nodiscard]] bool is_one_dimensional() const override { return array_.dimensions.size() == 1; }
  [[nodiscard]] Facts facts() const override { return facts_of(".npz", array_); }

  void decode_into(const MatrixRef& to, const ReadOptions& options) const override {
    archive_->read(array_.name, to, options);
  }

 private:
  std::shared_ptr<const Archive> archive_;
  ArrayInfo array_;
};

class Members final : public ArrayFile {
 public:
  explicit Members(SharedFile file) : archive_(std::make_shared<Archive>(std::move(file))) {}

  [[nodiscard]] std::vector<ArrayInfo> arrays() const override { return archive_->arrays(); }
  [[nodiscard]] bool is_sparse() const override { return holds_sparse_matrix(*archive_); }

  [[nodiscard]] std::unique_ptr<MatrixSource> open(const std::string& name, const ReadOptions&) const override {
    if (name.empty() && is_sparse()) return open_sparse(archive_);
    return std::make_unique<MemberSource>(archive_, choose_array(archive_->arrays(), name, archive_->name()));
  }

 private:
  std::shared_ptr<const Archive> archive_;
};

const Format format{
    .extension = ".npz", .names_arrays = true, .open_arrays = [](SharedFile file) -> std::unique_ptr<ArrayFile> {
      return std::make_unique<Members>(std::move(file));
    }};

}  // namespace
}  // namespace bsp::io::npz

extern "C" const bsp::io::Plugin bsp_io_plugin{.format = &bsp::io::npz::format};
