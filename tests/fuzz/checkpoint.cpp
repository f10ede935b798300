// Reads the fuzzer's bytes as each kind of checkpoint file. Anything but a result or a DecodeError is a fault.
#include "bsp/checkpoint/contents.hpp"
#include "bsp/wire/mailbox.hpp"
#include "bsp/wire/protocol.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace {

using namespace bsp;
using namespace bsp::checkpoint;

void read_packets(EntryReader& file) {
  wire::Mailbox inbox;
  while (auto entry = read_packet(file)) {
    if (entry->first.kind == Label::Kind::output) {
      entry->first.output == 0 ? static_cast<void>(detail::unpack<wire::BlockWrite>(entry->second))
                               : static_cast<void>(detail::unpack<wire::TypedBlockWrite>(entry->second));
    } else {
      inbox.add(entry->first.from, std::move(entry->second));
    }
  }
  inbox.for_each([](int /*from*/, const detail::Packet& packet) { detail::Bytes::copy_of(packet.body); });
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const auto corpus = fuzzing::corpus_folder(*argc, *argv);
  if (corpus.empty()) return 0;
  EntryWriter(corpus / "job")
      .append(detail::flatten(Identity{{{"the app", "cg"}}, {1, 2}, 99, {{"seed", {std::byte{7}}}}}));
  EntryWriter(corpus / "manifest").append(detail::flatten(Manifest{4, 5, {{6, 7}}, 8}));
  EntryWriter part(corpus / "part");
  part.append(detail::flatten(Progress{"f64;", 3, {{"seen", 2}}, {}, {9}}));
  write_packet(part, {}, detail::pack(wire::BatchLabel{1, 2, 3}));
  write_packet(part, {Label::Kind::output}, detail::pack(wire::BlockWrite{{}, std::vector<double>(512)}));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto bytes = detail::Bytes::copy_of(std::as_bytes(std::span(data, size)));
  EntryReader identity(bytes);
  EntryReader manifest(bytes);
  EntryReader part(bytes);
  read_value<Identity>(identity);
  read_value<Manifest>(manifest);
  read_value<Progress>(part);
  try {
    read_packets(part);
  } catch (const Reader::DecodeError&) {  // NOLINT(bugprone-empty-catch): refusing is right
  }
  return 0;
}
