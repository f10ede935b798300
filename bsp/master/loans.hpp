#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <optional>

#include "bsp/wire/caller_protocol.hpp"
#include "io/leftover.hpp"

namespace bsp::master {

/// The open files that the caller of bsp::start has lent to this job, under the names that stand for their paths.
class Loans {
 public:
  /// A path by which other processes can open a lent matrix, and where the matrix lies in that file.
  struct Place {
    std::filesystem::path path;
    io::Window window;
  };

  explicit Loans(wire::Loans loans = {}) : loans_(std::move(loans)) {}

  /// Returns the place of the matrix for the processes of this host, or nothing if `name` is an ordinary path.
  [[nodiscard]] std::optional<Place> matrix(const std::filesystem::path& name) const;

  /// Returns a place that other hosts can open too. A matrix that lies only in memory is first saved to the path that
  /// `new_file` returns, and that file lasts as long as this object. Throws InputError if the disk lacks the room.
  Place for_other_hosts(const Place& place, const std::function<std::filesystem::path()>& new_file);

  /// Returns the descriptor that takes the output, or nothing if `name` is an ordinary path.
  [[nodiscard]] std::optional<int> output(const std::filesystem::path& name) const;

 private:
  wire::Loans loans_;
  std::list<io::Leftover> saved_;
};

}  // namespace bsp::master
