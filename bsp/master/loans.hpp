#pragma once

#include <filesystem>
#include <optional>

#include "bsp/wire/caller_protocol.hpp"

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

  /// Returns the matrix's place under the name of its file, if it has one, so that other hosts may find it. They get
  /// any other from the master.
  static Place for_other_hosts(const Place& place);

  /// Returns the descriptor that takes the output, or nothing if `name` is an ordinary path.
  [[nodiscard]] std::optional<int> output(const std::filesystem::path& name) const;

 private:
  wire::Loans loans_;
};

}  // namespace bsp::master
