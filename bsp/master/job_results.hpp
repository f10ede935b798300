#pragma once

#include <set>
#include <string>
#include <vector>

#include <bsp/chart.hpp>

#include "bsp/wire/mailbox.hpp"
#include "bsp/wire/protocol.hpp"

namespace bsp::master {

/// What a job yields beside its output files: reported values, counters, and each peer's account of its work.
class JobResults {
 public:
  struct PeerResult {
    std::string host;
    wire::Summary summary;
  };

  void add_chart(Chart chart) { charts_.push_back(std::move(chart)); }
  [[nodiscard]] const std::vector<Chart>& charts() const { return charts_; }
  void add_figure(const std::string& name, std::vector<double> values) { figures_[name] = std::move(values); }
  [[nodiscard]] const Figures& figures() const { return figures_; }

  // While the peers run.

  void count_attempt() { ++attempts_; }
  void count_checkpoint() { ++checkpoints_; }
  [[nodiscard]] int attempts() const { return attempts_; }
  /// Keeps a copy of a value that a peer reported after its checkpoint of `round`.
  void add_report(int from, int round, const detail::Packet& packet);
  /// Forgets what was reported after the checkpoint of `round`.
  void roll_back(int round);
  /// Forgets the summaries of an earlier attempt. `addresses` has one for each peer, and then the master's.
  void expect_summaries(const std::vector<wire::Address>& addresses);
  void set_summary(int peer, wire::Summary summary) { peers_.at(peer).summary = std::move(summary); }

  /// Sums up, once every peer has sent its summary. Until then, the calls below return nothing.
  void complete(std::uint64_t bytes_spilled_by_master);

  [[nodiscard]] const wire::Mailbox& reports() const { return reports_; }
  [[nodiscard]] const Counters& counters() const { return counters_; }
  [[nodiscard]] std::span<const PeerResult> peers() const {
    return std::span(peers_).first(is_complete_ ? peers_.size() : 0);
  }
  /// The configuration keys that some peer has asked for.
  [[nodiscard]] const std::set<std::string, std::less<>>& keys_read() const { return keys_read_; }

 private:
  struct Report {
    int from;
    int round;
    detail::Packet packet;
  };

  std::vector<Chart> charts_;
  Figures figures_;
  int attempts_ = 0;
  int checkpoints_ = 0;
  std::vector<Report> arrived_;
  std::vector<PeerResult> peers_;
  bool is_complete_ = false;
  wire::Mailbox reports_;
  Counters counters_;
  std::set<std::string, std::less<>> keys_read_;
};

}  // namespace bsp::master
