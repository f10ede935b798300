// Reads the fuzzer's bytes as a hosts file. Anything but an InputError, or names that are safe as arguments of ssh, is
// a fault.
#include "bsp/launch/launchers/hosts.hpp"

#include <unistd.h>

#include <fstream>

#include <bsp/io/error.hpp>

#include "tests/fuzz/fuzzing.hpp"

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const auto corpus = fuzzing::corpus_folder(*argc, *argv);
  if (corpus.empty()) return 0;
  std::ofstream(corpus / "names") << "# the cluster\nnode1 slots=2\nme@node2\r\n\n\"node3\":2\n";
  std::ofstream(corpus / "addresses") << "10.0.0.1,4\nfd00::1\n[fd00::2]:4\nme@fd00::3 slots=1\n";
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto file = bsp::io::File::memory(0);
  file.write_at(0, std::as_bytes(std::span(data, size)));
  try {
    for (const std::string& name : bsp::launch::Hosts(bsp::io::descriptor_path(::getpid(), file.fd())).place(3)) {
      if (name.empty() || name.starts_with('-') || name.find_first_of(" \t\n\",;[]$`'") != std::string::npos)
        std::abort();
    }
  } catch (const bsp::io::InputError&) {  // NOLINT(bugprone-empty-catch): refusing is right
  }
  return 0;
}
