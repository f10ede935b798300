// superstep_zmq SOCKET STEPS: two processes swap 8 bytes over a bare ZeroMQ pair, and one prints the seconds for that.
#include <sys/wait.h>
#include <unistd.h>
#include <zmq.hpp>

#include <chrono>
#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string endpoint = std::string("ipc://") + argv[1];
  const long steps = std::stol(argv[2]);
  const pid_t child = ::fork();
  zmq::context_t context;
  zmq::socket_t socket(context, zmq::socket_type::pair);
  child == 0 ? socket.connect(endpoint) : socket.bind(endpoint);
  auto start = std::chrono::steady_clock::now();
  for (long step = -steps / 5; step < steps; ++step) {
    if (step == 0) start = std::chrono::steady_clock::now();
    long received = 0;
    if (!socket.send(zmq::buffer(&step, sizeof step)) || !socket.recv(zmq::buffer(&received, sizeof received)) ||
        received != step)
      return 1;
  }
  if (child == 0) return 0;
  std::printf("%g\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
                          static_cast<double>(steps));
  ::waitpid(child, nullptr, 0);
}
