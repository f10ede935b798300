// Named inputs and outputs. `prepare` gives each its files, and the peers read and write them by the same constant.
#pragma once

#include <concepts>
#include <string>

#include <bsp/codec.hpp>
#include <bsp/detail/tag.hpp>
#include <bsp/io/options.hpp>
#include <bsp/io/shape.hpp>

namespace bsp {

using io::Block;
using io::Range;
using io::Shape;

/// Records from .rows or .seq files, a matrix's rows, or text with a tab between the columns of the key and the value.
template <class Key, class T>
struct Input : detail::Named<Input<Key, T>> {
  static_assert(detail::require_codec<Key>() && detail::require_codec<T>());
  using detail::Named<Input>::Named;
};

/// The lines of text files, without their line ends.
struct LineInput : detail::Named<LineInput> {
  using Named::Named;
};

/// A whole text file, and the bytes of it in which one peer's lines start. io::LineCursor walks those lines.
struct TextSplit {
  std::string name;
  Array<char> text;
  Range bytes;
  /// What the user has said of it, such as --skip-lines.
  io::TextLayout layout{};
};

/// A matrix that every peer can map whole.
struct MatrixInput : detail::Named<MatrixInput> {
  using Named::Named;
};

/// One file of records, sorted by key. Equal keys come by peer, then in writing order.
template <class Key, class T>
struct Output : detail::Named<Output<Key, T>> {
  static_assert(detail::require_codec<Key>() && detail::require_codec<T>());
  static_assert(requires(const Key& key) { key < key; }, "bsp: the key of an Output needs operator<");
  using detail::Named<Output>::Named;
};

/// One file of lines, by peer and then in writing order.
using LineOutput = Output<Nothing, std::string>;

/// A matrix file whose shape `prepare` declares. The peers' writes must cover it exactly once.
struct MatrixOutput : detail::Named<MatrixOutput> {
  using Named::Named;
};

}  // namespace bsp
