// A matrix in one file that the master writes, and the choice among the ways to write a matrix.
#include "bsp/master/outputs.hpp"
#include "bsp/output/shared_file.hpp"
#include "io/format.hpp"
#include "io/store/location.hpp"

namespace bsp::master {

namespace {

namespace fs = std::filesystem;

class IndexedOutput final : public OutputFile {
 public:
  IndexedOutput(const fs::path& path, MatrixSpec spec, const io::WriteOptions& options)
      : writer_(path, spec, options), type_(spec.type) {}

  void start_attempt(wire::OutputSpec& spec) override {
    spec.missing = writer_.missing();
    spec.data_offset = writer_.data_offset();
  }

  void accept(int from, int /*round*/, const detail::Packet& packet) override {
    try {
      if (type_ == ElementType::f64) {
        const auto [block, values] = detail::unpack<wire::BlockWrite>(packet);
        writer_.write(block, values);
      } else {
        const auto [block, entries] = detail::unpack<wire::TypedBlockWrite>(packet);
        if (entries.size() != block.size() * size_of(type_)) Reader::fail();
        writer_.write(block, ConstMatrixRef(entries.data(), type_, block.rows.size(), block.cols.size()));
      }
    } catch (const std::logic_error& error) {
      throw MisuseError(fmt::format("{}, the second time by peer {}", error.what(), from));
    }
    holds_blocks_ = true;
  }

  void roll_back(int /*round*/) override { writer_.allow_rewriting(); }
  [[nodiscard]] bool holds_blocks() const override { return holds_blocks_; }
  void finish() override { writer_.finish(); }
  [[nodiscard]] io::Matrix read(const io::ReadOptions& /*options*/) const override { return writer_.read(); }
  void sync() override { writer_.sync(); }
  void publish() override { writer_.publish(); }

 private:
  io::MatrixWriter writer_;
  ElementType type_;
  bool holds_blocks_ = false;
};

}  // namespace

bool can_be_written_by_peers(const fs::path& path, MatrixSpec spec) {
  if (io::format_for(path).lay_out == nullptr || io::dense_bytes(spec.shape, path, spec.type) == 0) return false;
  return io::is_url(path) ||
         output::SharedFile::can_be_shared(io::final_target(io::split_after_extension(path).path).parent_path());
}

std::unique_ptr<OutputFile> make_matrix_output(const fs::path& path, MatrixSpec spec, Writers writers,
                                               const io::WriteOptions& options) {
  if (writers == Writers::master) return std::make_unique<IndexedOutput>(path, spec, options);
  if (writers == Writers::peers_in_parts) return make_parts_output(path, spec, options);
  return io::is_url(path) ? make_uploaded_output(path, spec) : make_shared_file_output(path, spec, options);
}

}  // namespace bsp::master
