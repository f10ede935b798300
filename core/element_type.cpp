#include <algorithm>
#include <array>
#include <cmath>

#include <bsp/core/element_type.hpp>

namespace bsp {
namespace {

constexpr std::array<std::string_view, 12> names{"f64", "f32", "f16", "bf16", "i8",  "i16",
                                                 "i32", "i64", "u8",  "u16",  "u32", "u64"};

/// Rounds `value` to a 16-bit binary format with `fraction_bits` bits after the point. Rounding straight from the
/// double avoids the second rounding that a detour through float would add.
std::uint16_t round_to_16_bits(double value, int fraction_bits) {
  const int exponent_bits = 15 - fraction_bits;
  const int least_exponent = 2 - (1 << (exponent_bits - 1));
  const int infinity = ((1 << exponent_bits) - 1) << fraction_bits;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return static_cast<std::uint16_t>(sign | infinity | 1 << (fraction_bits - 1));
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
  const int exponent = std::max(static_cast<int>(bits >> 52) - 1023, least_exponent);
  if (exponent > 1 - least_exponent) return static_cast<std::uint16_t>(sign | infinity);
  // Adding a power of two whose last bit is worth one step of the format makes the processor round to that step.
  const auto shifter = static_cast<std::uint64_t>(1023 + 52 + exponent - fraction_bits) << 52;
  const auto steps = std::bit_cast<std::uint64_t>(std::abs(value) + std::bit_cast<double>(shifter)) - shifter;
  // The leading bit of `steps` adds one to the exponent field, and so does a carry out of the fraction.
  return static_cast<std::uint16_t>(sign | (((exponent - least_exponent) << fraction_bits) + static_cast<int>(steps)));
}

}  // namespace

Float16 Float16::nearest(double value) { return {round_to_16_bits(value, 10)}; }
BFloat16 BFloat16::nearest(double value) { return {round_to_16_bits(value, 7)}; }

Float16::operator float() const {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t magnitude = (bits & 0x7fffU) << 13;
  const bool is_finite = (bits & 0x7c00U) != 0x7c00U;
  if (!is_finite) return std::bit_cast<float>(sign | 0x7f800000U | magnitude);
  // The factor is the difference between the two formats' exponent biases. It also normalises subnormal numbers.
  return std::bit_cast<float>(sign | magnitude) * 0x1p112F;
}

std::string_view name_of(ElementType type) { return names.at(static_cast<std::size_t>(type)); }

std::vector<std::string> element_type_names() { return {names.begin(), names.end()}; }

std::optional<ElementType> element_type_named(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<ElementType>(found - names.begin());
}

}  // namespace bsp
