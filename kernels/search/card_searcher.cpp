#include "kernels/search/card_searcher.hpp"

#include <map>

#include <bsp/core/convert.hpp>

#include "kernels/result.hpp"
#include "kernels/search/arguments.hpp"
#include "kernels/search/frame.hpp"

namespace bsp::kernels::search {
namespace {

/// This many blocks of threads keep a large card busy.
constexpr std::size_t wanted_blocks = 512;
/// The bound on a product in floats holds up to this many terms.
constexpr std::size_t most_card_width = std::size_t{1} << 22;

/// A buffer on the card that grows as it must, and is kept because allocating there is slow.
template <class T>
class Scratch {
 public:
  explicit Scratch(Device& device) : device_(&device) {}

  DeviceBuffer<T>& reserve(std::size_t size) {
    if (size <= buffer_.size()) return buffer_;
    buffer_ = {};
    return buffer_ = device_->allocate<T>(size);
  }

  T* upload(std::span<const T> values) {
    reserve(values.size()).write(0, values);
    return buffer_.data();
  }

 private:
  Device* device_;
  DeviceBuffer<T> buffer_;
};

/// The stored values of some rows on the card.
struct Uploaded {
  explicit Uploaded(Device& device) : values(device), lengths(device) {}

  Scratch<std::byte> values;
  Scratch<double> lengths;
  CardRows rows{};
};

/// The room on the card for one side of a search.
struct Side {
  explicit Side(Device& device) : passing(device), centred(device), biases(device) {}

  /// Rows that are not kept.
  Uploaded passing;
  Scratch<float> centred;
  Scratch<float> biases;
};

class CardSearcher final : public Searcher {
 public:
  CardSearcher(Device& device, std::unique_ptr<CardKernels> kernels, const SearchOptions& options,
               std::uint64_t card_bytes)
      : device_(device), kernels_(std::move(kernels)), options_(options), card_bytes_(card_bytes) {}

  [[nodiscard]] std::string engine() const override { return "CUDA, screening in f32"; }
  [[nodiscard]] bool pairs_mutually() const override { return false; }
  [[nodiscard]] SearchStatistics statistics() const override { return statistics_; }

  void search(const NumberedRows& queries, const NumberedRows& base, Pairing pairing, NeighbourLists& lists) override {
    require_valid_search(queries, base, pairing, lists);
    if (pairing == Pairing::mutual) throw std::invalid_argument("a GPU does not pair rows mutually");
    if (queries.values.rows == 0 || base.values.rows == 0) return;
    const Frame frame(base, row_routines(), options_.metric);
    const std::size_t most_lists = list_entries() / lists.k() + 1;
    for_each_piece(base, SIZE_MAX, [&](const NumberedRows& base_piece) {
      const CardRows base_rows = centre(keep(base_piece, false, base_), frame, base_);
      for_each_piece(queries, most_lists, [&](const NumberedRows& asked) {
        const std::size_t count = asked.values.rows;
        std::vector<double> ceilings(count);
        for (std::size_t query = 0; query < count; ++query) ceilings[query] = lists.limit(asked.first + query);
        const std::size_t parts =
            std::min({parts_of(wanted_blocks, parts_of(count, card_tile_queries)),
                      parts_of(base_rows.count, 4 * card_tile_rows), parts_of(most_lists, count)});
        const std::vector<CardNeighbour> found =
            screen({.queries = centre(upload(asked, true, queries_.passing), frame, queries_),
                    .base = base_rows,
                    .skips_self = pairing == Pairing::others,
                    .k = lists.k(),
                    .parts = parts,
                    .ceilings = ceilings_.upload(ceilings)},
                   frame);
        for (std::size_t at = 0; at < found.size(); ++at)
          lists.offer(asked.first + at / (parts * lists.k()), {found[at].key, found[at].id});
      });
    });
  }

  void assign(const NumberedRows& points, const Dense& centres, std::span<std::int32_t> labels,
              ClusterTotals& totals) override {
    require_valid_assignment(points, centres, labels, totals);
    const NumberedRows base{centres.ref()};
    const Frame frame(base, row_routines(), options_.metric);
    const CardRows centre_rows = centre(upload(base, false, base_.passing), frame, base_);
    double* const sums = sums_.upload(totals.sums.values);
    for_each_piece(points, list_entries(), [&](const NumberedRows& piece) {
      const std::span guesses = labels.subspan(piece.first - points.first, piece.values.rows);
      const CardRows rows = centre(keep(piece, true, queries_), frame, queries_);
      const std::vector<CardNeighbour> nearest = screen(
          {.queries = rows, .base = centre_rows, .k = 1, .parts = 1, .guesses = guesses_.upload(guesses)}, frame);
      kernels_->launch(Summation{rows, lists_.reserve(0).data(), centres.rows, sums});
      for (std::size_t point = 0; point < nearest.size(); ++point) {
        guesses[point] = static_cast<std::int32_t>(nearest[point].id);
        ++totals.members.at(nearest[point].id);
        totals.inertia += nearest[point].key;
      }
    });
    sums_.reserve(0).read(0, totals.sums.values);
  }

 private:
  /// Returns how many entries of lists may be on their way, on the card and on the host.
  [[nodiscard]] std::size_t list_entries() const {
    return std::min(card_bytes_ / 16, options_.memory / 4) / sizeof(CardNeighbour) + 1;
  }

  /// A piece of either side, with its centred copy, takes at most an eighth of the card's memory.
  template <class Visit>
  void for_each_piece(const NumberedRows& all, std::size_t most_rows, Visit visit) const {
    const std::size_t width = all.values.cols;
    if (width > most_card_width) throw std::invalid_argument("a GPU searches rows of at most 2^22 values");
    if (all.values.rows == 0) return;
    const std::size_t row_bytes = (width + 2) * (sizeof(double) + sizeof(float));
    const std::size_t step =
        even_step(all.values.rows, std::min<std::size_t>(most_rows, card_bytes_ / 8 / row_bytes + 1));
    for (std::size_t row = 0; row < all.values.rows; row += step)
      visit(NumberedRows{all.values.part(row, 0, std::min(step, all.values.rows - row), width), all.first + row});
  }

  /// Returns rows that stay on the card for later calls, as long as there is room.
  CardRows keep(const NumberedRows& rows, bool are_queries, Side& side) {
    const std::tuple name(are_queries, rows.first, rows.values.rows);
    if (const auto found = kept_.find(name); found != kept_.end()) return found->second.rows;
    const std::size_t bytes = rows.values.rows * (rows.values.cols + 2) * size_of(loaded_type(rows.values.type));
    if (kept_bytes_ + bytes > card_bytes_ / 2) return upload(rows, are_queries, side.passing);
    Uploaded lasting(device_);
    upload(rows, are_queries, lasting);
    kept_bytes_ += bytes;
    return kept_.emplace(name, std::move(lasting)).first->second.rows;
  }

  /// The rows pass through LoadedRows a run at a time, which refuses bad ones and converts them.
  CardRows upload(const NumberedRows& all, bool are_queries, Uploaded& to) const {
    const std::size_t count = all.values.rows;
    const std::size_t width = all.values.cols;
    const ElementType type = loaded_type(all.values.type);
    const std::size_t row_bytes = width * size_of(type);
    const bool has_lengths = options_.metric == Metric::cosine;
    DeviceBuffer<std::byte>& values = to.values.reserve(count * row_bytes);
    DeviceBuffer<double>& lengths = to.lengths.reserve(has_lengths ? count : 0);
    LoadedRows loaded(row_routines(), options_.metric, are_queries);
    std::vector<std::byte> without_gaps;
    const std::size_t step =
        std::min<std::size_t>(options_.memory / 8, std::size_t{8} << 20) / (row_bytes + sizeof(double)) + 1;
    for (std::size_t row = 0; row < count; row += step) {
      loaded.load(all, all.first + row, std::min(step, count - row));
      std::span bytes(static_cast<const std::byte*>(loaded.values().data), loaded.values().rows * row_bytes);
      if (loaded.values().stride != width) {
        without_gaps.resize(bytes.size());
        convert(loaded.values(), {without_gaps.data(), type, loaded.values().rows, width});
        bytes = without_gaps;
      }
      values.write(row * row_bytes, bytes);
      if (has_lengths) lengths.write(row, loaded.lengths());
    }
    return to.rows = {values.data(), type == ElementType::f64, has_lengths ? lengths.data() : nullptr, count, width,
                      all.first};
  }

  CardRows centre(CardRows rows, const Frame& frame, Side& side) {
    rows.centred = side.centred.reserve(rows.count * rows.width).data();
    rows.biases = side.biases.reserve(rows.count).data();
    kernels_->launch(Centring{rows, centre_.upload(frame.centre()), frame.scale(), frame.levels()});
    return rows;
  }

  /// Completes `work` with the frame and with room for its lists, runs it, and returns those.
  std::vector<CardNeighbour> screen(Screening work, const Frame& frame) {
    const std::size_t entries = work.queries.count * work.parts * work.k;
    work.scale = frame.scale();
    work.levels = frame.levels();
    work.lists = lists_.reserve(entries).data();
    kernels_->launch(work);
    statistics_.pairs += work.queries.count * work.base.count;
    return lists_.reserve(0).read(0, entries);
  }

  Device& device_;
  std::unique_ptr<CardKernels> kernels_;
  SearchOptions options_;
  std::uint64_t card_bytes_;
  /// By whether they are points, by their first number and by their count.
  std::map<std::tuple<bool, std::size_t, std::size_t>, Uploaded> kept_;
  std::uint64_t kept_bytes_ = 0;
  Side queries_{device_};
  Side base_{device_};
  Scratch<double> centre_{device_};
  Scratch<double> ceilings_{device_};
  Scratch<double> sums_{device_};
  Scratch<std::int32_t> guesses_{device_};
  Scratch<CardNeighbour> lists_{device_};
  SearchStatistics statistics_;
};

}  // namespace

std::unique_ptr<Searcher> make_card_searcher(Device& device, std::unique_ptr<CardKernels> kernels,
                                             const SearchOptions& options, std::uint64_t card_bytes) {
  return std::make_unique<CardSearcher>(device, std::move(kernels), options, card_bytes);
}

}  // namespace bsp::kernels::search
