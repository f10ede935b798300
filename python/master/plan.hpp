// What bsp.run tells the master of a Python app, and what that master and its peers have in common.
#pragma once

#include <string>
#include <vector>

#include <bsp/bsp.hpp>

namespace python {

/// An input or an output.
struct Declaration {
  enum class Kind : std::uint8_t { matrix, lines, records };

  std::string name;
  Kind kind = Kind::matrix;
  /// An output has one.
  std::vector<std::string> paths;
  /// For records, these are the names of the two types as a .rows file gives them.
  std::string key;
  std::string value;
  /// For an output matrix, this gives the shape and the type.
  bsp::io::Window matrix;

  auto fields() { return std::tie(name, kind, paths, key, value, matrix); }
};

/// The master reads it from its stdin, so the pickle is on no disk and in no command line.
struct Plan {
  bsp::Program program;
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  /// The pickle of all that the peers need to call the function. The master never looks into it.
  std::string call;

  auto fields() { return std::tie(program, inputs, outputs, call); }
};

inline constexpr bsp::Value<std::string> pickled_call{"call"};

/// Calls `visit` with a sample of whichever of `Types` is stored as `name`. Throws InputError if none is.
template <class... Types>
void with_type_named(const std::string& name, const auto& visit) {
  if (!((bsp::Codec<Types>::name() == name && (visit(Types{}), true)) || ...))
    throw bsp::InputError(fmt::format("Python has no type for the {} of these records", name));
}

/// Calls `visit` with samples of the key and of the value of records that a Python app can read and write.
void with_record_types(const std::string& key, const std::string& value, const auto& visit) {
  with_type_named<std::int64_t, double, std::string>(key, [&](const auto& key_sample) {
    with_type_named<std::int64_t, double, std::string, std::vector<double>>(
        value, [&](const auto& value_sample) { visit(key_sample, value_sample); });
  });
}

}  // namespace python
