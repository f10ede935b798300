/// \file
/// Ready-made folds for channels and for collectives such as Collectives::all_reduce().
///
/// They work on vectors and std::arrays entry by entry. If any value is NaN the result is NaN, so that it does not
/// depend on where the NaN stood.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <bsp/error.hpp>

namespace bsp {
namespace detail {

template <class T>
bool is_nan(const T& value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return false;
}

inline void require_equal_lengths(std::size_t left, std::size_t right) {
  if (left != right)
    throw MisuseError("cannot fold vectors of " + std::to_string(left) + " and " + std::to_string(right) + " entries");
}

template <class Fold, class Entries>
Entries fold_entries(Fold fold, Entries left, const Entries& right) {
  require_equal_lengths(left.size(), right.size());
  for (std::size_t index = 0; index < left.size(); ++index) left[index] = fold(std::move(left[index]), right[index]);
  return left;
}

}  // namespace detail

/// Adds values with `+=`.
struct Sum {
  /// Returns the sum.
  template <class T>
    requires requires(T left, const T& right) { left += right; }
  T operator()(T left, const T& right) const {
    left += right;
    return left;
  }
  /// Returns the sums of the entries. Throws MisuseError if the lengths differ.
  template <class T>
  std::vector<T> operator()(std::vector<T> left, const std::vector<T>& right) const {
    return detail::fold_entries(*this, std::move(left), right);
  }
  /// The same for arrays.
  template <class T, std::size_t size>
  std::array<T, size> operator()(std::array<T, size> left, const std::array<T, size>& right) const {
    return detail::fold_entries(*this, std::move(left), right);
  }
};

/// Keeps the smallest value, by `<`.
struct Min {
  /// Returns the smaller value, or `left` if they are equal.
  template <class T>
  T operator()(T left, const T& right) const {
    return right < left || detail::is_nan(right) ? right : left;
  }
  /// Returns the minima of the entries. Throws MisuseError if the lengths differ.
  template <class T>
  std::vector<T> operator()(std::vector<T> left, const std::vector<T>& right) const {
    return detail::fold_entries(*this, std::move(left), right);
  }
  /// The same for arrays.
  template <class T, std::size_t size>
  std::array<T, size> operator()(std::array<T, size> left, const std::array<T, size>& right) const {
    return detail::fold_entries(*this, std::move(left), right);
  }
};

/// Keeps the largest value, by `<`.
struct Max {
  /// Returns the larger value, or `left` if they are equal.
  template <class T>
  T operator()(T left, const T& right) const {
    return left < right || detail::is_nan(right) ? right : left;
  }
  /// Returns the maxima of the entries. Throws MisuseError if the lengths differ.
  template <class T>
  std::vector<T> operator()(std::vector<T> left, const std::vector<T>& right) const {
    return detail::fold_entries(*this, std::move(left), right);
  }
  /// The same for arrays.
  template <class T, std::size_t size>
  std::array<T, size> operator()(std::array<T, size> left, const std::array<T, size>& right) const {
    return detail::fold_entries(*this, std::move(left), right);
  }
};

/// Folds `value` into `total`, or starts `total` with it if that is empty. A fold then needs no neutral element.
template <class T, class Fold>
void fold_into(std::optional<T>& total, const T& value) {
  total = total ? T(Fold{}(std::move(*total), value)) : value;
}

}  // namespace bsp
