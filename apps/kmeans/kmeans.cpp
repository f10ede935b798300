// Lloyd's k-means. It shows a matrix input and outputs, all_reduce, checkpoints, a report, and the kernels' GEMM.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <set>

#include <bsp/bsp.hpp>
#include <bsp/kernels/device_choice.hpp>

namespace {

struct Outcome {
  int iterations = 0;
  bool converged = false;
  double inertia = 0;
};

constexpr bsp::MatrixInput points{"points"};
constexpr bsp::MatrixInput start{"start"};
constexpr bsp::MatrixOutput centres{"centres"};
constexpr bsp::MatrixOutput labels{"labels"};
constexpr bsp::Value<std::vector<double>> first_centres{"first centres"};
constexpr bsp::Value<Outcome> outcome{"outcome"};

/// Even 2^48 squares of differences between such values add up to less than the largest double.
constexpr double largest_value = 1e146;

/// What one pass over the points adds up.
struct Totals {
  std::vector<double> sums;
  std::vector<std::int64_t> members;
  std::int64_t moved = 0;
  double inertia = 0;

  auto fields() { return std::tie(sums, members, moved, inertia); }
  Totals& operator+=(const Totals& other) {
    sums = bsp::Sum{}(std::move(sums), other.sums);
    members = bsp::Sum{}(std::move(members), other.members);
    moved += other.moved;
    inertia += other.inertia;
    return *this;
  }
};

double squared_distance(std::span<const double> point, const double* centre) {
  return std::inner_product(point.begin(), point.end(), centre, 0.0, std::plus{},
                            [](double left, double right) { return (left - right) * (left - right); });
}

/// Returns the nearest centre. Rounding may have spoilt each of `scores` by `error`, so plain differences decide among
/// the centres that score within twice that of the best.
std::size_t nearest_centre(std::span<const double> point, const std::vector<double>& means,
                           std::span<const double> scores, double error) {
  auto nearest = static_cast<std::size_t>(std::ranges::min_element(scores) - scores.begin());
  const double limit = scores[nearest] + 2 * error;
  if (std::ranges::count_if(scores, [&](double score) { return score <= limit; }) == 1) return nearest;
  double least = HUGE_VAL;
  for (std::size_t centre = 0; centre < scores.size(); ++centre) {
    const double distance = scores[centre] <= limit ? squared_distance(point, &means[centre * point.size()]) : HUGE_VAL;
    if (distance < least) std::tie(least, nearest) = std::tie(distance, centre);
  }
  return nearest;
}

/// Gives each point the label of its nearest centre.
///
/// With o the first centre, |x - c|^2 = |x - o|^2 - 2 (x - o).(c - o) + |c - o|^2. The first term is the same for every
/// centre and the second is a matrix product. Measuring from o keeps the digits of data that lies far from zero.
Totals assign(bsp::kernels::Device& device, std::span<const double> values, std::size_t width,
              const std::vector<double>& means, std::vector<double>& assigned) {
  const std::size_t k = means.size() / width;
  std::vector<double> transposed(means.size());
  std::vector<double> norms(k);
  for (std::size_t index = 0; index < means.size(); ++index) {
    const double offset = means[index] - means[index % width];
    transposed[index % width * k + index / width] = -2 * offset;
    norms[index / width] += offset * offset;
  }

  const double farthest = std::ranges::max(norms);

  Totals totals{std::vector<double>(means.size()), std::vector<std::int64_t>(k)};
  const std::size_t batch = std::clamp<std::size_t>((std::size_t{1} << 18) / (k + width), 1, assigned.size() + 1);
  std::vector<double> offsets(batch * width);
  std::vector<double> scores(batch * k);
  for (std::size_t first = 0; first < assigned.size(); first += batch) {
    const std::size_t rows = std::min(batch, assigned.size() - first);
    for (std::size_t row = 0; row < rows; ++row) {
      std::transform(&values[(first + row) * width], &values[(first + row) * width] + width, means.begin(),
                     &offsets[row * width], std::minus{});
    }
    device.gemm({offsets.data(), rows, width}, {transposed.data(), width, k}, {scores.data(), rows, k});
    for (std::size_t row = 0; row < rows; ++row) {
      const std::span score(&scores[row * k], k);
      std::ranges::transform(score, norms, score.begin(), std::plus{});
      const std::span point = values.subspan((first + row) * width, width);
      const double error =
          static_cast<double>(width + 4) * DBL_EPSILON * (squared_distance(point, means.data()) + 2 * farthest);
      const std::size_t nearest = nearest_centre(point, means, score, error);
      if (std::exchange(assigned[first + row], static_cast<double>(nearest)) != static_cast<double>(nearest))
        ++totals.moved;
      ++totals.members[nearest];
      for (std::size_t col = 0; col < width; ++col) {
        const double value = values[(first + row) * width + col];
        totals.sums[nearest * width + col] += value;
        totals.inertia += std::pow(value - means[nearest * width + col], 2);
      }
    }
  }
  return totals;
}

void require_usable(std::span<const double> values, std::size_t width, std::size_t first_row,
                    const std::filesystem::path& file) {
  const auto bad = std::ranges::find_if_not(values, [](double value) { return std::abs(value) <= largest_value; });
  if (bad == values.end()) return;
  throw bsp::InputError(
      file, fmt::format("row {} holds {}{}", first_row + static_cast<std::size_t>(bad - values.begin()) / width, *bad,
                        std::isfinite(*bad) ? ", so squared distances would overflow; scale the points down" : ""));
}

class KMeans : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.describe("Clusters the rows of a matrix with Lloyd's iterations, until no point changes its cluster.");
    options.add("input,i", input_, "the points, one in each row").key("bsp.input.dir").required();
    options.add("clusters,k", clusters_, "start from N rows of the input, evenly spaced").at_least(1);
    options.add("start", start_, "start from the centres in this matrix");
    options.add("iterations", iterations_, "the most to run").at_least(1);
    options.add("output,o", output_, "for the centres, one in each row");
    options.add("labels", labels_, "for each point's cluster, as one column");
    devices_.add_to(options);
  }

  void prepare(bsp::Job& job) override {
    if (clusters_.has_value() == !start_.empty()) throw bsp::InputError("give one of --clusters and --start");
    devices_.select(job);
    const bsp::io::Matrix data = job.add_input(points, input_);
    const std::vector<double> means =
        clusters_ ? spaced_rows(job, data, *clusters_) : read_start(job, data.shape().cols);
    if (means.empty()) throw bsp::InputError(clusters_ ? input_ : start_, "holds no values");
    job.share(first_centres, means);
    output_ = job.add_output(centres, {means.size() / data.shape().cols, data.shape().cols}, output_);
    if (!labels_.empty()) job.add_output(labels, {data.shape().rows, 1}, labels_);
  }

  void bsp(bsp::Peer& peer) override {
    const auto device = devices_.open(peer);
    devices_.compare_devices(peer, *device);
    const bsp::io::Matrix data = peer.matrix(points);
    const std::size_t width = data.shape().cols;
    const bsp::Range mine = peer.split(data.shape().rows);
    require_usable(data.rows(mine), width, mine.begin, input_);

    std::vector<double> means = peer.shared(first_centres);
    std::vector<double> assigned(mine.size(), -1);
    const auto pass = [&] {
      return peer.all_reduce(assign(*device, data.rows(mine), width, means, assigned), bsp::Sum{});
    };
    Outcome result;
    for (const int round : peer.rounds(iterations_, means, assigned, result)) {
      const Totals totals = pass();
      for (std::size_t index = 0; index < means.size(); ++index) {
        // A cluster that has lost all its points stays where it is.
        if (const auto members = totals.members[index / width])
          means[index] = totals.sums[index] / static_cast<double>(members);
      }
      result = {round + 1, totals.moved == 0, totals.inertia};
      peer.progress(result.iterations, iterations_);
      if (result.converged) break;
    }
    if (!result.converged) result.inertia = pass().inertia;  // The labels must belong to the last centres.

    bsp::kernels::DeviceChoice::count_statistics(peer, *device);
    if (!labels_.empty()) peer.write(labels, {mine, {0, 1}}, std::move(assigned));
    if (peer.index() != 0) return;
    peer.write(centres, {{0, means.size() / width}, {0, width}}, means);
    peer.report(outcome, result);
  }

  void finish(bsp::Job& job) override {
    const Outcome result = job.reports(outcome).values().front();
    job.publish();
    fmt::print("{} after {} iterations, with inertia {}\n", result.converged ? "Converged" : "Stopped",
               result.iterations, result.inertia);
    job.log("The centres are in {}", output_.string());
  }

 private:
  /// A row that equals an earlier choice gives way to the first row that does not, since equal centres never part.
  [[nodiscard]] std::vector<double> spaced_rows(const bsp::Job& job, const bsp::io::Matrix& data,
                                                std::size_t count) const {
    if (count > data.shape().rows) {
      throw bsp::InputError(input_, fmt::format("has {} rows, too few for {} clusters", data.shape().rows, count));
    }
    std::vector<double> values;
    std::set<std::vector<double>> chosen;
    const auto [rows, width] = data.shape();
    const auto row_at = [&, rows = rows, width = width](std::size_t index) {
      const auto row = data.row(index % rows);
      require_usable(row, width, index % rows, input_);
      return std::vector(row.begin(), row.end());
    };
    // Every row before `unseen` that was passed over is a copy of a chosen one, so the search is linear in all.
    std::size_t unseen = 0;
    for (std::size_t part = 0; part < count; ++part) {
      std::vector<double> row = row_at(bsp::io::split(rows, count, part).begin);
      while (chosen.contains(row) && unseen < rows) row = row_at(unseen++);
      values.insert(values.end(), row.begin(), row.end());
      chosen.insert(std::move(row));
    }
    if (chosen.size() < count && width != 0)
      job.warn("{} has only {} distinct points for {} clusters, so some centres repeat", input_.string(), chosen.size(),
               count);
    return values;
  }

  std::vector<double> read_start(bsp::Job& job, std::size_t width) const {
    const bsp::io::Matrix given = job.add_input(start, start_);
    if (given.shape().cols != width) {
      throw bsp::InputError(start_, fmt::format("has {} columns, and the points have {}", given.shape().cols, width));
    }
    require_usable(given.values(), width, 0, start_);
    return {given.values().begin(), given.values().end()};
  }

  std::filesystem::path input_, start_, output_, labels_;
  std::optional<std::size_t> clusters_;
  int iterations_ = 300;
  bsp::kernels::DeviceChoice devices_;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<KMeans>(argc, argv); }
