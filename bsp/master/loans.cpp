#include "bsp/master/loans.hpp"

#include <unistd.h>

#include <bsp/io/matrix_writer.hpp>

#include "io/storage.hpp"

namespace bsp::master {

std::optional<Loans::Place> Loans::matrix(const std::filesystem::path& name) const {
  const auto found = loans_.matrices.find(name);
  if (found == loans_.matrices.end()) return std::nullopt;
  return Place{io::descriptor_path(::getpid(), found->second.descriptor), found->second.window};
}

Loans::Place Loans::for_other_hosts(const Place& place, const std::function<std::filesystem::path()>& new_file) {
  const io::File file = io::File::open(place.path);
  std::error_code has_no_name;
  const std::filesystem::path named = std::filesystem::canonical(place.path, has_no_name);
  if (!has_no_name && !file.is_in_memory()) {
    // What the caller has written through a mapping may not have reached the file server yet.
    if (::fdatasync(file.fd()) != 0 && errno != EINVAL && errno != EROFS)
      io::throw_errno("cannot write " + named.string());
    return {named, place.window};
  }

  const std::filesystem::path path = std::filesystem::absolute(new_file());
  const io::Shape shape = place.window.shape;
  const auto storage = io::window_storage(std::make_shared<io::MappedFile>(file), place.window);
  io::MatrixWriter writer(path, {shape, place.window.type});
  writer.write({{0, shape.rows}, {0, shape.cols}}, storage->entries());
  saved_.emplace_back(path);
  writer.publish();
  return {path,
          {.offset = writer.data_offset(),
           .shape = shape,
           .type = place.window.type,
           .one_dimensional = place.window.one_dimensional}};
}

std::optional<int> Loans::output(const std::filesystem::path& name) const {
  const auto found = loans_.outputs.find(name);
  return found == loans_.outputs.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace bsp::master
