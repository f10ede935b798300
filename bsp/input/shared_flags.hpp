#pragma once

#include <optional>

#include "io/loader.hpp"

namespace bsp::input {

/// Guards against a flag that is needed for one text matrix and silently spoils another, as --label-column yes does.
class SharedFlags {
 public:
  /// Takes each matrix input of a job. Throws InputError once the flags that are given for all inputs matter to two
  /// of them, and one of those two can also be read without them.
  void add(const io::SharedFileSet& input, const io::ReadOptions& options);

 private:
  std::optional<std::filesystem::path> first_affected_;
  bool first_reads_without_ = false;
};

}  // namespace bsp::input
