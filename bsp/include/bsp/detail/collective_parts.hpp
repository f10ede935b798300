// How the templates of bsp::Collectives hand their types to the runtime, which knows only bytes.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <optional>
#include <span>

#include <bsp/codec.hpp>
#include <bsp/cost.hpp>
#include <bsp/detail/tag.hpp>
#include <bsp/folds.hpp>

namespace bsp::detail {

/// The call that a member is making. Members compare theirs as they meet, so none goes on unless all agree.
struct CallSignature {
  template <class T, class Fold = void>
  static constexpr CallSignature of(Collective call, int root = 0) {
    constexpr std::uint64_t type = hash_name(type_name<T>(), hash_name(type_name<Fold>()));
    return {call, root, type};
  }

  Collective call = Collective::sync;
  std::int32_t root = 0;
  std::uint64_t type = 0;

  friend bool operator==(const CallSignature&, const CallSignature&) = default;
};

/// Is called with the encoded value of one member after another.
using Decode = std::function<void(int member, Reader& value)>;

/// Returns a Decode for the one value of a call. `result` must be as it was default-constructed.
template <class T>
Decode decode_into(T& result) {
  return [&result](int /*member*/, Reader& value) {
    value.read(result);
    if (value.remaining() != 0) Reader::fail();
  };
}

struct Addressed {
  int member = 0;
  Packet packet;
};

/// The running result of a fold over whole values.
class Total {
 public:
  /// Folds in the encoded value, or starts with it.
  virtual void add(Reader& value) = 0;
  /// There must be a result by now.
  virtual void encode(Writer& out) const = 0;
  virtual void clear() = 0;

 protected:
  ~Total() = default;
};

template <class T, class Fold>
class TotalOf final : public Total {
 public:
  explicit TotalOf(Fold& fold) : fold_(&fold) {}

  void add(Reader& value) override {
    T next = read_whole<T>(value);
    if (result) {
      *result = (*fold_)(std::move(*result), std::as_const(next));
    } else {
      result.emplace(std::move(next));
    }
  }
  void encode(Writer& out) const override { out.write(*result); }  // NOLINT(bugprone-unchecked-optional-access)
  void clear() override { result.reset(); }

  std::optional<T> result;

 private:
  Fold* fold_;
};

/// A type whose values can travel and be folded as they lie in memory.
template <class T>
concept PlainEntry = Plain<T> && Codec<T>::bytewise && std::default_initializable<T> && !std::same_as<T, bool>;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t size>
inline constexpr bool is_std_array<std::array<T, size>> = true;

template <class Fold>
concept BuiltInFold = std::same_as<Fold, Sum> || std::same_as<Fold, Min> || std::same_as<Fold, Max>;

/// Each member can do such a fold for itself. Any other type may hold what differs between processes, such as the order
/// of a hash table, so it is folded in one place. The second case admits a std::pair of numbers.
template <class T, class Fold>
concept FoldsEverywhere = sizeof(T) <= 256 && (std::is_trivially_copyable_v<T> ||
                                               (BuiltInFold<Fold> && std::is_trivially_copy_constructible_v<T>));

/// The members can share out such a fold, because each entry of its result depends on that entry alone.
template <class T, class Fold>
concept Entrywise =
    BuiltInFold<Fold> && (is_a<T, std::vector> || is_std_array<T>) && PlainEntry<typename T::value_type>;

/// One member's part in a fold of plain entries.
struct EntryFold {
  template <class Entry, class Fold>
  EntryFold(std::span<const Entry> own, Fold& fold, std::function<void(std::span<const std::byte>)> sink)
      : entries(std::as_bytes(own)), entry_bytes(sizeof(Entry)), deliver(std::move(sink)) {
    combine = [&fold](std::span<std::byte> out, const std::byte* left, const std::byte* right) {
      // Runs of a fixed length are vectorised even at -O2.
      constexpr std::size_t run = std::max<std::size_t>(1, 16 / sizeof(Entry));
      const std::size_t in_runs = out.size() - out.size() % (run * sizeof(Entry));
      combine_runs<Entry, run>(fold, out.first(in_runs), left, right);
      combine_runs<Entry, 1>(fold, out.subspan(in_runs), left + in_runs, right + in_runs);
    };
  }

  std::span<const std::byte> entries;
  std::size_t entry_bytes;
  /// Folds the entries of `left` and `right` into `out`, which may be `left`. None of them need be aligned.
  std::function<void(std::span<std::byte> out, const std::byte* left, const std::byte* right)> combine;
  /// Takes this member's part of the result, one piece after another.
  std::function<void(std::span<const std::byte>)> deliver;

 private:
  template <class Entry, std::size_t run, class Fold>
  static void combine_runs(Fold& fold, std::span<std::byte> out, const std::byte* left, const std::byte* right) {
    for (std::size_t at = 0; at < out.size(); at += run * sizeof(Entry)) {
      std::array<Entry, run> totals;
      std::array<Entry, run> next;
      std::memcpy(static_cast<void*>(&totals), left + at, sizeof totals);
      std::memcpy(static_cast<void*>(&next), right + at, sizeof next);
      for (std::size_t index = 0; index < run; ++index)
        totals[index] = fold(std::move(totals[index]), std::as_const(next[index]));
      std::memcpy(out.data() + at, &totals, sizeof totals);
    }
  }
};

/// Returns a sink that fills `entries` from the start.
template <class Entry>
auto sink_over(std::span<Entry> entries) {
  return [next = std::as_writable_bytes(entries).data()](std::span<const std::byte> piece) mutable {
    next = copy_evenly(piece, next);
  };
}

/// Returns a sink that builds `result`, which will have `size` entries.
template <class Entry>
auto sink_for(std::vector<Entry>& result, std::size_t size) {
  reserve_in_huge_pages(result, size);
  return [&result](std::span<const std::byte> piece) { append_entries(result, piece); };
}

template <class Entry, std::size_t length>
auto sink_for(std::array<Entry, length>& result, std::size_t /*size*/) {
  return sink_over(std::span<Entry>(result));
}

}  // namespace bsp::detail
