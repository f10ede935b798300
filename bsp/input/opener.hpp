#pragma once

#include <map>

#include "bsp/wire/protocol.hpp"
#include "io/loader.hpp"

namespace bsp::input {

/// Opens a job's inputs in a peer. Every call throws InputError.
class Opener {
 public:
  /// What a peer on another host than the master's has.
  struct OtherHost {
    /// The first peer to need a file for the whole host makes it, and leaves a link for the others, whose path
    /// starts with this.
    std::string prefix_of_links;
    /// It serves what this host cannot see.
    std::shared_ptr<io::Store> master;
  };

  /// On the master's host, its files serve. `sources` must outlive this object.
  Opener(io::ReadOptions options, const std::vector<wire::InputSource>& sources, std::optional<OtherHost> other_host)
      : options_(std::move(options)), sources_(&sources), other_host_(std::move(other_host)) {}

  [[nodiscard]] const io::ReadOptions& options() const { return options_; }

  io::Loaded open(const wire::InputFile& file);
  io::Matrix open_matrix(const wire::InputFile& file);

 private:
  /// What lies at an input's path on this host.
  enum class Sight : std::uint8_t { same_file, own_copy, nothing_usable };

  Sight sight_of(const wire::InputFile& file);
  io::SharedFileSet files_for(const wire::InputFile& file);
  io::SharedFile open_copy(const wire::InputFile& file);
  [[nodiscard]] io::ReadOptions options_for(const wire::InputFile& file) const;

  /// Returns the path of this host's counterpart of one of the master's files.
  std::filesystem::path on_this_host(const wire::HostFile& file);
  /// Returns a link to a file of this host. The first peer to ask for `name` calls `make`.
  std::filesystem::path link_on_this_host(const std::string& name, const std::function<const io::File&()>& make) const;

  io::ReadOptions options_;
  const std::vector<wire::InputSource>* sources_;
  std::optional<OtherHost> other_host_;
  std::map<std::string, Sight> sights_;
  /// By the number of their source.
  std::map<std::size_t, io::SharedFileSet> mirrored_;
  std::vector<io::SharedFile> copies_;
  std::vector<io::File> made_;
};

}  // namespace bsp::input
