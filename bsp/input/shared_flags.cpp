#include "bsp/input/shared_flags.hpp"

#include <fmt/format.h>

#include <bsp/error.hpp>
#include <bsp/io/location.hpp>

namespace bsp::input {

void SharedFlags::add(const io::SharedFileSet& input, const io::ReadOptions& options) {
  const std::filesystem::path& path = input->name();
  const io::TextLayout& shared = options.text;
  if (shared == io::TextLayout{} || options.layout_of(path) != shared) return;
  const auto shape_with = [&](const io::TextLayout& layout) -> std::optional<io::Shape> {
    try {
      return io::Loader({.threads = options.threads, .scratch_dir = options.scratch_dir, .text = layout})
          .open_matrix(input)
          ->shape();
    } catch (const InputError&) {
      return std::nullopt;
    }
  };
  const auto without = shape_with({});
  if (without == shape_with(shared)) return;
  if (!first_affected_) {
    first_affected_ = path;
    first_reads_without_ = without.has_value();
    return;
  }
  if ((!without && !first_reads_without_) || io::is_same_file(path, *first_affected_)) return;
  const char* flag = "separator";
  for (const auto& [name, is_given] : {std::pair{"decimal", shared.decimal.has_value()},
                                       {"empty-cells", shared.empty_cells_are_nan.has_value()},
                                       {"columns", !shared.columns.empty()},
                                       {"skip-lines", shared.skipped_lines != 0},
                                       {"header-row", shared.header_row.has_value()},
                                       {"label-column", shared.label_column.has_value()}}) {
    if (is_given) flag = name;
  }
  const auto& [spoilt, other] =
      without ? std::tie(path, std::as_const(*first_affected_)) : std::tie(std::as_const(*first_affected_), path);
  throw InputError(spoilt, fmt::format("--{0} would change how it is read, as well as {1}; give the flag for each "
                                       "input that needs it, as --{0} {1}=VALUE",
                                       flag, other.string()));
}

}  // namespace bsp::input
