#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include <bsp/core/convert.hpp>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace bsp {
namespace {

template <class T>
constexpr bool has_16_bit_format = std::is_class_v<T>;

/// Returns the entry as a built-in number.
template <class T>
auto number(T entry) {
  if constexpr (has_16_bit_format<T>) {
    return static_cast<float>(entry);
  } else {
    return entry;
  }
}

template <class T>
T load(const void* run, std::size_t index) {
  T entry;
  std::memcpy(&entry, static_cast<const std::byte*>(run) + index * sizeof(T), sizeof(T));
  return entry;
}

template <class Integer, class Number>
bool holds_exactly(Number value) {
  if constexpr (std::is_integral_v<Number>) {
    return std::in_range<Integer>(value);
  } else {
    constexpr auto top_bit = std::numeric_limits<Integer>::max() / 2 + 1;
    constexpr auto past_the_largest = 2 * static_cast<Number>(top_bit);
    return value >= static_cast<Number>(std::numeric_limits<Integer>::min()) && value < past_the_largest &&
           static_cast<Number>(static_cast<Integer>(value)) == value;
  }
}

template <class To, class From>
To cast(From entry) {
  const auto value = number(entry);
  if constexpr (has_16_bit_format<To>) {
    return To::nearest(static_cast<double>(value));
  } else if constexpr (std::is_integral_v<To>) {
    return holds_exactly<To>(value) ? static_cast<To>(value) : To{};
  } else {
    return static_cast<To>(value);
  }
}

/// Converts `count` entries that lie next to each other. `from` need not be aligned.
using RunConverter = void (*)(const void* from, void* to, std::size_t count);

template <class From, class To>
[[gnu::always_inline]] inline void convert_entries(const void* from, void* to, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) static_cast<To*>(to)[index] = cast<To>(load<From>(from, index));
}

template <class From, class To>
void convert_run(const void* from, void* to, std::size_t count) {
  if constexpr (std::is_same_v<From, To>) {
    std::memcpy(to, from, count * sizeof(To));
  } else {
    convert_entries<From, To>(from, to, count);
  }
}

#ifdef __x86_64__
template <class From, class To>
[[gnu::target("avx2,f16c")]] void convert_run_with_avx2(const void* from, void* to, std::size_t count) {
  const auto* source = static_cast<const std::byte*>(from);
  auto* target = static_cast<To*>(to);
  if constexpr (std::is_same_v<From, Float16>) {
    for (; count >= 8; count -= 8, source += 8 * sizeof(From), target += 8) {
      const __m256 floats = _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source)));
      if constexpr (std::is_same_v<To, float>) {
        _mm256_storeu_ps(target, floats);
      } else {
        _mm256_storeu_pd(target, _mm256_cvtps_pd(_mm256_castps256_ps128(floats)));
        _mm256_storeu_pd(target + 4, _mm256_cvtps_pd(_mm256_extractf128_ps(floats, 1)));
      }
    }
  }
  convert_entries<From, To>(source, target, count);
}

/// Copies entries of eight bytes from columns to rows, two rows of four at a time. The rows come in multiples of eight,
/// so that each cache line of a column is read once, and the columns in multiples of four.
[[gnu::target("avx")]] void turn_with_avx(const ConstMatrixRef& from, const MatrixRef& to) {
  constexpr std::size_t band_cols = 64;
  const std::size_t in = from.stride;
  const std::size_t out = to.stride;
  for (std::size_t band = 0; band < from.cols; band += band_cols) {
    const std::size_t end = std::min(from.cols, band + band_cols);
    for (std::size_t top = 0; top < from.rows; top += 8) {
      for (std::size_t col = band; col < end; col += 4) {
        for (std::size_t row = top; row < top + 8; row += 2) {
          const double* const source = static_cast<const double*>(from.data) + col * in + row;
          double* const target = static_cast<double*>(to.data) + row * out + col;
          const __m256d even = _mm256_loadu2_m128d(source + 2 * in, source);
          const __m256d odd = _mm256_loadu2_m128d(source + 3 * in, source + in);
          _mm256_storeu_pd(target, _mm256_unpacklo_pd(even, odd));
          _mm256_storeu_pd(target + out, _mm256_unpackhi_pd(even, odd));
        }
      }
    }
  }
}
#endif

RunConverter converter_for(ElementType from, ElementType to) {
  return with_element_type(from, [&]<class From>(From) {
    return with_element_type(to, []<class To>(To) -> RunConverter {
#ifdef __x86_64__
      if constexpr (std::is_floating_point_v<To> && !std::is_same_v<From, To>) {
        if (__builtin_cpu_supports("avx2")) return convert_run_with_avx2<From, To>;
      }
#endif
      return convert_run<From, To>;
    });
  });
}

/// Copies `from` to `to` as little-endian rows with no gaps. `Bits` is an unsigned type of the entries' size.
template <class Bits>
void gather_rows(const ConstMatrixRef& from, Bits* to) {
  const std::size_t lines = from.by_columns ? from.cols : from.rows;
  const std::size_t length = from.by_columns ? from.rows : from.cols;
  const std::size_t line_step = from.by_columns ? 1 : from.cols;
  const std::size_t entry_step = from.by_columns ? from.cols : 1;
  for (std::size_t line = 0; line < lines; ++line) {
    for (std::size_t index = 0; index < length; ++index)
      to[line * line_step + index * entry_step] = load<Bits>(from.data, line * from.stride + index);
  }
  if (!from.big_endian) return;
  for (std::size_t index = 0; index < lines * length; ++index)
    to[index] = static_cast<Bits>(__builtin_bswap64(to[index]) >> (64 - 8 * sizeof(Bits)));
}

/// Calls `visit(run, row, col, count)` for runs that together hold all entries of `from`. Each run is a part of one
/// row, with little-endian entries that lie next to each other.
template <class Visit>
void for_each_run(const ConstMatrixRef& from, Visit visit) {
  if (from.cols == 0) return;
  if (!from.by_columns && !from.big_endian) {
    const std::size_t row_bytes = from.stride * size_of(from.type);
    for (std::size_t row = 0; row < from.rows; ++row)
      visit(static_cast<const std::byte*>(from.data) + row * row_bytes, row, std::size_t{0}, from.cols);
    return;
  }
  // A square of this side stays in the first-level cache while it is turned.
  constexpr std::size_t side = 32;
  const auto visit_squares = [&]<class Bits>(Bits) {
    std::array<Bits, side * side> square;
    for (std::size_t col = 0; col < from.cols; col += side) {
      for (std::size_t top = 0; top < from.rows; top += side) {
        const auto part = from.part(top, col, std::min(side, from.rows - top), std::min(side, from.cols - col));
        gather_rows(part, square.data());
        for (std::size_t row = 0; row < part.rows; ++row) visit(&square[row * part.cols], top + row, col, part.cols);
      }
    }
  };
  const std::size_t size = size_of(from.type);
  if (size == 8) return visit_squares(std::uint64_t{});
  if (size == 4) return visit_squares(std::uint32_t{});
  size == 2 ? visit_squares(std::uint16_t{}) : visit_squares(std::uint8_t{});
}

template <class To, class From>
std::optional<Loss::Kind> loss_of(From entry) {
  const auto value = number(entry);
  if constexpr (std::is_integral_v<To>) {
    if (!holds_exactly<To>(value)) return Loss::Kind::does_not_fit;
  } else {
    const auto converted = number(cast<To>(entry));
    if (std::isinf(converted) && !std::isinf(value)) return Loss::Kind::does_not_fit;
    if constexpr (std::is_integral_v<From>) {
      if (!holds_exactly<From>(converted) || static_cast<From>(converted) != value) return Loss::Kind::rounded_integer;
    }
  }
  return std::nullopt;
}

/// Returns the index of the run's first entry that suffers `kind` of loss, or `count`.
using LossFinder = std::size_t (*)(const void* run, std::size_t count, Loss::Kind kind);

template <class From, class To>
std::size_t find_in_run(const void* run, std::size_t count, Loss::Kind kind) {
  if constexpr (std::is_same_v<From, double> && std::is_same_v<To, float>) {
    // Results are narrowed like this all the time, and nearly always fit. This loop can be vectorised.
    unsigned overflows = 0;
    for (std::size_t at = 0; at < count; ++at)
      overflows |= std::abs(static_cast<float>(load<double>(run, at))) == INFINITY ? 1 : 0;
    if (overflows == 0) return count;
  }
  std::size_t index = 0;
  while (index < count && loss_of<To>(load<From>(run, index)) != kind) ++index;
  return index;
}

/// Returns true if every value of type `from` lies within the finite range of type `to`.
bool fits_range(ElementType from, ElementType to) {
  if (to == ElementType::f64 || from == to) return true;
  if (to == ElementType::f32) return from != ElementType::f64;
  if (to == ElementType::bf16) return from != ElementType::f64 && from != ElementType::f32;
  if (to == ElementType::f16) return size_of(from) == 1 || from == ElementType::i16;
  const auto is_signed = [](ElementType type) { return type < ElementType::u8; };
  return is_integer(from) && size_of(from) < size_of(to) && (is_signed(to) || !is_signed(from));
}

bool may_round_integers(ElementType from, ElementType to) {
  return is_integer(from) && !is_integer(to) && size_of(from) >= size_of(to);
}

}  // namespace

void convert(const ConstMatrixRef& from, const MatrixRef& to) {
  if (to.by_columns) return convert(from.transposed(), to.transposed());
  if (from.rows == 0 || from.cols == 0) return;
#ifdef __x86_64__
  if (from.by_columns && !from.big_endian && from.type == to.type && size_of(to.type) == sizeof(double) &&
      to.rows >= 8 && to.cols >= 4 && __builtin_cpu_supports("avx")) {
    const std::size_t rows = to.rows / 8 * 8;
    const std::size_t cols = to.cols / 4 * 4;
    turn_with_avx(from.part(0, 0, rows, cols), to);
    convert(from.part(0, cols, rows, to.cols - cols), to.part(0, cols, rows, to.cols - cols));
    return convert(from.part(rows, 0, to.rows - rows, to.cols), to.part(rows, 0, to.rows - rows, to.cols));
  }
#endif
  const RunConverter converter = converter_for(from.type, to.type);
  if (!from.by_columns && !from.big_endian && from.stride == from.cols && to.stride == to.cols)
    return converter(from.data, to.data, from.rows * from.cols);
  const std::size_t size = size_of(to.type);
  for_each_run(from, [&](const void* run, std::size_t row, std::size_t col, std::size_t count) {
    converter(run, static_cast<std::byte*>(to.data) + (row * to.stride + col) * size, count);
  });
}

std::string Loss::describe() const {
  return fmt::format("row {}, column {} holds {}, which {} {}", row, col, value, name_of(wanted),
                     kind == Kind::does_not_fit ? "cannot hold" : "holds only rounded");
}

std::optional<Loss> find_loss(const ConstMatrixRef& from, ElementType to) {
  const LossFinder finder = with_element_type(from.type, [&]<class From>(From) {
    return with_element_type(to, []<class To>(To) -> LossFinder { return find_in_run<From, To>; });
  });
  std::optional<Loss> loss;
  const auto search = [&](Loss::Kind kind) {
    for_each_run(from, [&](const void* run, std::size_t row, std::size_t col, std::size_t count) {
      const std::size_t index = loss ? count : finder(run, count, kind);
      if (index == count) return;
      const auto text = [&]<class T>(T) { return fmt::format("{}", number(load<T>(run, index))); };
      loss = {kind, row, col + index, with_element_type(from.type, text), to};
    });
  };
  if (!fits_range(from.type, to)) search(Loss::Kind::does_not_fit);
  if (!loss && may_round_integers(from.type, to)) search(Loss::Kind::rounded_integer);
  return loss;
}

}  // namespace bsp
