#include "bsp/master/loans.hpp"

#include <unistd.h>

#include "io/file.hpp"

namespace bsp::master {

std::optional<Loans::Place> Loans::matrix(const std::filesystem::path& name) const {
  const auto found = loans_.matrices.find(name);
  if (found == loans_.matrices.end()) return std::nullopt;
  return Place{io::descriptor_path(::getpid(), found->second.descriptor), found->second.window};
}

Loans::Place Loans::for_other_hosts(const Place& place) {
  const io::File file = io::File::open(place.path);
  std::error_code has_no_name;
  const std::filesystem::path named = std::filesystem::canonical(place.path, has_no_name);
  if (has_no_name || file.is_in_memory()) return place;
  // What the caller has written through a mapping may not have reached the file server yet.
  if (::fdatasync(file.fd()) != 0 && errno != EINVAL && errno != EROFS)
    io::throw_errno("cannot write " + named.string());
  return {named, place.window};
}

std::optional<int> Loans::output(const std::filesystem::path& name) const {
  const auto found = loans_.outputs.find(name);
  return found == loans_.outputs.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace bsp::master
