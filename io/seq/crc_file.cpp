#include "io/seq/crc_file.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <bsp/io/error.hpp>

#include "io/atomic_file.hpp"
#include "io/seq/java_bytes.hpp"

namespace bsp::io::seq {

namespace {

constexpr std::size_t header_bytes = 8;

}  // namespace

CrcFile::CrcFile(const MappedFile& data) : data_(&data) {
  std::error_code error;
  if (data.is_remote() || !std::filesystem::is_regular_file(crc_path(data.path), error)) return;
  sums_ = Mapping(File::open(crc_path(data.path)));
  if (sums_.bytes().size() < header_bytes || !text_of(sums_.bytes()).starts_with(std::string_view("crc\0", 4))) return;
  chunk_bytes_ = JavaReader(sums_.bytes().subspan(4)).read<std::uint32_t>();
  if (chunk_bytes_ == 0 ||
      sums_.bytes().size() != header_bytes + (data.bytes().size() + chunk_bytes_ - 1) / chunk_bytes_ * 4) {
    refuse("is cut short or has grown: its size does not match");
  }
}

void CrcFile::check(Range bytes) const {
  if (chunk_bytes_ == 0) return;
  for (std::size_t chunk = bytes.begin / chunk_bytes_; chunk * chunk_bytes_ < bytes.end; ++chunk) {
    const std::string_view data = data_->text().substr(chunk * chunk_bytes_, chunk_bytes_);
    if (::crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size()) !=
        JavaReader(sums_.bytes().subspan(header_bytes + 4 * chunk)).read<std::uint32_t>()) {
      refuse(fmt::format("is corrupt: the bytes from {} on do not match", chunk * chunk_bytes_));
    }
  }
}

void CrcFile::refuse(const std::string& cause) const {
  throw InputError(data_->path, fmt::format("{} the checksums in {} (delete those if the file was replaced)", cause,
                                            crc_path(data_->path).filename().string()));
}

}  // namespace bsp::io::seq
