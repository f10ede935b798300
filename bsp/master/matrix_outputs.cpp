// Matrix outputs: one file that the master writes, or a directory of parts that the peers write.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "bsp/master/outputs.hpp"
#include "io/atomic_file.hpp"
#include "io/coverage.hpp"
#include "io/leftover.hpp"
#include "io/reclaim.hpp"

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

/// The peers write into a hidden folder beside the target, and tell the master only which blocks they wrote.
class PartsOutput final : public OutputFile {
 public:
  PartsOutput(const fs::path& path, io::Shape shape)
      : name_(path),
        target_(io::final_target(path.has_filename() ? path : path.parent_path())),
        hidden_(target_.parent_path() / io::reclaimable_name(io::partial_prefix)),
        shape_(shape),
        coverage_(shape) {
    require_replaceable();
    held_ = io::hold_directory(hidden_, ACCESSPERMS);
  }

  /// Each attempt has its own folder, which a peer of an earlier one cannot find.
  void start_attempt(wire::OutputSpec& spec) override {
    std::error_code ignored;
    if (!parts_.empty()) fs::remove_all(parts_, ignored);
    parts_ = hidden_ / std::to_string(attempts_++);
    fs::create_directory(parts_);
    coverage_ = io::Coverage(shape_);
    spec.missing = coverage_.missing();
    spec.parts_directory = parts_;
  }

  void accept(int from, int /*round*/, const detail::Packet& packet) override {
    if (const auto twice = coverage_.add(detail::unpack<wire::BlockWrite>(packet).block)) {
      throw MisuseError(
          fmt::format("{}: written twice: {}, the second time by peer {}", name_, io::describe(*twice), from));
    }
  }

  void roll_back(int /*round*/) override {}

  void finish() override {
    if (const auto gaps = coverage_.missing(); !gaps.empty()) {
      throw MisuseError(fmt::format("{}: never written: {}", name_, io::describe(gaps.front())));
    }
    io::publish_text(parts_ / "_SUCCESS", "");
  }

  [[nodiscard]] io::Matrix read(const io::ReadOptions& options) const override {
    return io::read_matrix(parts_, options);
  }

  void sync() override { require_replaceable(); }

  void publish() override {
    if (::renameat2(AT_FDCWD, parts_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) != 0) {
      // Either there is nothing to replace, or the file system cannot swap, as with NFS.
      if (fs::exists(target_)) fs::rename(target_, hidden_ / "earlier");
      fs::rename(parts_, target_);
    }
    io::sync_directory(target_.parent_path());
  }

 private:
  void require_replaceable() const {
    if (!fs::exists(target_)) return;
    const auto is_ours = [](const fs::directory_entry& entry) {
      const std::string name = entry.path().filename();
      return name == "_SUCCESS" || (name.starts_with("part-") && name.ends_with(".rows"));
    };
    if (!fs::is_directory(target_) || !std::ranges::all_of(fs::directory_iterator(target_), is_ours)) {
      throw InputError(name_, "exists, and is not a directory of parts that could be replaced");
    }
  }

  std::string name_;
  fs::path target_;
  fs::path hidden_;
  io::Descriptor held_;
  io::Leftover leftover_{hidden_, io::Leftover::Contents::go_with_it};
  fs::path parts_;
  int attempts_ = 0;
  io::Shape shape_;
  io::Coverage coverage_;
};

}  // namespace

std::unique_ptr<OutputFile> make_matrix_output(const fs::path& path, MatrixSpec spec, Written written,
                                               const io::WriteOptions& options) {
  if (written == Written::in_parts) return std::make_unique<PartsOutput>(path, spec.shape);
  return std::make_unique<IndexedOutput>(path, spec, options);
}

}  // namespace bsp::master
