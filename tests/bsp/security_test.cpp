// Who can get in. Every socket here is one that the test, or its own job, has bound on loopback.
#include <arpa/inet.h>
#include <fmt/ranges.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zmq.hpp>

#include <fstream>
#include <thread>

#include "bsp/os/addresses.hpp"
#include "bsp/transport/seal.hpp"
#include "bsp/transport/socket.hpp"
#include "io/file.hpp"
#include "tests/support/jobs.hpp"

namespace bsp::transport {
namespace {

using namespace support;

enum class Guest : std::uint8_t { no_key, other_key, other_key_that_knows_the_server, member };

std::string public_of(const std::string& secret) {
  std::string key(41, 0);
  ::zmq_curve_public(key.data(), secret.c_str());
  return key.substr(0, 40);
}

/// Sends one frame, and returns whether the handshake succeeded.
bool is_admitted(zmq::context_t& context, std::vector<zmq::socket_t>& open, const std::string& endpoint, Guest guest,
                 const std::string& job_key) {
  zmq::socket_t& socket = open.emplace_back(context, zmq::socket_type::dealer);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::reconnect_ivl, -1);
  if (guest != Guest::no_key) {
    const std::string own = guest == Guest::member ? job_key : new_secret_key();
    socket.set(zmq::sockopt::curve_secretkey, own);
    socket.set(zmq::sockopt::curve_publickey, public_of(own));
    socket.set(zmq::sockopt::curve_serverkey, public_of(guest == Guest::other_key ? own : job_key));
  }
  const std::string monitor = fmt::format("inproc://guest-{}", open.size());
  ::zmq_socket_monitor(socket.handle(), monitor.c_str(), ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED);
  zmq::socket_t events(context, zmq::socket_type::pair);
  events.connect(monitor);
  socket.connect(endpoint);
  static_cast<void>(socket.send(zmq::buffer(fmt::to_string(static_cast<int>(guest))), zmq::send_flags::dontwait));
  zmq::message_t event;
  static_cast<void>(events.recv(event));
  ::zmq_socket_monitor(socket.handle(), nullptr, 0);
  return *event.data<std::uint16_t>() == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
}

void send_junk(const std::string& endpoint) {
  const io::Descriptor socket(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(os::port_of(endpoint))), {htonl(INADDR_LOOPBACK)}};
  ASSERT_EQ(::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  const std::string junk = "GET / HTTP/1.0\r\n\r\n" + std::string(5000, '\xff');
  EXPECT_GT(::send(socket.get(), junk.data(), junk.size(), MSG_NOSIGNAL), 0);
}

TEST(Security, OnlyTheJobsKeyOpensATcpSocket) {
  const std::string key = new_secret_key();
  Network network(key);
  Socket socket(network);
  const std::string endpoint = socket.bind("tcp://127.0.0.1:*");
  zmq::context_t context;
  std::vector<zmq::socket_t> guests;
  send_junk(endpoint);
  for (const Guest guest : {Guest::no_key, Guest::other_key, Guest::other_key_that_knows_the_server, Guest::member}) {
    EXPECT_EQ(is_admitted(context, guests, endpoint, guest, key), guest == Guest::member);
  }
  EXPECT_EQ(io::text_of(socket.receive(std::chrono::minutes(1)).value().head), "3");
  EXPECT_FALSE(socket.receive({}));
}

TEST(Security, ASealOpensOnlyTheNextFrameOfItsOwnLink) {
  struct Sealed {
    std::string header;
    std::string payload;
    Seal::Tag tag{};
  };
  const auto secret = new_link_secret();
  EXPECT_NE(secret, new_link_secret());
  const std::string text(1001, 'x');
  Seal sender(secret, 1, 2, Seal::Use::sealing);
  std::vector<Sealed> frames{{"first", text}, {"second", text}, {"empty", ""}};
  for (Sealed& frame : frames) {
    const std::string plain = frame.payload;
    frame.tag = sender.seal(io::bytes_of(frame.header), io::bytes_of(plain),
                            reinterpret_cast<std::byte*>(frame.payload.data()));
  }
  EXPECT_THAT(frames[0].payload, ::testing::Not(HasSubstr("xxxxxx")));
  EXPECT_NE(frames[0].payload, frames[1].payload);

  const auto opened = [](Seal receiver, std::vector<Sealed> arriving) {
    std::vector<std::string> texts;
    for (Sealed& frame : arriving) {
      const auto payload = std::as_writable_bytes(std::span(frame.payload));
      if (!receiver.open(io::bytes_of(frame.header), payload, frame.tag, payload.data())) break;
      texts.push_back(frame.payload);
    }
    return texts;
  };
  const auto receiver = [&](int from = 1, int to = 2) { return Seal(secret, from, to, Seal::Use::opening); };
  EXPECT_THAT(opened(receiver(), frames), ElementsAre(text, text, ""));
  EXPECT_THAT(opened(receiver(), {frames[0], frames[0]}), ElementsAre(text));
  EXPECT_THAT(opened(receiver(), {frames[1], frames[0]}), IsEmpty());
  EXPECT_THAT(opened(receiver(2, 1), frames), IsEmpty());
  EXPECT_THAT(opened(receiver(1, 3), frames), IsEmpty());
  EXPECT_THAT(opened(Seal(new_link_secret(), 1, 2, Seal::Use::opening), frames), IsEmpty());
  std::vector<Sealed> altered(4, frames[0]);
  altered[0].header[0] ^= 1;
  altered[1].payload[1000] ^= 1;
  altered[2].payload.pop_back();
  altered[3].tag[15] ^= std::byte{1};
  for (const Sealed& frame : altered) EXPECT_THAT(opened(receiver(), {frame}), IsEmpty());
}

/// Names the port that it listens on and the master's, and meets the others until the test lets it go.
void listen_and_meet(Peer& peer) {
  std::set<int> ports;
  std::multimap<int, int> connections;
  for (int fd = 0; fd < 256; ++fd) {
    sockaddr_in own{};
    sockaddr_in other{};
    socklen_t size = sizeof own;
    if (::getsockname(fd, reinterpret_cast<sockaddr*>(&own), &size) != 0 || own.sin_family != AF_INET) continue;
    if (::getpeername(fd, reinterpret_cast<sockaddr*>(&other), &size) == 0)
      connections.emplace(ntohs(own.sin_port), ntohs(other.sin_port));
    if (other.sin_port == 0) ports.insert(ntohs(own.sin_port));
  }
  connections.erase(*ports.begin());  // Those that it accepted.
  for (const auto& [own, other] : connections) ports.insert(other);
  peer.log("ports {}", fmt::join(ports, " "));
  while (!peer.all_reduce(std::filesystem::exists("go"), Max{})) std::this_thread::yield();
  EXPECT_EQ(std::getenv("BSP_JOB_KEY"), nullptr);
}

TEST(Security, StrangersDoNotDisturbAJob) {
  auto job =
      bsp::testing::start({.config = {{"bsp.transport.force.tcp", "true"}}}, [](Peer& peer) { listen_and_meet(peer); });
  zmq::context_t context;
  std::vector<zmq::socket_t> guests;
  std::istringstream ports(job.wait_for("[peer 0] ports"));
  for (int port = 0; ports >> port;) {
    const std::string endpoint = os::tcp_endpoint("127.0.0.1", port);
    send_junk(endpoint);
    for (const Guest guest : {Guest::no_key, Guest::other_key})
      EXPECT_FALSE(is_admitted(context, guests, endpoint, guest, ""));
  }
  EXPECT_GE(guests.size(), 4) << "its own socket and the master's";
  write_file("go", "");
  EXPECT_TRUE(job.finish().succeeded());
}

TEST(Security, AnotherUserCanOpenNothingOfAJob) {
  if (::geteuid() != 0) GTEST_SKIP() << "becoming another user takes root";
  std::filesystem::permissions(directory(), std::filesystem::perms::all);
  write_file("scratch/public", "");
  auto job = bsp::testing::start({.args = {"--scratch-dir", "scratch", "--checkpoint-dir", "kept",
                                           "-Dbsp.checkpoint.interval=1", "-Dbsp.jobs.dir=jobs"}},
                                 [](Peer& peer) {
                                   const auto shared = peer.allocate<char>(1 << 20);
                                   for (const int round : peer.rounds(2)) {
                                     if (round == 1) peer.log("process {}", ::getpid());
                                     if (round == 1) ::pause();
                                   }
                                 });
  const std::filesystem::path process = "/proc/" + job.wait_for("[peer 0] process ");
  std::vector<std::string> secrets{process / "environ"};
  for (const auto& folder : {directory() / "scratch", directory() / "kept", directory() / "jobs", process / "fd"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) secrets.push_back(entry.path());
  }
  const pid_t stranger = ::fork();
  if (stranger == 0) {
    const auto is_open = [](const std::string& path) {
      return ::access(path.c_str(), R_OK) == 0 || ::access(path.c_str(), W_OK) == 0;
    };
    ::_exit(::setgid(65534) == 0 && ::setuid(65534) == 0 ? static_cast<int>(std::ranges::count_if(secrets, is_open))
                                                         : 99);
  }
  int status = 0;
  ::waitpid(stranger, &status, 0);
  EXPECT_GT(secrets.size(), 20);
  EXPECT_EQ(WEXITSTATUS(status), 1) << "only the test's own public file";
}

}  // namespace
}  // namespace bsp::transport
