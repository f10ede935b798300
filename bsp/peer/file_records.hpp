// The records in one peer's part of one file.
#pragma once

#include <memory>
#include <string>

#include <bsp/detail/record_type.hpp>

#include "bsp/input/opener.hpp"

namespace bsp::peer {

class RecordSource {
 public:
  virtual ~RecordSource() = default;
  /// Fills `record` with views that last until the next call, or returns false at the end.
  virtual bool next(detail::RawRecord& record) = 0;
  /// Where the last record came from, such as "words.txt:17".
  [[nodiscard]] virtual std::string place() const = 0;
};

/// The records that belong to `bytes` of the file. Adjacent ranges share out every record once. With `whole_lines`,
/// each line of a text is a record, a blank one too.
std::unique_ptr<RecordSource> open_records(input::Opener& opener, const wire::InputFile& file, io::Range bytes,
                                           bool whole_lines);

}  // namespace bsp::peer
