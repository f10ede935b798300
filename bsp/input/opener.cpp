#include "bsp/input/opener.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "bsp/input/fingerprint.hpp"
#include "bsp/os/resources.hpp"

namespace bsp::input {

namespace fs = std::filesystem;

void Opener::require_same(const wire::InputFile& file, const std::string& host) {
  std::error_code error;
  if (!fs::exists(file.path, error)) {
    throw InputError(file.path,
                     fmt::format("does not exist on {}; inputs must lie on a file system that all hosts share", host));
  }
  if (stamp(file.path) != file.stamp) {
    throw InputError(file.path, fmt::format("differs on {} from what the master read when the job started", host));
  }
}

io::Loaded Opener::open(const wire::InputFile& file) {
  if (host_directory_) require_same(file, os::host_name());
  fs::path path = file.path;
  if (!file.copy.empty()) path = host_directory_ ? copy_on_this_host(file) : fs::path(file.copy);
  const auto mapped = std::make_shared<io::MappedFile>(io::File::open(path), file.name);
  if (mapped->bytes().size() != file.mapped_size)
    throw InputError(file.name, "has changed its size since the job started");
  if (options().lock_memory) mapped->lock();
  io::Loaded loaded{mapped, std::nullopt, file.transposed, file.window, file.one_dimensional};
  if (file.decoded) loaded.decoded.emplace(*file.decoded, file.decoded_type);
  return loaded;
}

io::Matrix Opener::open_matrix(const wire::InputFile& file) {
  const io::Loaded loaded = open(file);
  fs::path widened = file.widened;
  if (host_directory_ && !widened.empty()) {
    widened = link_on_this_host(widened, [&]() -> const io::File& {
      return widened_.emplace_back(file.is_widened_in_memory ? io::File::memory(0)
                                                             : io::File::scratch(options().scratch_dir));
    });
  }
  return loaded.matrix(options(), [widened] { return io::File::open_to_update(widened); });
}

fs::path Opener::copy_on_this_host(const wire::InputFile& file) {
  return link_on_this_host(file.copy, [&]() -> const io::File& {
    const bool is_matrix = file.format == wire::InputFile::Format::matrix;
    io::ReadOptions options = options_;
    options.memory = file.memory_for_copy;
    io::Loader loader(std::move(options));
    const auto& copy = copies_.emplace_back(is_matrix ? loader.load_matrix(file.path).file : loader.open(file.path));
    if (!copy->copy) throw InputError(file.name, "has changed since the job started");
    return *copy->copy;
  });
}

fs::path Opener::link_on_this_host(const fs::path& masters_file, const std::function<const io::File&()>& make) const {
  const fs::path link = *host_directory_ / ("input-" + masters_file.filename().string());
  const io::Descriptor lock(::open((link.string() + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock) io::throw_errno("cannot lock " + link.string());
  while (::flock(lock.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  if (!fs::is_symlink(link)) fs::create_symlink(io::descriptor_path(::getpid(), make().fd()), link);
  return link;
}

}  // namespace bsp::input
