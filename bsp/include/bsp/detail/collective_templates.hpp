// The templates of bsp::Collectives.
#pragma once

#include <bsp/collectives.hpp>  // NOLINT(misc-header-include-cycle)

namespace bsp {

template <Encodable T>
T Collectives::broadcast(int root, const T& value) {
  checked_member(root, "broadcast() from");
  Writer& own = encoder();
  if (index_ == root) own.write(value);
  T result{};
  spread(detail::CallSignature::of<T>(Collective::broadcast, root), detail::decode_into(result));
  return result;
}

template <class T>
detail::Addressed Collectives::address(int member, const T& value) {
  Writer& out = encoder();
  out.write(value);
  return {member, out.take()};
}

template <Encodable T>
std::vector<T> Collectives::gather(int root, const T& value) {
  std::vector<detail::Addressed> outgoing;
  outgoing.push_back(address(checked_member(root, "gather() to"), value));
  std::vector<T> values;
  exchange(detail::CallSignature::of<T>(Collective::gather, root), std::move(outgoing),
           [&](int /*member*/, Reader& in) { values.push_back(detail::read_whole<T>(in)); });
  return values;
}

template <class T>
std::vector<T> Collectives::gather_everywhere(detail::CallSignature call, const T& value) {
  encoder().write(value);
  std::vector<T> values;
  values.reserve(static_cast<std::size_t>(count_));
  spread(call, [&](int /*member*/, Reader& in) { values.push_back(detail::read_whole<T>(in)); });
  return values;
}

template <Encodable T>
std::vector<T> Collectives::all_gather(const T& value) {
  return gather_everywhere(detail::CallSignature::of<T>(Collective::all_gather), value);
}

template <Encodable T>
T Collectives::scatter(int root, const std::vector<T>& values) {
  std::vector<detail::Addressed> outgoing;
  if (index_ == checked_member(root, "scatter() from")) {
    require_one_for_each(values.size(), "scatter()");
    for (int member = 0; member < count_; ++member)
      outgoing.push_back(address<T>(member, values[static_cast<std::size_t>(member)]));
  }
  T result{};
  exchange(detail::CallSignature::of<T>(Collective::scatter, root), std::move(outgoing), detail::decode_into(result));
  return result;
}

template <Encodable T>
std::vector<T> Collectives::all_to_all(std::vector<T> values) {
  require_one_for_each(values.size(), "all_to_all()");
  std::vector<detail::Addressed> outgoing;
  for (int step = 1; step < count_; ++step) {
    // Each member starts with another, so that no receiver gets everything at once.
    const int member = (index_ + step) % count_;
    const T value = std::move(values[static_cast<std::size_t>(member)]);
    outgoing.push_back(address(member, value));
  }
  exchange(detail::CallSignature::of<T>(Collective::all_to_all), std::move(outgoing),
           [&](int member, Reader& in) { values[static_cast<std::size_t>(member)] = detail::read_whole<T>(in); });
  return values;
}

template <class T, class Fold>
std::optional<T> Collectives::fold_over_members(Collective call, int root, bool gets_result, const T& value,
                                                Fold& fold) {
  const auto signature = detail::CallSignature::of<T, Fold>(call, root);
  if constexpr (detail::Entrywise<T, Fold>) {
    std::optional<T> result = T{};
    const std::span<const typename T::value_type> entries(value);
    fold_entries(signature, {entries, fold, detail::sink_for(*result, gets_result ? entries.size() : 0)});
    if (!gets_result) result.reset();
    return result;
  } else {
    encoder().write(value);
    detail::TotalOf<T, Fold> total(fold);
    fold_encoded(signature, total, detail::FoldsEverywhere<T, Fold>);
    if (!gets_result) total.clear();
    return std::move(total.result);
  }
}

template <Encodable T, FoldOf<T> Fold>
std::optional<T> Collectives::reduce(int root, const T& value, Fold fold) {
  return fold_over_members(Collective::reduce, root, index_ == checked_member(root, "reduce() to"), value, fold);
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): every member gets a result
template <Encodable T, FoldOf<T> Fold>
T Collectives::all_reduce(const T& value, Fold fold) {
  return *fold_over_members(Collective::all_reduce, 0, true, value, fold);
}

template <Encodable T, FoldOf<T> Fold>
T Collectives::scan(const T& value, Fold fold) {
  return *fold_over_members(Collective::scan, 0, true, value, fold);
}
// NOLINTEND(bugprone-unchecked-optional-access)

template <Encodable T, FoldOf<T> Fold>
std::optional<T> Collectives::exclusive_scan(const T& value, Fold fold) {
  return fold_over_members(Collective::exclusive_scan, 0, index_ != 0, value, fold);
}

template <Plain T, std::size_t extent, FoldOf<T> Fold>
  requires(!std::is_const_v<T>)
void Collectives::all_reduce(std::span<T, extent> values, Fold fold) {
  all_reduce(std::span<const T>(values), std::span<T>(values), fold);
}

template <Plain T, FoldOf<T> Fold>
void Collectives::all_reduce(std::span<const T> values, std::span<T> totals, Fold fold) {
  detail::require_equal_lengths(values.size(), totals.size());
  fold_entries(detail::CallSignature::of<std::span<T>, Fold>(Collective::all_reduce),
               {values, fold, detail::sink_over(totals)});
}

template <std::ranges::contiguous_range Values, FoldOf<std::ranges::range_value_t<Values>> Fold>
std::vector<std::ranges::range_value_t<Values>> Collectives::reduce_scatter(const Values& values, Fold fold) {
  using T = std::ranges::range_value_t<Values>;
  static_assert(detail::require_codec<T>());
  const auto call = detail::CallSignature::of<T, Fold>(Collective::reduce_scatter);
  const std::span<const T> entries(values);
  if constexpr (detail::PlainEntry<T>) {
    std::vector<T> result;
    fold_entries(call, {entries, fold, detail::sink_for(result, part_of(entries.size(), index_).size())});
    return result;
  } else {
    return fold_parts(call, entries, fold);
  }
}

/// Each member gets its part from all the others, behind the length of the whole, and folds those as they are decoded.
template <class T, class Fold>
std::vector<T> Collectives::fold_parts(detail::CallSignature call, std::span<const T> values, Fold& fold) {
  std::vector<detail::Addressed> outgoing;
  for (int member = 0; member < count_; ++member) {
    const io::Range part = part_of(values.size(), member);
    Writer& out = encoder();
    out.write_size(values.size());
    for (const T& value : values.subspan(part.begin, part.size())) out.write(value);
    outgoing.push_back({member, out.take()});
  }
  std::vector<T> totals;
  exchange(call, std::move(outgoing), [&](int member, Reader& in) {
    detail::require_equal_lengths(values.size(), in.read_size());
    for (std::size_t entry = 0; entry < part_of(values.size(), index_).size(); ++entry) {
      T next = in.read<T>();
      if (member == 0) {
        totals.push_back(std::move(next));
      } else {
        totals[entry] = fold(T(std::move(totals[entry])), std::as_const(next));
      }
    }
  });
  return totals;
}

}  // namespace bsp
