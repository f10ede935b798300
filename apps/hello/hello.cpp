// Each peer greets the next one.
#include <bsp/bsp.hpp>

constexpr bsp::Channel<std::string> greetings{"greetings"};

void hello(bsp::Peer& peer) {
  peer.send((peer.index() + 1) % peer.count(), greetings, "hello");
  peer.sync();
  for (const auto& [from, text] : peer.messages(greetings)) peer.log("{} from {}", text, from);
}

int main(int argc, char** argv) { return bsp::run(argc, argv, hello); }
