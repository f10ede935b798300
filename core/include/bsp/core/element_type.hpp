/// \file
/// The types that the entries of a matrix can have.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace bsp {

/// How one entry of a matrix is stored. `bf16` is bfloat16, the upper half of a float.
enum class ElementType : std::uint8_t { f64, f32, f16, bf16, i8, i16, i32, i64, u8, u16, u32, u64 };

/// The bits of an IEEE 754 half-precision number. It is a storage type, with no arithmetic.
struct Float16 {
  /// The sign, five bits of exponent and ten of fraction.
  std::uint16_t bits = 0;

  /// Returns the Float16 that is nearest to `value`, with ties to even. Values past its range become infinite.
  static Float16 nearest(double value);
  /// Returns the value as a float, which holds it exactly.
  explicit operator float() const;
};

/// The bits of a bfloat16 number. It is a storage type, with no arithmetic.
struct BFloat16 {
  /// The sign, eight bits of exponent and seven of fraction.
  std::uint16_t bits = 0;

  /// Returns the BFloat16 that is nearest to `value`, with ties to even. Values past its range become infinite.
  static BFloat16 nearest(double value);
  /// Returns the value as a float, which holds it exactly.
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

/// A C++ type that has an ElementType.
template <class T>
concept Element = std::is_same_v<T, double> || std::is_same_v<T, float> || std::is_same_v<T, Float16> ||
                  std::is_same_v<T, BFloat16> || (std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8);

/// The ElementType of the C++ type T.
template <Element T>
inline constexpr ElementType element_type_of = [] {
  if constexpr (std::is_integral_v<T>) {  // NOLINT(bugprone-branch-clone): discarded branches look alike to it
    const auto narrowest = static_cast<int>(std::is_signed_v<T> ? ElementType::i8 : ElementType::u8);
    return static_cast<ElementType>(narrowest + std::countr_zero(sizeof(T)));
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == sizeof(double) ? ElementType::f64 : ElementType::f32;
  } else {
    return std::is_same_v<T, Float16> ? ElementType::f16 : ElementType::bf16;
  }
}();

/// Calls `visit` with a zero of the C++ type that `type` stands for, and returns its result.
template <class Visit>
constexpr decltype(auto) with_element_type(ElementType type, Visit visit) {
  // clang-format off
  switch (type) {  // NOLINTBEGIN(bugprone-branch-clone): each branch has another type
    case ElementType::f64: return visit(double{});
    case ElementType::f32: return visit(float{});
    case ElementType::f16: return visit(Float16{});
    case ElementType::bf16: return visit(BFloat16{});
    case ElementType::i8: return visit(std::int8_t{});
    case ElementType::i16: return visit(std::int16_t{});
    case ElementType::i32: return visit(std::int32_t{});
    case ElementType::i64: return visit(std::int64_t{});
    case ElementType::u8: return visit(std::uint8_t{});
    case ElementType::u16: return visit(std::uint16_t{});
    case ElementType::u32: return visit(std::uint32_t{});
    case ElementType::u64: return visit(std::uint64_t{});
  }  // NOLINTEND(bugprone-branch-clone)
  // clang-format on
  throw std::invalid_argument("an ElementType has an unknown value");
}

/// Returns the bytes that one entry takes.
constexpr std::size_t size_of(ElementType type) {
  return with_element_type(type, [](auto zero) { return sizeof zero; });
}

/// Returns true for the signed and the unsigned integer types.
constexpr bool is_integer(ElementType type) { return type >= ElementType::i8; }

/// Returns the name that --dtype and `.rows` files use, such as "f32".
std::string_view name_of(ElementType type);

/// Returns the names of all types, in the order of the enumeration.
std::vector<std::string> element_type_names();

/// Returns the type that name_of() calls `name`, or nothing if there is none.
std::optional<ElementType> element_type_named(std::string_view name);

/// Returns f64 or f32: the type in which a product of these two is computed.
///
/// The result is NumPy's promoted type, except that f16 and bf16 become f32 and that two integer types give f64.
constexpr ElementType promoted(ElementType left, ElementType right) {
  const auto fits_a_float = [](ElementType type) { return size_of(type) <= 2 || type == ElementType::f32; };
  const bool has_a_fraction = !is_integer(left) || !is_integer(right);
  return has_a_fraction && fits_a_float(left) && fits_a_float(right) ? ElementType::f32 : ElementType::f64;
}

/// Returns NumPy's promoted type for two integer types: the narrowest that holds both, or f64 if there is none.
constexpr ElementType promoted_integers(ElementType left, ElementType right) {
  const ElementType first = std::min(left, right);
  const ElementType second = std::max(left, right);
  if (first >= ElementType::u8 || second < ElementType::u8) return second;
  if (second == ElementType::u64) return ElementType::f64;
  const int twice_as_wide = static_cast<int>(ElementType::i16) + std::countr_zero(size_of(second));
  return std::max(first, static_cast<ElementType>(twice_as_wide));
}

}  // namespace bsp
