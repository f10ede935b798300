#pragma once

#include "bsp/wire/protocol.hpp"
#include "io/loader.hpp"

namespace bsp::input {

/// Opens a job's inputs in a peer. Every call throws InputError.
class Opener {
 public:
  /// On the master's host, its copies serve. Elsewhere the first peer to need one makes it, and leaves a link to it in
  /// `host_directory` for the others.
  Opener(io::ReadOptions options, std::optional<std::filesystem::path> host_directory)
      : options_(std::move(options)), host_directory_(std::move(host_directory)) {}

  [[nodiscard]] const io::ReadOptions& options() const { return options_; }

  /// Checks that `host` sees the file that the master saw.
  static void require_same(const wire::InputFile& file, const std::string& host);

  io::Loaded open(const wire::InputFile& file);
  io::Matrix open_matrix(const wire::InputFile& file);

 private:
  std::filesystem::path copy_on_this_host(const wire::InputFile& file);
  /// Returns a link to this host's counterpart of one of the master's files. The first peer to ask calls `make`.
  std::filesystem::path link_on_this_host(const std::filesystem::path& masters_file,
                                          const std::function<const io::File&()>& make) const;

  io::ReadOptions options_;
  std::optional<std::filesystem::path> host_directory_;
  std::vector<io::SharedFile> copies_;
  std::vector<io::File> widened_;
};

}  // namespace bsp::input
