// Checking a job's inputs before any peer starts.
#pragma once

#include <filesystem>
#include <vector>

#include <bsp/detail/record_type.hpp>

#include "bsp/wire/protocol.hpp"
#include "io/file.hpp"

namespace bsp::master {

/// Describes input files to the peers. A matrix that cannot be mapped in place is decoded here, once, into a scratch
/// file that lasts as long as this object. Every call throws InputError for a file that will not do.
class InputInspector {
 public:
  wire::InputFile matrix(const std::filesystem::path& path, const std::filesystem::path& scratch_dir);

  /// `type` is null for an input of lines.
  wire::InputFile records(const std::filesystem::path& path, const detail::RecordType* type,
                          const std::filesystem::path& scratch_dir);

 private:
  std::vector<io::File> decoded_;
};

}  // namespace bsp::master
