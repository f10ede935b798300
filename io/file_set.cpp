#include "io/file_set.hpp"

#include <algorithm>

#include <bsp/io/error.hpp>

#include "io/input_files.hpp"
#include "io/store/location.hpp"
#include "io/store/mirror.hpp"

namespace bsp::io {
namespace {

constexpr std::array zarr_metadata{"zarr.json", ".zarray", ".zgroup"};

/// Returns the directory that a named array would have in a Zarr group. That alone then stands for the input, so that
/// the group's other arrays are not listed, and may change while a job runs.
std::optional<std::string> place_in_group(const Location& location) {
  const std::string inside(without_root(location.array));
  if (inside.empty() || inside.starts_with('/') || inside.find("..") != std::string::npos) return std::nullopt;
  return location.path / inside;
}

std::optional<Listing> find_in(Store& store, const Location& location) {
  const std::string path = canonical_path(location.path);
  if (location.path.has_filename()) {
    if (auto object = store.find(path)) return Listing{path, location.array, false, {std::move(*object)}};
  }
  if (const auto place = place_in_group(location)) {
    std::optional<Listing> array = find_in(store, {*place + '/'});
    const auto is_metadata = [&](const Object& object) {
      return std::ranges::count(zarr_metadata, object.path.substr(array->path.size() + 1)) != 0;
    };
    if (array && std::ranges::any_of(array->objects, is_metadata)) return array;
  }
  std::vector<Object> objects = store.list(path + '/');
  // Consoles and some tools mark a folder with an empty object.
  std::erase_if(objects, [](const Object& object) { return object.path.ends_with('/'); });
  if (objects.empty()) return std::nullopt;
  std::ranges::sort(objects, {}, &Object::path);
  return Listing{path, location.array, true, std::move(objects)};
}

/// A colon may be a part of a key, or start the name of an array. The likelier reading is tried first.
std::vector<Location> readings_of(const std::string& url) {
  if (const Location named = split_after_extension(url); !named.array.empty()) return {named, {url}};
  const std::size_t colon = url.rfind(':');
  if (colon < url.find('/', url.find("://") + 3)) return {{url}};
  const Location named{url.substr(0, colon), url.substr(colon + 1)};
  // A web server may ignore the end of a query, so the name would be lost.
  const bool follows_a_query = url.starts_with("http") && url.find('?') < colon;
  return follows_a_query ? std::vector<Location>{named, {url}} : std::vector<Location>{{url}, named};
}

}  // namespace

Listing look_up(const std::filesystem::path& path) {
  if (!is_url(path)) {
    const Location location = split_local(path);
    std::error_code error;
    if (const auto place = place_in_group(location); place && std::filesystem::is_directory(*place, error)) {
      if (Listing array{*place, "", true}; FileSet(array).is_zarr()) return array;
    }
    return {location.path, location.array, std::filesystem::is_directory(location.path, error)};
  }
  const std::shared_ptr<Store> store = store_for(path);
  for (const Location& reading : readings_of(path)) {
    if (auto listing = find_in(*store, reading)) return std::move(*listing);
  }
  throw InputError(without_secrets(path.native()), "cannot read: there is no such object");
}

FileSet::FileSet(Listing listing, std::shared_ptr<const Mirror> mirror, std::filesystem::path name)
    : listing_(std::move(listing)), mirror_(std::move(mirror)), name_(std::move(name)) {
  if (name_.empty()) name_ = without_secrets(listing_.path);
}

std::filesystem::path FileSet::name_of(const std::filesystem::path& file) const {
  return name_.native() + file.native().substr(listing_.path.size());
}

bool FileSet::is_zarr() const {
  return listing_.is_directory &&
         std::ranges::any_of(zarr_metadata, [&](const char* name) { return holds(path() / name); });
}

std::vector<Object>::const_iterator FileSet::first_from(const std::string& path) const {
  return std::ranges::lower_bound(listing_.objects, path, {}, &Object::path);
}

bool FileSet::holds(const std::filesystem::path& file) const {
  if (mirror_) return first_from(file) != listing_.objects.end() && first_from(file)->path == file.native();
  std::error_code error;
  // A link that leads nowhere counts, so that opening it fails.
  const auto status = std::filesystem::symlink_status(file, error);
  if (!std::filesystem::status_known(status)) throw InputError(name_of(file), "cannot read: " + error.message());
  return std::filesystem::exists(status);
}

std::vector<FileSet::Entry> FileSet::entries(const std::filesystem::path& directory) const {
  std::vector<Entry> found;
  if (!mirror_) {
    std::error_code error;
    std::error_code is_unknown;
    for (const auto& entry : std::filesystem::directory_iterator(directory, error))
      found.push_back({entry.path(), entry.is_directory(is_unknown)});
    if (error) throw InputError(name_of(directory), "cannot read: " + error.message());
    return found;
  }
  const std::string prefix = directory / "";
  for (auto object = first_from(prefix); object != listing_.objects.end() && object->path.starts_with(prefix);
       ++object) {
    const std::size_t slash = object->path.find('/', prefix.size());
    const std::string path = object->path.substr(0, slash);
    if (found.empty() || found.back().path != path) found.push_back({path, slash != std::string::npos});
  }
  return found;
}

std::vector<Object> FileSet::all_files() const {
  if (mirror_) return listing_.objects;
  std::vector<std::filesystem::path> paths;
  if (is_zarr()) {
    for (std::vector<std::filesystem::path> folders{path()}; !folders.empty();) {
      const std::vector<Entry> inside = entries(folders.back());
      folders.pop_back();
      for (const Entry& entry : inside) (entry.is_directory ? folders : paths).push_back(entry.path);
    }
  } else {
    paths = input_files(*this);
    if (listing_.is_directory && holds(path() / "_SUCCESS")) paths.push_back(path() / "_SUCCESS");
  }
  std::ranges::sort(paths, {}, &std::filesystem::path::native);
  std::vector<Object> files;
  files.reserve(paths.size());
  for (const auto& file : paths) files.push_back({file, File::open(file).size()});
  return files;
}

SharedFile FileSet::open(const std::filesystem::path& file) const {
  if (!mirror_) return std::make_shared<MappedFile>(File::open(file), name_of(file));
  if (!holds(file)) throw InputError(name_of(file), "cannot read: there is no such object");
  return std::make_shared<MappedFile>(mirror_, first_from(file) - listing_.objects.begin(), name_of(file));
}

}  // namespace bsp::io
