#pragma once

#include <cstdint>
#include <string_view>

#include <bsp/detail/tag.hpp>

namespace bsp {

/// The base of every constant that names something across the processes of a job, such as a Channel or an Input.
///
/// A library can derive handles of its own from it, with the derived class as `Handle`.
template <class Handle>
class Named {
 public:
  /// The text of `name` is not copied, so it must outlive the job. A string literal does.
  constexpr explicit Named(std::string_view name) : tag_(detail::Tag::of<Handle>(name)) {}  // NOLINT(bugprone-crtp-*)

  /// Returns the name that the handle was given.
  [[nodiscard]] constexpr std::string_view name() const { return tag_.name; }
  /// Returns a hash of the name and the handle's type, which is the same in every process of a job.
  [[nodiscard]] constexpr std::uint64_t id() const { return tag_.hash; }
  /// Internal.
  [[nodiscard]] constexpr const detail::Tag& tag() const { return tag_; }

 private:
  detail::Tag tag_;
};

}  // namespace bsp
