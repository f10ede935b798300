// Times one collective, and prints the seconds for a call and the peak resident bytes of any peer. The last result is
// checked in full. collective_mpi.c does the same.
#include <sys/resource.h>

#include <chrono>

#include <bsp/bsp.hpp>

namespace {

using Vector = std::vector<double>;

constexpr bsp::Value<std::pair<double, std::int64_t>> outcome{"outcome"};

void require(bool is_right) {
  if (!is_right) throw std::runtime_error("the result is wrong");
}

template <class Values>
void require_all(const Values& values, std::size_t size, double expected) {
  require(values.size() == size && std::ranges::all_of(values, [&](double value) { return value == expected; }));
}

class Benchmark : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.add("call", call_, "what to time")
        .choices({"all_reduce", "in_place", "broadcast", "all_gather", "all_to_all"});
    options.add("words", words_, "of 8 bytes: in each peer's value, or for all_gather and all_to_all in all");
    options.add("steps", steps_, "timed calls, after a fifth as many to warm up");
    options.add("arrays", arrays_, "use memory from allocate(), in place of std::vector");
  }

  void bsp(bsp::Peer& peer) override {
    const double seconds = arrays_ ? time_moving<bsp::Array<double>>(peer) : time_on_vectors(peer);
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    peer.report(outcome, {seconds, peer.all_reduce(std::int64_t{usage.ru_maxrss} * 1024, bsp::Max{})});
  }

  void finish(bsp::Job& job) override {
    const auto [seconds, peak] = job.reports(outcome).values().front();
    fmt::print("{} {}\n", seconds, peak);
  }

 private:
  /// `call` is told whether it is the last, which is not timed and checks its result.
  template <class Call>
  double time(bsp::Peer& peer, Call call) const {
    for (std::size_t step = 0; step <= steps_ / 5; ++step) call(false);
    peer.barrier();
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t step = 0; step < steps_; ++step) call(false);
    peer.barrier();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    call(true);
    return elapsed.count() / static_cast<double>(steps_);
  }

  double time_on_vectors(bsp::Peer& peer) const {
    const double own = peer.index();
    const double sum = peer.count() * (peer.count() - 1) / 2.0;
    if (call_ != "all_reduce" && call_ != "in_place") return time_moving<Vector>(peer);
    if (words_ == 1) return time(peer, [&](bool /*is_last*/) { require(peer.all_reduce(own, bsp::Sum{}) == sum); });
    Vector values(words_, own);
    if (call_ == "all_reduce") {
      return time(peer, [&](bool is_last) {
        const Vector totals = peer.all_reduce(values, bsp::Sum{});
        if (is_last) require_all(totals, words_, sum);
      });
    }
    return time(peer, [&](bool is_last) {
      if (is_last) std::ranges::fill(values, own);
      peer.all_reduce(std::span(values), bsp::Sum{});
      if (is_last) require_all(values, words_, sum);
    });
  }

  template <class Values>
  static Values filled(bsp::Peer& peer, std::size_t size) {
    if constexpr (std::same_as<Values, Vector>) {
      return Vector(size, peer.index());
    } else {
      bsp::Buffer<double> values = peer.allocate<double>(size);
      std::ranges::fill(values, peer.index());
      return values.freeze();
    }
  }

  /// An Array arrives without being touched, so every call reads one value from each cache line of it.
  template <class Values>
  static void receive(const Values& values, std::size_t size, int from, bool is_last) {
    if (is_last) return require_all(values, size, from);
    if constexpr (!std::same_as<Values, Vector>) {
      bool is_right = true;
      for (std::size_t at = 0; at < size; at += 8) is_right &= values[at] == from;
      require(is_right);
    }
  }

  template <class Values>
  double time_moving(bsp::Peer& peer) const {
    const auto count = static_cast<std::size_t>(peer.count());
    if (call_ == "broadcast") {
      const auto values = filled<Values>(peer, peer.index() == 0 ? words_ : 0);
      return time(peer, [&](bool is_last) { receive(peer.broadcast(0, values), words_, 0, is_last); });
    }
    if (call_ == "all_gather") {
      const auto values = filled<Values>(peer, words_ / count);
      return time(peer, [&](bool is_last) {
        const std::vector<Values> all = peer.all_gather(values);
        for (int from = 0; from < peer.count(); ++from) receive(all[from], words_ / count, from, is_last);
      });
    }
    require(call_ == "all_to_all");
    const auto fresh_parts = [&] {
      std::vector<Values> parts(count);
      for (Values& part : parts) part = filled<Values>(peer, words_ / count / count);
      return parts;
    };
    // The parts go back and forth, as the rows and columns of a transposition would.
    std::vector<Values> parts = fresh_parts();
    bool is_swapped = false;
    return time(peer, [&](bool is_last) {
      parts = peer.all_to_all(std::move(parts));
      is_swapped = !is_swapped;
      for (int from = 0; from < peer.count(); ++from)
        receive(parts[from], words_ / count / count, is_swapped ? from : peer.index(), is_last);
    });
  }

  std::string call_ = "all_reduce";
  std::size_t words_ = 1;
  std::size_t steps_ = 10;
  bool arrays_ = false;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Benchmark>(argc, argv); }
