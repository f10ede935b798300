#pragma once

#include <filesystem>
#include <vector>

#include <bsp/detail/record_type.hpp>

#include "bsp/input/pins.hpp"
#include "bsp/input/shared_flags.hpp"
#include "bsp/wire/protocol.hpp"
#include "io/loader.hpp"

namespace bsp::input {

/// Checks a job's inputs before any peer starts, and describes them to the peers. What cannot be mapped in place is
/// loaded here, once for this host, and lasts as long as this object. Every call throws InputError.
class Inspector {
 public:
  explicit Inspector(io::ReadOptions options) : loader_(std::move(options)) {}

  std::pair<wire::InputFile, io::Matrix> matrix(const std::filesystem::path& path, bool transposed);
  /// The same for a matrix that the job's caller has lent as `name`, and that lies in the file at `place`.
  std::pair<wire::InputFile, io::Matrix> lent_matrix(const std::filesystem::path& name,
                                                     const std::filesystem::path& place, const io::Window& window,
                                                     bool transposed);

  /// The files that `path` stands for. `type` is null for an input of lines.
  std::vector<wire::InputFile> records(const std::filesystem::path& path, const detail::RecordType* type);

  [[nodiscard]] std::uint64_t bytes_held() { return loader_.bytes_held(); }

  /// Throws InputError if an input is no longer what it was when it was added.
  void require_unchanged() const { pins_.require_unchanged(); }

 private:
  wire::InputFile describe(const std::filesystem::path& path, const io::Loaded& loaded, wire::InputFile::Format format);
  std::pair<wire::InputFile, io::Matrix> describe_matrix(const std::filesystem::path& path, const io::Loaded& loaded);

  io::Loader loader_;
  std::uint64_t free_before_load_ = 0;
  Pins pins_;
  SharedFlags shared_flags_;
  std::vector<io::SharedFile> kept_;
  std::vector<io::File> widened_;
};

}  // namespace bsp::input
