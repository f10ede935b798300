#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace bsp::launch {

/// The hosts that a job may use, and which peer goes where.
class Hosts {
 public:
  Hosts() = default;
  /// Reads a file with a host on each line, and perhaps its slots. Throws InputError.
  explicit Hosts(const std::filesystem::path& file);

  /// Naming a host again gives it more slots.
  void add(const std::string& name, std::optional<int> slots);

  [[nodiscard]] bool empty() const { return hosts_.empty(); }
  /// A host with no stated slots counts for one, though it takes any number.
  [[nodiscard]] int slots() const;

  /// The host of each peer: spread evenly, with neighbours together. Throws InputError if they do not fit.
  [[nodiscard]] std::vector<std::string> place(int peers) const;

  /// Drops a host and says so, if the others have room for `peers`.
  void leave_out(const std::string& name, int peers);

 private:
  struct Host {
    std::string name;
    int slots = 0;
    bool limited = false;
  };

  [[nodiscard]] bool has_room(int peers) const;

  std::vector<Host> hosts_;
};

}  // namespace bsp::launch
