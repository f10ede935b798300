#pragma once

#include <bsp/io/shape.hpp>

#include "io/mapped_file.hpp"

namespace bsp::io::seq {

/// The checksums that Hadoop keeps beside a local file, as .NAME.crc. A plain SequenceFile has no others.
class CrcFile {
 public:
  /// `data` must outlive it. Throws InputError if the checksums are there and cannot belong to it.
  explicit CrcFile(const MappedFile& data);

  /// Throws InputError if there are checksums, and `bytes` of the data do not match them.
  void check(Range bytes) const;

 private:
  [[noreturn]] void refuse(const std::string& cause) const;

  const MappedFile* data_;
  Mapping sums_;
  std::size_t chunk_bytes_ = 0;
};

}  // namespace bsp::io::seq
