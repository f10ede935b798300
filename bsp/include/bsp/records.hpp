/// \file
/// Named inputs and outputs. App::prepare() gives each its files, and the peers read and write it through the same
/// constant.
#pragma once

#include <concepts>
#include <string>

#include <bsp/codec.hpp>
#include <bsp/io/options.hpp>
#include <bsp/io/shape.hpp>
#include <bsp/named.hpp>

namespace bsp {

using io::Block;
using io::Range;
using io::Shape;

/// An input of keys and values. They come from `.rows` or `.seq` files, from the rows of a matrix, or from text with a
/// tab between its columns.
template <class Key, class T>
struct Input : Named<Input<Key, T>> {
  static_assert(detail::require_codec<Key>() && detail::require_codec<T>());
  using Named<Input>::Named;
};

/// An input of the lines of text files, without their line ends.
struct LineInput : Named<LineInput> {
  using Named::Named;
};

/// A whole text file, and the part of it that belongs to one peer. io::LineCursor walks the lines of that part.
struct TextSplit {
  /// The file's name as the user gave it, for messages.
  std::string name;
  /// All of the file's text, mapped and not copied.
  Array<char> text;
  /// The peer owns the lines that start in these bytes.
  Range bytes;
  /// What the user has said about the file, such as `--skip-lines`.
  io::TextLayout layout{};
};

/// An input matrix, all of which every peer can read.
struct MatrixInput : Named<MatrixInput> {
  using Named::Named;
};

/// One output file of records, sorted by key. Equal keys come in the order of their peers, and from one peer in the
/// order in which they were written.
template <class Key, class T>
struct Output : Named<Output<Key, T>> {
  static_assert(detail::require_codec<Key>() && detail::require_codec<T>());
  static_assert(requires(const Key& key) { key < key; }, "bsp: the key of an Output needs operator<");
  using Named<Output>::Named;
};

/// One output file of lines, in the order of the peers and then in the order in which they were written.
using LineOutput = Output<Nothing, std::string>;

/// One output file of rows with named columns, which the peers write with a TableWriter.
struct TableOutput : Named<TableOutput> {
  using Named::Named;
};

/// An output matrix, whose shape App::prepare() declares. The peers' blocks must cover it exactly once.
struct MatrixOutput : Named<MatrixOutput> {
  using Named::Named;
};

}  // namespace bsp
