#include "io/plugins/hdf5/layout.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "io/arrays/array_file.hpp"
#include "io/plugins/hdf5/types.hpp"
#include "io/reclaim.hpp"
#include "io/text/number.hpp"

namespace bsp::io::hdf5 {
namespace {

/// Has the library make a file with room for the dataset, and returns where its entries start.
std::uint64_t create_without_entries(const std::filesystem::path& path, MatrixSpec spec, const std::string& name) {
  const auto lock = lock_library();
  const auto checked = [&](auto result) {
    if (result < 0)
      throw InputError(fmt::format("cannot make an HDF5 dataset called {}: {}", excerpt(name), last_error()));
    return result;
  };
  const Handle access(::H5Pcreate(H5P_FILE_ACCESS));
  checked(::H5Pset_fapl_sec2(*access));
  constexpr hsize_t page = 4096;
  checked(::H5Pset_alignment(*access, page, page));
  const Handle file(checked(::H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, *access)));
  const Handle links(::H5Pcreate(H5P_LINK_CREATE));
  checked(::H5Pset_create_intermediate_group(*links, 1));
  checked(::H5Pset_char_encoding(*links, H5T_CSET_UTF8));
  const Handle settings(::H5Pcreate(H5P_DATASET_CREATE));
  checked(::H5Pset_alloc_time(*settings, H5D_ALLOC_TIME_EARLY));
  checked(::H5Pset_fill_time(*settings, H5D_FILL_TIME_NEVER));
  checked(::H5Pset_obj_track_times(*settings, false));  // The same matrix then gives the same bytes.
  const std::vector<std::size_t> sizes = dimensions_of(spec);
  const std::vector<hsize_t> dimensions(sizes.begin(), sizes.end());
  const Handle space(::H5Screate_simple(static_cast<int>(dimensions.size()), dimensions.data(), nullptr));
  const Handle dataset(
      checked(::H5Dcreate2(*file, name.c_str(), *type_for(spec.type), *space, *links, *settings, H5P_DEFAULT)));
  return ::H5Dget_offset(*dataset);
}

/// The library writes a sparse file, and what lies before and after the hole for the entries is the header and the
/// footer.
class DatasetLayout final : public DenseLayout {
 public:
  DatasetLayout(MatrixSpec spec, const std::string& name) {
    // It resolves a link such as /proc/self/fd/3, so the file needs a name.
    const std::filesystem::path path = std::filesystem::temp_directory_path() / reclaimable_name("bsp-hdf5-");
    const File model(Descriptor(::open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR)), path);
    if (model.fd() < 0) throw_errno("cannot write " + path.string());
    const Leftover leftover(path);
    const std::uint64_t offset = create_without_entries(path, spec, name);
    const std::uint64_t bytes = spec.shape.rows * spec.shape.cols * size_of(spec.type);
    header_.resize(bytes == 0 ? model.size() : offset);
    footer_.resize(model.size() - header_.size() - bytes);
    model.read_at(0, header_);
    model.read_at(header_.size() + bytes, footer_);
  }

  [[nodiscard]] std::vector<std::byte> header() const override { return header_; }
  [[nodiscard]] std::vector<std::byte> footer() const override { return footer_; }

 private:
  std::vector<std::byte> header_;
  std::vector<std::byte> footer_;
};

}  // namespace

std::unique_ptr<DenseLayout> lay_out(MatrixSpec spec, const std::string& name) {
  return std::make_unique<DatasetLayout>(spec, name.empty() ? usual_array_name : name);
}

}  // namespace bsp::io::hdf5
