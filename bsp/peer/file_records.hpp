// The records in one peer's part of one file.
#pragma once

#include <memory>
#include <string>

#include <bsp/config.hpp>
#include <bsp/detail/record_type.hpp>
#include <bsp/io/matrix.hpp>

#include "bsp/wire/protocol.hpp"

namespace bsp::peer {

/// How the lines of a text file become records.
struct TextRules {
  /// Throws InputError.
  TextRules(const Config& config, bool whole_lines);

  /// Lines are the records, blank ones too.
  bool whole_lines;
  char separator = '\t';
  std::size_t skipped_lines;
};

class RecordSource {
 public:
  virtual ~RecordSource() = default;
  /// Fills `record` with views that last until the next call, or returns false at the end.
  virtual bool next(detail::RawRecord& record) = 0;
  /// Where the last record came from, such as "words.txt:17".
  [[nodiscard]] virtual std::string place() const = 0;
};

/// The records that belong to `bytes` of the file. Adjacent ranges share out every record once.
std::unique_ptr<RecordSource> open_records(const wire::InputFile& file, io::Range bytes, const TextRules& rules);

io::Matrix open_matrix(const wire::InputFile& file);

}  // namespace bsp::peer
