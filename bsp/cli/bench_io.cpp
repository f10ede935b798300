// bsp bench io.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "bsp/cli/command.hpp"
#include "bsp/config/settings.hpp"
#include "bsp/console.hpp"
#include "io/checksum.hpp"
#include "io/loader.hpp"

namespace bsp::cli {

namespace {

using Clock = std::chrono::steady_clock;

class BenchIo final : public Command {
 public:
  void options(Options& options) override {
    options.add("file", path_, "any file; the larger, the steadier the figures").positional().required();
    options.add("runs", runs_, "for each line, which shows the median run").at_least(1);
  }

  void run(const Config& config) override {
    io::ReadOptions options = reading(config);
    const io::File file = io::File::open(path_);
    if (file.size() == 0) throw InputError(path_, "is empty");
    console::out(
        fmt::format("{:<8}{:<8}{:<10}{:>11}{:>11}{:>8}\n", "MODE", "LOCKED", "CACHE", "PREPARE ms", "SCAN ms", "GB/s"));
    for (const auto& [mode, name] :
         {std::pair{io::ReadMode::mmap, "mmap"}, {io::ReadMode::read, "read"}, {io::ReadMode::direct, "direct"}}) {
      for (const bool locked : {false, true}) {
        for (const bool cached : {true, false}) {
          options.mode = mode;
          options.lock_memory = locked;
          console::out(fmt::format("{:<8}{:<8}{:<10}{}\n", name, locked ? "yes" : "no", cached ? "cached" : "uncached",
                                   measure(file, options, cached)));
        }
      }
    }
  }

 private:
  struct Times {
    config::Seconds prepare;
    config::Seconds scan;

    [[nodiscard]] double total() const { return (prepare + scan).count(); }
  };

  [[nodiscard]] std::string measure(const io::File& file, const io::ReadOptions& options, bool cached) const {
    if (!cached && file.is_in_memory()) return "its file system lies in memory";
    std::vector<Times> runs(runs_);
    try {
      for (Times& times : runs) times = time_once(file, options, cached);
    } catch (const InputError& error) {
      return error.what();
    }
    std::ranges::sort(runs, {}, &Times::total);
    const Times median = runs[runs.size() / 2];
    return fmt::format("{:>11.2f}{:>11.2f}{:>8.2f}", 1e3 * median.prepare.count(), 1e3 * median.scan.count(),
                       static_cast<double>(file.size()) / median.total() / 1e9);
  }

  [[nodiscard]] Times time_once(const io::File& file, const io::ReadOptions& options, bool cached) const {
    if (cached) {
      io::checksum(io::Mapping(file).bytes());
    } else {
      ::fdatasync(file.fd());  // The kernel drops only clean pages. That needs no privilege.
      ::posix_fadvise(file.fd(), 0, 0, POSIX_FADV_DONTNEED);
    }
    const auto start = Clock::now();
    const io::SharedFile opened = io::Loader(options).open(path_);
    const auto prepared = Clock::now();
    io::checksum(opened->bytes());
    return {prepared - start, Clock::now() - prepared};
  }

  std::filesystem::path path_;
  std::size_t runs_ = 3;
};

}  // namespace

std::unique_ptr<Command> make_bench_io() { return std::make_unique<BenchIo>(); }

}  // namespace bsp::cli
