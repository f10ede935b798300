// A matrix as a directory of parts, which the peers write.
#include <algorithm>

#include "bsp/config/settings.hpp"
#include "bsp/master/outputs.hpp"
#include "bsp/master/written_blocks.hpp"
#include "bsp/output/part_writer.hpp"
#include "io/atomic_folder.hpp"
#include "io/input_files.hpp"
#include "io/loader.hpp"
#include "io/reclaim.hpp"

namespace bsp::master {
namespace {

bool is_file_of_parts(const std::string& name) {
  return name == "_SUCCESS" ||
         (name.starts_with("part-") && name.ends_with(".rows") && name.find('/') == std::string::npos);
}

const io::FolderKind directory_of_parts{
    "a directory of parts", "_SUCCESS",
    [](const std::string& name, const std::set<std::string>& /*all*/) { return is_file_of_parts(name); }};

class PartsOutput final : public OutputFile {
 public:
  PartsOutput(const std::filesystem::path& path, MatrixSpec spec, std::filesystem::path scratch_dir)
      : spec_(spec),
        scratch_dir_(std::move(scratch_dir)),
        folder_(path, directory_of_parts),
        blocks_(path, spec.shape),
        route_{.kind = wire::Route::Kind::parts, .place = folder_.draft(), .attempt = -1} {
    if (!folder_.is_remote()) return;
    route_.job = fmt::format("{:08x}", io::random_number() >> 32);
    folder_.answer_for_names_with(route_.job);
  }

  /// On a file system each attempt has its own folder, which a peer of an earlier one cannot find.
  void start_attempt(wire::OutputSpec& spec) override {
    commit_own_part();
    if (std::error_code ignored; !folder_.is_remote()) {
      if (route_.attempt >= 0) std::filesystem::remove_all(route_.place, ignored);
      route_.place = folder_.workplace() / std::to_string(route_.attempt + 1);
      std::filesystem::create_directory(route_.place);
    }
    ++route_.attempt;
    spec.missing = blocks_.start_attempt();
    spec.route = route_;
  }

  void accept(int from, int /*round*/, const detail::Packet& packet) override {
    const auto notice = detail::unpack<wire::Notice>(packet);
    for (const Block block : notice.blocks) blocks_.note(block, from);
    if (notice.entries.empty()) return keep_part(notice);
    if (notice.blocks.size() != 1 || notice.entries.size() != notice.blocks[0].size() * size_of(spec_.type))
      Reader::fail();
    own_part().write(notice.blocks[0], notice.entries);
  }

  void roll_back(int /*round*/) override {}
  [[nodiscard]] bool holds_blocks() const override { return blocks_.keeps_any() || own_; }

  void finish() override {
    if (parts_.empty()) own_part();
    commit_own_part();
    blocks_.require_complete();
    drop_replaced_parts();
    std::ranges::sort(parts_, {}, &Part::name);
    for (std::size_t number = 0; number < parts_.size(); ++number) {
      Part& part = parts_[number];
      if (folder_.is_remote()) {
        folder_.adopt(part.name);
      } else {
        std::filesystem::rename(folder_.workplace() / part.name,
                                folder_.draft() / fmt::format("part-{:05}.rows", number));
      }
    }
  }

  [[nodiscard]] io::Matrix read(const io::ReadOptions& options) const override {
    io::Listing listing = io::look_up(folder_.draft());
    std::erase_if(listing.objects, [&](const io::Object& object) {
      return !std::ranges::binary_search(parts_, std::filesystem::path(object.path).filename().native(), {},
                                         &Part::name);
    });
    io::Loader loader(options);
    return loader.matrix_of(loader.load_matrix(loader.files_of(std::move(listing))));
  }

  void sync() override { folder_.sync(); }

  void publish() override {
    std::string list(io::list_of_parts_heading);
    for (const Part& part : parts_) list += part.name + '\n';
    folder_.publish(folder_.is_remote() ? list : "");
  }

 private:
  struct Part {
    std::string name;
    int attempt;
    std::vector<Block> blocks;
  };

  /// The master writes for the hosts that cannot see the directory.
  output::PartWriter& own_part() {
    return own_ ? *own_ : own_.emplace(route_, config::most_peers, spec_, scratch_dir_);
  }

  void commit_own_part() {
    if (own_) keep_part(own_->commit());
    own_.reset();
  }

  void keep_part(const wire::Notice& notice) {
    if (!is_file_of_parts(notice.text)) Reader::fail();
    if (!folder_.is_remote())
      std::filesystem::rename(std::filesystem::path(route_.place) / notice.text, folder_.workplace() / notice.text);
    parts_.push_back({notice.text, route_.attempt, notice.blocks});
    for (const Block block : notice.blocks) blocks_.keep(block);
  }

  /// Drops the parts of earlier attempts whose blocks the last has all written again.
  void drop_replaced_parts() {
    const std::vector<Block> gaps = blocks_.missing_in_this_attempt();
    const auto is_needed = [&](Block block) {
      return std::ranges::any_of(gaps, [&](Block gap) { return intersection(gap, block).size() != 0; });
    };
    std::erase_if(parts_, [&](const Part& part) {
      return part.attempt != route_.attempt && std::ranges::none_of(part.blocks, is_needed);
    });
  }

  MatrixSpec spec_;
  std::filesystem::path scratch_dir_;
  io::AtomicFolder folder_;
  WrittenBlocks blocks_;
  wire::Route route_;
  std::vector<Part> parts_;
  std::optional<output::PartWriter> own_;
};

}  // namespace

std::unique_ptr<OutputFile> make_parts_output(const std::filesystem::path& path, MatrixSpec spec,
                                              const io::WriteOptions& options) {
  return std::make_unique<PartsOutput>(path, spec, options.scratch_dir);
}

}  // namespace bsp::master
