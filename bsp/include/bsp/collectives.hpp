#pragma once

#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

#include <bsp/channel.hpp>
#include <bsp/detail/collective_parts.hpp>
#include <bsp/io/shape.hpp>

namespace bsp {
namespace detail {
class GroupState;
}

/// The calls that all members of a Group make together. A Peer has them too, for the group of all peers.
///
/// Every member must make the same call, with the same `root`, types and fold, and each call blocks until all have
/// made it. It leaves the inbox, unsent messages and Peer::superstep() alone. A `root` is an index in the group, and
/// one that is not throws MisuseError.
///
/// Values are folded in the order of the members, from the left. The result therefore has the same bits on every
/// member and in every run, whatever the transport and the hosts. A running total may be encoded on its way, so that
/// assumes a codec which loses nothing.
///
/// The job fails if members make different calls, if they wait for one another in different groups, or if a fold
/// throws. Catching the error does not prevent that, since every later call throws it again. A fold must not itself
/// call a collective.
class Collectives {
 public:
  /// Returns this member's number, from 0 to count() - 1.
  [[nodiscard]] int index() const { return index_; }
  /// Returns the number of members.
  [[nodiscard]] int count() const { return count_; }

  /// Returns once every member has called it. Unlike Peer::sync(), it delivers no messages.
  void barrier();

  /// Returns the `value` that member `root` gave. The values of the others are ignored.
  template <Encodable T>
  T broadcast(int root, const T& value);
  /// Returns every member's `value`, in order, at `root`, and an empty vector at the others.
  template <Encodable T>
  std::vector<T> gather(int root, const T& value);
  /// Returns every member's `value`, in order, at every member.
  template <Encodable T>
  std::vector<T> all_gather(const T& value);
  /// Returns `values[index()]` of member `root`. The values of the others are ignored, and may be empty. Throws
  /// MisuseError at the root unless it gives one value for each member.
  template <Encodable T>
  T scatter(int root, const std::vector<T>& values);
  /// Sends `values[m]` to member m, and returns what each member sent to this one, in order. Move the vector in to
  /// spare a copy. Throws MisuseError unless there is one value for each member.
  template <Encodable T>
  std::vector<T> all_to_all(std::vector<T> values);

  /// Returns the fold of every member's `value` at `root`, and nothing at the others.
  template <Encodable T, FoldOf<T> Fold>
  std::optional<T> reduce(int root, const T& value, Fold fold);
  /// Returns the fold of every member's `value`, at every member.
  ///
  /// With Sum, Min or Max on a vector or a std::array of plain values, the members share the work, and the time hardly
  /// grows with their number. Other folds take one value after another. The same holds for reduce() and the scans.
  template <Encodable T, FoldOf<T> Fold>
  T all_reduce(const T& value, Fold fold);
  /// Replaces each of `values` by the fold of that entry over all members. The members share the work for any fold,
  /// and the memory that it takes does not grow with `values`. The job fails if their lengths differ.
  template <Plain T, std::size_t extent, FoldOf<T> Fold>
    requires(!std::is_const_v<T>)
  void all_reduce(std::span<T, extent> values, Fold fold);
  /// The same, but it leaves `values` alone and puts the folds into `totals`, which must not overlap them in part.
  /// Throws MisuseError if the two differ in length.
  template <Plain T, FoldOf<T> Fold>
  void all_reduce(std::span<const T> values, std::span<T> totals, Fold fold);
  /// Folds each entry of `values` over all members, and returns this member's part of the result.
  ///
  /// `values` is a vector, an Array, a span or any other contiguous range. The parts are those of Group::part() and
  /// Peer::split(), so with count() entries each member gets one. The job fails if the lengths differ.
  template <std::ranges::contiguous_range Values, FoldOf<std::ranges::range_value_t<Values>> Fold>
  std::vector<std::ranges::range_value_t<Values>> reduce_scatter(const Values& values, Fold fold);
  /// Returns the fold of the values of the members from 0 up to and including this one.
  template <Encodable T, FoldOf<T> Fold>
  T scan(const T& value, Fold fold);
  /// Returns the fold of the values of the members before this one, which is nothing at member 0.
  template <Encodable T, FoldOf<T> Fold>
  std::optional<T> exclusive_scan(const T& value, Fold fold);

 protected:
  /// Internal, as is all that follows.
  explicit Collectives(std::shared_ptr<detail::GroupState> group);
  /// Internal.
  [[nodiscard]] detail::GroupState& group() const { return *group_; }
  /// Internal. Returns `member`, or throws MisuseError with `role`, such as "gather() to", if there is no such member.
  int checked_member(int member, std::string_view role) const;  // NOLINT(modernize-use-nodiscard): also a check
  /// Internal. Does the work of all_gather().
  template <class T>
  std::vector<T> gather_everywhere(detail::CallSignature call, const T& value);
  /// Internal.
  [[nodiscard]] io::Range part_of(std::size_t total, int member) const {
    return io::split(total, static_cast<std::size_t>(count_), static_cast<std::size_t>(member));
  }

 private:
  /// Does any of the folds over whole values. The result is valid only if `gets_result`.
  template <class T, class Fold>
  std::optional<T> fold_over_members(Collective call, int root, bool gets_result, const T& value, Fold& fold);
  template <class T, class Fold>
  std::vector<T> fold_parts(detail::CallSignature call, std::span<const T> values, Fold& fold);
  template <class T>
  detail::Addressed address(int member, const T& value);

  void require_one_for_each(std::size_t values, std::string_view call) const;
  /// Returns the emptied writer whose contents the next call takes as this member's value.
  Writer& encoder();
  /// Gives every member the encoded value of the root in a broadcast, and otherwise those of all members.
  void spread(detail::CallSignature call, const detail::Decode& decode);
  void exchange(detail::CallSignature call, std::vector<detail::Addressed> outgoing, const detail::Decode& decode);
  void fold_encoded(detail::CallSignature call, detail::Total& total, bool folds_everywhere);
  void fold_entries(detail::CallSignature call, const detail::EntryFold& fold);

  std::shared_ptr<detail::GroupState> group_;
  int index_;
  int count_;
};

}  // namespace bsp

#include <bsp/detail/collective_templates.hpp>
