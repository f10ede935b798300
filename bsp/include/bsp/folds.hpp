// Ready-made folds for combined channels and all_reduce. On vectors they work entry by entry.
// A NaN spreads through each of them, since the result must not depend on where it stood.
#pragma once

#include <cmath>
#include <cstddef>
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

template <class Fold, class T>
std::vector<T> fold_entries(Fold fold, std::vector<T> left, const std::vector<T>& right) {
  if (left.size() != right.size()) {
    throw MisuseError("cannot fold vectors of " + std::to_string(left.size()) + " and " + std::to_string(right.size()) +
                      " entries");
  }
  for (std::size_t index = 0; index < left.size(); ++index) left[index] = fold(std::move(left[index]), right[index]);
  return left;
}

}  // namespace detail

struct Sum {
  template <class T>
    requires requires(T left, const T& right) { left += right; }
  T operator()(T left, const T& right) const {
    left += right;
    return left;
  }
  template <class T>
  std::vector<T> operator()(std::vector<T> left, const std::vector<T>& right) const {
    return detail::fold_entries(*this, std::move(left), right);
  }
};

struct Min {
  template <class T>
  T operator()(T left, const T& right) const {
    return right < left || detail::is_nan(right) ? right : left;
  }
  template <class T>
  std::vector<T> operator()(std::vector<T> left, const std::vector<T>& right) const {
    return detail::fold_entries(*this, std::move(left), right);
  }
};

struct Max {
  template <class T>
  T operator()(T left, const T& right) const {
    return left < right || detail::is_nan(right) ? right : left;
  }
  template <class T>
  std::vector<T> operator()(std::vector<T> left, const std::vector<T>& right) const {
    return detail::fold_entries(*this, std::move(left), right);
  }
};

}  // namespace bsp
