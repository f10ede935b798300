#include "bsp/input/opener.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "bsp/input/fingerprint.hpp"
#include "io/on_demand.hpp"
#include "io/store/mirror.hpp"

namespace bsp::input {

namespace fs = std::filesystem;

Opener::Sight Opener::sight_of(const wire::InputFile& file) {
  if (!other_host_) return Sight::same_file;
  const auto [known, is_new] = sights_.try_emplace(file.path, Sight::nothing_usable);
  if (!is_new || !file.stamp) return known->second;
  try {
    const wire::Stamp here = stamp(file.path);
    if (here.contents == file.stamp->contents)
      known->second = here.identity == file.stamp->identity ? Sight::same_file : Sight::own_copy;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the master sends what cannot be read here
  }
  return known->second;
}

io::SharedFileSet Opener::files_for(const wire::InputFile& file) {
  const auto& [name, listing, masters_mirror] = sources_->at(file.source);
  const bool is_in_a_store = !masters_mirror.masters.empty();
  if (!is_in_a_store && sight_of(file) != Sight::nothing_usable)
    return std::make_shared<io::FileSet>(io::Listing{listing.path, listing.array, listing.is_directory}, nullptr, name);
  io::SharedFileSet& files = mirrored_[file.source];
  if (files) return files;
  const fs::path place =
      on_this_host(is_in_a_store ? masters_mirror : wire::HostFile{fmt::format("source-{}", file.source)});
  auto mirror = std::make_shared<io::Mirror>(
      is_in_a_store ? io::store_for(listing.path) : other_host_.value_or(OtherHost{}).master, listing.objects,
      io::File::open_to_update(place), options_.cache_bytes);
  return files = std::make_shared<io::FileSet>(listing, std::move(mirror), name);
}

/// A host that has the input makes its own copy, as the master has. Any other gets the ranges that it needs of the
/// master's, which spares it the decoding too.
io::SharedFile Opener::open_copy(const wire::InputFile& file) {
  const fs::path masters(file.copy);
  const std::string number = masters.filename();
  if (!other_host_) return std::make_shared<io::MappedFile>(io::File::open(masters), file.name);
  if (sight_of(file) == Sight::nothing_usable) {
    auto mirror =
        std::make_shared<io::Mirror>(other_host_->master, std::vector{io::Object{masters, file.mapped_size}},
                                     io::File::open_to_update(on_this_host({"copy-" + number})), options_.cache_bytes);
    return std::make_shared<io::MappedFile>(std::move(mirror), 0, file.name);
  }
  const fs::path link = link_on_this_host(number, [&]() -> const io::File& {
    io::ReadOptions options = options_for(file);
    options.memory = file.memory_for_copy;
    io::Loader loader(std::move(options));
    const bool is_matrix = file.format == wire::InputFile::Format::matrix;
    const io::SharedFileSet files = files_for(file);
    const auto& copy =
        copies_.emplace_back(is_matrix ? loader.load_matrix(files).file : loader.open_for_records(*files, file.path));
    if (!copy || !copy->copy) throw InputError(file.name, "has changed since the job started");
    return *copy->copy;
  });
  return std::make_shared<io::MappedFile>(io::File::open(link), file.name);
}

/// Readers look a layout up by the name that the user gave, which may lead nowhere from this peer's directory.
io::ReadOptions Opener::options_for(const wire::InputFile& file) const {
  io::ReadOptions options = options_;
  options.text = options_.layout_of(file.path);
  return options;
}

io::Loaded Opener::open(const wire::InputFile& file) {
  io::Loaded loaded{nullptr, std::nullopt, file.transposed, file.window, file.one_dimensional};
  if (!file.chunks.masters.empty()) {
    auto source = io::Loader(options_for(file)).open_matrix(files_for(file));
    if (source->shape() != file.decoded || source->element_type() != file.decoded_type || source->chunks() == nullptr)
      throw InputError(file.name, "has changed since the job started");
    loaded.stored = io::decoded_on_demand(std::move(source), file.name,
                                          io::File::open_to_update(on_this_host(file.chunks)), options_);
    return loaded;
  }
  loaded.file = file.copy.empty() ? files_for(file)->open(file.path) : open_copy(file);
  if (loaded.file->size() != file.mapped_size)
    throw InputError(file.name, "has changed its size since the job started");
  if (options().lock_memory) loaded.file->lock();
  if (file.decoded) loaded.decoded.emplace(*file.decoded, file.decoded_type);
  if (file.decoded || file.window || file.format != wire::InputFile::Format::matrix) return loaded;
  loaded.stored = io::open_matrix(loaded.file, {}, sources_->at(file.source).listing.array)->in_place();
  if (!loaded.stored) throw InputError(file.name, "has changed since the job started");
  // Peers may share out the checksums of one file, but nobody else can vouch for this host's own copy.
  if (sight_of(file) == Sight::own_copy || (other_host_ && !file.copy.empty()))
    loaded.stored = io::checked_on_demand(std::move(loaded.stored));
  return loaded;
}

io::Matrix Opener::open_matrix(const wire::InputFile& file) {
  const io::Loaded loaded = open(file);
  const fs::path widened = file.widened.masters.empty() ? "" : on_this_host(file.widened);
  return loaded.matrix(options(), [widened] { return io::File::open_to_update(widened); });
}

fs::path Opener::on_this_host(const wire::HostFile& file) {
  if (!other_host_) return file.masters;
  return link_on_this_host(fs::path(file.masters).filename(), [&]() -> const io::File& {
    return made_.emplace_back(file.is_in_memory ? io::File::memory(0) : io::File::scratch(options().scratch_dir));
  });
}

fs::path Opener::link_on_this_host(const std::string& name, const std::function<const io::File&()>& make) const {
  const fs::path link = other_host_.value_or(OtherHost{}).prefix_of_links + name;
  const io::Descriptor lock(::open((link.string() + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock) io::throw_errno("cannot lock " + link.string());
  while (::flock(lock.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  if (!fs::is_symlink(link)) fs::create_symlink(io::descriptor_path(::getpid(), make().fd()), link);
  return link;
}

}  // namespace bsp::input
