// Leaves the starting to the user, or to any other scheduler.
#include <fcntl.h>
#include <sys/stat.h>

#include "bsp/console.hpp"
#include "bsp/launch/launchers/launcher.hpp"
#include "bsp/launch/ticket.hpp"
#include "io/leftover.hpp"

namespace bsp::launch {

namespace {

class External final : public Launcher {
 public:
  explicit External(const Config& config) : path_(config.get("bsp.launcher.ticket.file", "")) {}

  [[nodiscard]] bool may_queue() const override { return true; }
  [[nodiscard]] bool starts_keepers() const override { return false; }

  std::vector<Starter> starters(const Request& request) override {
    const auto path = std::filesystem::absolute(path_.empty() ? request.path("ticket") : path_);
    const std::filesystem::path draft = path.string() + ".draft";
    std::filesystem::remove(draft);
    const io::File file(io::Descriptor(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR)), path);
    if (file.fd() < 0) throw InputError(path, "cannot write the job's ticket: " + io::errno_text());
    file.write_at(0, io::bytes_of(request.ticket + "\n"));
    std::filesystem::rename(draft, path);
    ticket_.emplace(path);
    std::string text = fmt::format(
        "bsp: waiting for {} peers; start each on any host that has the ticket and the app:\n", request.peers);
    for (int peer = 0; peer < request.peers; ++peer) {
      text += fmt::format("  {}={} BSP_PEER_INDEX={} {}\n", wire::ticket_file_variable, os::shell_word(path), peer,
                          os::shell_word(request.program));
    }
    console::err(text);
    return {};
  }

 private:
  std::filesystem::path path_;
  std::optional<io::Leftover> ticket_;
};

}  // namespace

std::unique_ptr<Launcher> make_external(const Config& config) { return std::make_unique<External>(config); }

}  // namespace bsp::launch
