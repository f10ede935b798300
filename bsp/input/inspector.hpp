#pragma once

#include <filesystem>
#include <vector>

#include <bsp/detail/record_type.hpp>

#include "bsp/input/pins.hpp"
#include "bsp/input/shared_flags.hpp"
#include "bsp/wire/protocol.hpp"
#include "io/loader.hpp"

namespace bsp::input {

/// Checks a job's inputs before any peer starts, and describes them to the peers. What cannot be mapped in place, and
/// has no chunks that the peers could decode, is loaded here, once for this host. It lasts as long as this object.
/// Every call throws InputError.
class Inspector {
 public:
  /// With `for_other_hosts`, the inputs are described so that a host which cannot see them can ask for them.
  Inspector(io::ReadOptions options, bool for_other_hosts)
      : loader_(std::move(options)), for_other_hosts_(for_other_hosts) {}

  /// Finds what `path` stands for. A URL gives the same versions at every call, and in the calls below.
  io::SharedFileSet find(const std::filesystem::path& path) { return loader_.find(path); }

  std::pair<wire::InputFile, io::Matrix> matrix(const std::filesystem::path& path, bool transposed);
  /// The same for a matrix that the job's caller has lent as `name`, and that lies in the file at `place`.
  std::pair<wire::InputFile, io::Matrix> lent_matrix(const std::filesystem::path& name,
                                                     const std::filesystem::path& place, const io::Window& window,
                                                     bool transposed);

  /// The files that `path` stands for. `type` is null for an input of lines.
  /// With `takes_tables`, a Parquet file is turned into lines of text.
  std::vector<wire::InputFile> records(const std::filesystem::path& path, const detail::RecordType* type,
                                       bool takes_tables);

  /// What the files that it has described refer to.
  [[nodiscard]] const std::vector<wire::InputSource>& sources() const { return sources_; }
  [[nodiscard]] std::uint64_t bytes_held() { return loader_.bytes_held(); }

  /// Throws InputError if an input is no longer what it was when it was added.
  void require_unchanged() const { pins_.require_unchanged(); }

 private:
  /// Pins an input, and makes it the source of the files that are described next.
  void add_source(const io::FileSet& input, bool is_lent = false);
  wire::InputFile describe(const io::FileSet& input, const std::filesystem::path& file, const io::Loaded& loaded,
                           wire::InputFile::Format format);
  std::pair<wire::InputFile, io::Matrix> describe_matrix(const io::FileSet& input, const io::Loaded& loaded);

  io::Loader loader_;
  bool for_other_hosts_;
  std::uint64_t free_before_load_ = 0;
  Pins pins_;
  SharedFlags shared_flags_;
  std::vector<wire::InputSource> sources_;
  std::vector<std::shared_ptr<const void>> kept_;
  std::vector<io::File> widened_;
};

}  // namespace bsp::input
