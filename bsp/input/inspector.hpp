#pragma once

#include <filesystem>
#include <vector>

#include <bsp/detail/record_type.hpp>

#include "bsp/wire/protocol.hpp"
#include "io/loader.hpp"

namespace bsp::input {

/// Checks a job's inputs before any peer starts, and describes them to the peers. What cannot be mapped in place is
/// loaded here, once for this host, and lasts as long as this object. Every call throws InputError.
class Inspector {
 public:
  explicit Inspector(io::ReadOptions options) : loader_(std::move(options)) {}

  std::pair<wire::InputFile, io::Matrix> matrix(const std::filesystem::path& path, bool transposed);

  /// The files that `path` stands for. `type` is null for an input of lines.
  std::vector<wire::InputFile> records(const std::filesystem::path& path, const detail::RecordType* type);

  [[nodiscard]] std::uint64_t bytes_held() { return loader_.bytes_held(); }

 private:
  wire::InputFile describe(const std::filesystem::path& path, const io::Loaded& loaded, wire::InputFile::Format format);

  io::Loader loader_;
  std::vector<io::SharedFile> kept_;
  std::vector<io::File> widened_;
};

}  // namespace bsp::input
