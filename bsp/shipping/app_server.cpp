#include "bsp/shipping/app_server.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "bsp/os/process.hpp"
#include "bsp/os/wakeup.hpp"
#include "core/library.hpp"
#include "io/checksum.hpp"
#include "io/mapped_file.hpp"
#include "io/reclaim.hpp"
#include "io/text/number.hpp"

namespace bsp::shipping {
namespace {

std::filesystem::path script_called(const char* name) { return os::install_root() / "share/bsp/scripts" / name; }

std::string new_secret() { return fmt::format("{:016x}{:016x}", io::random_number(), io::random_number()); }

/// Returns all back ends, since each host chooses its own, and those plugins that the job has needed so far.
std::vector<std::filesystem::path> modules_to_ship() {
  std::vector<std::filesystem::path> modules;
  std::error_code has_none;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(core::library_directory() / "bsp", has_none)) {
    const bool is_plugin = entry.path().parent_path().filename() == "io";
    if (entry.path().extension() == ".so" &&
        (!is_plugin || ::dlopen(entry.path().c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr))
      modules.push_back(entry.path());
  }
  std::ranges::sort(modules);
  return modules;
}

/// One socket serves IPv6 and IPv4, unless the host has only the latter. The system chooses the port.
std::pair<io::Descriptor, int> listen_anywhere() {
  io::Descriptor listener(::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  constexpr int no = 0;
  if (listener) ::setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
  if (!listener) listener = io::Descriptor(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_in6 address{};  // Both families have the port at the same place.
  socklen_t size = sizeof address;
  if (::listen(listener.get(), SOMAXCONN) != 0 ||
      ::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0)
    io::throw_errno("cannot listen for hosts that lack the app");
  return {std::move(listener), ntohs(address.sin6_port)};
}

/// Returns false if the socket has not become ready in time, or if the server is stopping.
bool is_ready(const io::Descriptor& socket, short event, int seconds, const std::stop_token& stop) {
  pollfd wanted{socket.get(), event, 0};
  for (int tenths = 0; tenths < 10 * seconds && !stop.stop_requested(); ++tenths) {
    if (::poll(&wanted, 1, 100) > 0) return true;
  }
  return false;
}

std::string read_line(const io::Descriptor& socket, const std::stop_token& stop) {
  constexpr std::size_t longest = 300;
  std::string line;
  for (char letter = 0;
       line.size() < longest && is_ready(socket, POLLIN, 5, stop) && ::recv(socket.get(), &letter, 1, 0) == 1;) {
    if (letter == '\n') return line;
    line += letter;
  }
  return "";
}

bool send_all(const io::Descriptor& socket, std::span<const std::byte> bytes, const std::stop_token& stop) {
  while (!bytes.empty() && is_ready(socket, POLLOUT, 60, stop)) {
    const ssize_t sent = ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) break;
    bytes = bytes.subspan(std::max<ssize_t>(sent, 0));
  }
  return bytes.empty();
}

}  // namespace

AppServer::AppServer(std::filesystem::path app, std::filesystem::path folder)
    : app_(std::move(app)),
      folder_(std::move(folder)),
      modules_(modules_to_ship()),
      password_(new_secret()),
      secret_(new_secret()) {
  std::tie(listener_, port_) = listen_anywhere();
  acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_until(stop); });
}

std::string AppServer::script(const std::vector<std::string>& own_addresses) const {
  // A host keeps the app between jobs, under a name that changes whenever one of its files does.
  std::string files = fmt::to_string(os::build_id());
  for (const auto& path : modules_)
    files += fmt::format("{} {}", path.string(), std::filesystem::last_write_time(path).time_since_epoch().count());
  files += fmt::format("{} {}", app_.string(), std::filesystem::last_write_time(app_).time_since_epoch().count());
  std::vector<std::string> words(own_addresses.size());
  std::ranges::transform(own_addresses, words.begin(), os::shell_word);
  return fmt::format("build={:016x} app={} addresses=({}) port={} password={} secret={}\n{}",
                     io::checksum(io::bytes_of(files)), os::shell_word(app_), fmt::join(words, " "), port_, password_,
                     secret_, io::MappedFile(script_called("fetch-app.sh")).text());
}

AppServer::Shipment AppServer::take_shipment() {
  const std::lock_guard lock(mutex_);
  return std::exchange(shipment_, {});
}

void AppServer::accept_until(const std::stop_token& stop) {
  const os::Wakeup wakeup;
  const std::stop_callback wake(stop, [&] { wakeup.notify(); });
  while (!stop.stop_requested()) {
    std::array<pollfd, 2> either{{{listener_.get(), POLLIN, 0}, {wakeup.fd(), POLLIN, 0}}};
    ::poll(either.data(), either.size(), -1);
    const auto connection =
        std::make_shared<io::Descriptor>(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (*connection) senders_.add([this, connection, stop] { serve(*connection, stop); });
  }
}

void AppServer::serve(const io::Descriptor& connection, const std::stop_token& stop) {
  const std::string line = read_line(connection, stop);
  if (!line.starts_with(password_ + ' ')) return;
  try {
    pack();
    const io::MappedFile archive(folder_ / "app.tar");
    if (!send_all(connection, io::MappedFile(folder_ / "proof").bytes(), stop) ||
        !send_all(connection, archive.bytes(), stop))
      return;
    const std::lock_guard lock(mutex_);
    shipment_.hosts.insert(io::printable(line.substr(password_.size() + 1)));
    shipment_.bytes += archive.size();
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    shipment_.problem = error.what();
  }
}

void AppServer::pack() {
  const std::lock_guard lock(packing_mutex_);
  if (is_packed_) return;
  std::filesystem::remove_all(folder_);
  std::filesystem::create_directory(folder_);
  os::Command command{.words = {"bash", script_called("pack-app.sh"), folder_, app_, core::library_directory()},
                      .input = secret_ + '\n'};
  command.words.insert(command.words.end(), modules_.begin(), modules_.end());
  const io::File log = io::File::memory(0);
  if (!os::Process(command, log.fd(), log.fd()).wait().clean())
    throw std::runtime_error(io::printable(std::string(io::MappedFile(log).text())));
  is_packed_ = true;
}

}  // namespace bsp::shipping
