// Choosing the matrix among the columns of a Parquet file.
#include <fmt/ranges.h>

#include <algorithm>

#include <bsp/io/fields.hpp>

#include "io/plugin.hpp"
#include "io/plugins/parquet/sources.hpp"
#include "io/plugins/parquet/writer.hpp"
#include "io/text/number.hpp"

namespace bsp::io::parquet_files {
namespace {

class Columns final : public ArrayFile {
 public:
  explicit Columns(SharedFile file) : table_(std::make_shared<Table>(std::move(file))) {}

  [[nodiscard]] std::vector<ArrayInfo> arrays() const override {
    std::vector<ArrayInfo> all;
    for (const Column& column : table_->columns()) all.push_back(table_->describe(column));
    return all;
  }

  [[nodiscard]] std::unique_ptr<MatrixSource> open(const std::string& name, const ReadOptions& options) const override {
    const TextLayout& layout = options.layout_of(path());
    const auto is_list = [](const Column& column) { return column.type && column.depth != 0; };
    // --columns may be meant for the same file as another input, so a name overrules it.
    const bool takes_one = !name.empty() || (layout.columns.empty() && std::ranges::any_of(table_->columns(), is_list));
    std::vector<Column> chosen;
    if (takes_one) {
      chosen = {*std::ranges::find(table_->columns(), choose_array(arrays(), name, path()).name, &Column::name)};
      if (name.empty()) note_numbers_left_out(chosen.front(), options);
    } else {
      chosen = layout.columns.empty() ? numeric_columns(options) : listed_columns(layout.columns);
    }
    if (chosen.size() == 1 && is_list(chosen.front())) return open_lists(table_, chosen.front());
    for (const Column& column : chosen) {
      if (column.type && !is_list(column)) continue;
      throw InputError(path(),
                       fmt::format("--columns: {} holds {}", excerpt(column.name),
                                   column.type ? "lists, which cannot go with other columns" : column.contents));
    }
    return open_columns(table_, std::move(chosen), takes_one, layout.empty_cells_are_nan.value_or(false));
  }

 private:
  [[nodiscard]] const std::filesystem::path& path() const { return table_->file().path; }

  static bool is_feature(const Column& column) { return column.type && column.depth == 0 && !column.is_index; }

  void note_numbers_left_out(const Column& list, const ReadOptions& options) const {
    std::vector<std::string> left_out;
    for (const Column& column : table_->columns()) {
      if (is_feature(column)) left_out.push_back(column.name);
    }
    if (left_out.empty() || !options.note) return;
    options.note(fmt::format("{}: took the lists in {}, and left out {}; see --columns", path().string(),
                             excerpt(list.name), excerpt(fmt::to_string(fmt::join(left_out, ", ")))));
  }

  [[nodiscard]] std::vector<Column> numeric_columns(const ReadOptions& options) const {
    std::vector<Column> numeric;
    std::vector<std::string> left_out;
    for (const Column& column : table_->columns()) {
      if (is_feature(column)) numeric.push_back(column);
      if (!column.type && !column.is_index)
        left_out.push_back(fmt::format("{} ({})", excerpt(column.name), column.contents));
    }
    if (numeric.empty()) throw NameNeeded(path(), {}, arrays());
    if (!left_out.empty() && options.note)
      options.note(fmt::format("{}: left out {}", path().string(), fmt::join(left_out, ", ")));
    return numeric;
  }

  [[nodiscard]] std::vector<Column> listed_columns(const std::string& choice) const {
    std::vector<delimited::Field> names;
    std::vector<std::size_t> usual;
    for (const Column& column : table_->columns()) {
      if (is_feature(column)) usual.push_back(names.size());
      names.push_back({.text = column.name});
    }
    std::vector<Column> chosen;
    for (const std::size_t number : delimited::choose_columns(choice, names, names.size(), std::move(usual), path()))
      chosen.push_back(table_->columns()[number]);
    return chosen;
  }

  std::shared_ptr<const Table> table_;
};

const Format format{.extension = ".parquet",
                    .names_arrays = true,
                    .open_arrays = [](SharedFile file) -> std::unique_ptr<ArrayFile> {
                      return std::make_unique<Columns>(std::move(file));
                    },
                    .encode_named = write_table,
                    .write_records = write_records,
                    .write_as_text = write_as_text};

}  // namespace
}  // namespace bsp::io::parquet_files

extern "C" const bsp::io::Plugin bsp_io_plugin{.format = &bsp::io::parquet_files::format};
