// How the rows of a table travel to the master. Each batch is one record, whose key is the table's schema.
#pragma once

#include <bsp/channel.hpp>
#include <bsp/records.hpp>

namespace bsp::detail {

/// In the styles of text a batch is a piece of the file. Otherwise it holds keys and values, each after its size.
enum class TableStyle : std::uint8_t { blanks, tabs, commas, records };

struct TableSchema {
  std::string key_type;
  std::string value_type;
  std::vector<std::string> columns;
  std::size_t width = 0;

  auto fields() { return std::tie(key_type, value_type, columns, width); }
  /// All schemas are equivalent, so that the master keeps the batches in the order of their peers.
  bool operator<(const TableSchema& /*other*/) const { return false; }
};

inline Output<TableSchema, std::string> batches_of(const TableOutput& table) {
  return Output<TableSchema, std::string>(table.name());
}

/// The master shares the style under this name, which differs from any that an app would choose.
inline std::string style_name_of(const TableOutput& table) { return "bsp.table." + std::string(table.name()); }

}  // namespace bsp::detail
