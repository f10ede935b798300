#pragma once

#include <memory>

#include "bsp/peer/communicator.hpp"

namespace bsp::peer {

/// Writes this peer's blocks of an output that does not pass through the master, and tells the master of them.
class OwnWriter {
 public:
  /// All references must outlive the writer.
  struct Context {
    const Assignment& assignment;
    Communicator& communicator;
    std::size_t output;

    [[nodiscard]] const wire::OutputSpec& spec() const { return assignment.spec.outputs[output]; }
    [[nodiscard]] io::MatrixSpec matrix() const { return {spec().shape, spec().type}; }
    void tell_master(const wire::Notice& notice) const {
      communicator.send_to_master(wire::Kind::output, output, detail::pack(notice));
    }
    /// Waits until every peer has come to the end of this output. Returns what they have contributed for this one.
    [[nodiscard]] std::vector<detail::Packet> meet_at_the_end() const {
      return communicator.complete({Collective::finish, 0, output + 1});
    }
  };

  virtual ~OwnWriter() = default;

  /// `entries` are row-major, and have the output's type.
  virtual void write(Block block, const detail::Bytes& entries) = 0;
  /// Every peer calls it at its end, for the outputs in their order, so it may be a collective.
  virtual void finish() = 0;
};

/// For a directory of parts, or for one file that the hosts share. A host that cannot see it sends its blocks on.
std::unique_ptr<OwnWriter> make_file_writer(OwnWriter::Context context);

/// For one object in a store.
std::unique_ptr<OwnWriter> make_uploader(OwnWriter::Context context);

}  // namespace bsp::peer
