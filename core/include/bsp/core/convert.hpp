/// \file
/// Conversions between element types. All matrices here lie in host memory.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <bsp/core/matrix_ref.hpp>

namespace bsp {

/// Copies `from` to `to`, which has the same shape and does not overlap it. Types and layouts may differ.
///
/// Each entry becomes the nearest value of a floating-point type. An entry that an integer type cannot hold becomes
/// zero, so call find_loss() first unless the values are known to fit.
void convert(const ConstMatrixRef& from, const MatrixRef& to);

/// An entry that a conversion would change by more than a user expects of rounding.
struct Loss {
  /// What would happen to the entry.
  enum class Kind : std::uint8_t {
    /// An integer would be rounded to fit a floating-point type.
    rounded_integer,
    /// A finite number would become infinite, or an integer type cannot hold the number exactly.
    does_not_fit,
  };

  /// What would happen to this entry.
  Kind kind = Kind::does_not_fit;
  /// The entry's row, from 0.
  std::size_t row = 0;
  /// The entry's column, from 0.
  std::size_t col = 0;
  /// The entry as text, with all its digits.
  std::string value;
  /// The type that it was to be converted to.
  ElementType wanted = ElementType::f64;

  /// Returns a sentence such as "row 3, column 0 holds 300, which u8 cannot hold".
  [[nodiscard]] std::string describe() const;
};

/// Returns an entry of `from` that does not fit type `to`, or else one that is a rounded integer, or else nothing.
/// It reads no entries if every value of their type fits.
std::optional<Loss> find_loss(const ConstMatrixRef& from, ElementType to);

}  // namespace bsp
