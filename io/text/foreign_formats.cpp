// Naming the formats that bsp does not read.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <bsp/io/error.hpp>
#include <bsp/io/lines.hpp>

namespace bsp::io {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view bytes;
  std::string_view name;
  bool is_packed = false;
  std::size_t offset = 0;
};

constexpr std::array signatures{Signature{"PK\x03\x04", "a zip archive, such as .xlsx or .pt"},
                                Signature{"PARE", "an encrypted Parquet file"},
                                Signature{"MATLAB ", "a MATLAB file from before version 7.3"},
                                Signature{"ARROW1", "an Arrow or Feather file"},
                                Signature{"ORC", "an ORC file"},
                                Signature{"Obj\x01", "an Avro file"},
                                Signature{"CDF", "a NetCDF file"},
                                Signature{"GGUF", "a GGUF file"},
                                Signature{"SQLite format", "an SQLite database"},
                                Signature{"\xd0\xcf\x11\xe0", "an old Office file, such as .xls"},
                                Signature{"\x80\x02", "a Python pickle"},
                                Signature{"\x80\x03", "a Python pickle"},
                                Signature{"\x80\x04", "a Python pickle"},
                                Signature{"\x80\x05", "a Python pickle"},
                                Signature{"RDX", "an R data file"},
                                Signature{"X\n\0"sv, "an R data file"},
                                Signature{"ustar", "a tar archive", true, 257},
                                Signature{"BZh", "compressed with bzip2", true},
                                Signature{"\xfd\x37zXZ", "compressed with xz", true},
                                Signature{"\x28\xb5\x2f\xfd", "compressed with Zstandard", true},
                                Signature{"\x04\x22\x4d\x18", "compressed with LZ4", true}};

}  // namespace

void require_text(std::string_view text, const std::filesystem::path& file) {
  const std::string_view start = text.substr(0, 1024);
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
    throw InputError(file, "is UTF-16 text; save it as UTF-8");
  // Some signatures are plain letters, with which a text may start too.
  if (std::ranges::none_of(start, [](unsigned char byte) { return byte < '\t'; })) return;
  for (const auto& [bytes, name, is_packed, offset] : signatures) {
    if (!start.substr(std::min(offset, start.size())).starts_with(bytes)) continue;
    throw InputError(file,
                     fmt::format("is {}, which bsp does not read; {}", name,
                                 is_packed ? "unpack it first"
                                           : (bytes == "MATLAB " ? "save it with -v7.3" : "save it as .csv or .npy")));
  }
  if (start.find('\0') == std::string_view::npos) return;
  throw InputError(file, "is binary data in no format that bsp knows, and not UTF-8 text");
}

}  // namespace bsp::io
