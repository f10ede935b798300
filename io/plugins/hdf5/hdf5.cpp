// Finding the datasets of an HDF5 file, which MATLAB's files of version 7.3 are too.
#include <algorithm>
#include <array>

#include "io/plugin.hpp"
#include "io/plugins/hdf5/dataset.hpp"
#include "io/plugins/hdf5/layout.hpp"
#include "io/plugins/hdf5/types.hpp"
#include "io/text/number.hpp"

namespace bsp::io::hdf5 {
namespace {

/// Returns what MATLAB calls the variable, such as "double" or "char". It is empty if MATLAB has not written it.
std::string matlab_class_of(hid_t object) {
  if (::H5Aexists(object, "MATLAB_class") <= 0) return "";
  const Handle attribute(::H5Aopen(object, "MATLAB_class", H5P_DEFAULT));
  const Handle type(::H5Aget_type(*attribute));
  std::array<char, 64> name{};
  const bool is_short_text = ::H5Tget_class(*type) == H5T_STRING && ::H5Tis_variable_str(*type) == 0 &&
                             ::H5Tget_size(*type) < name.size() &&
                             ::H5Sget_simple_extent_npoints(*Handle(::H5Aget_space(*attribute))) == 1;
  return is_short_text && ::H5Aread(*attribute, *type, name.data()) >= 0 ? name.data() : "double";
}

class Datasets final : public ArrayFile {
 public:
  explicit Datasets(SharedFile file) {
    const auto lock = lock_library();
    file_ = std::make_shared<OpenFile>(std::move(file));
  }

  [[nodiscard]] std::vector<ArrayInfo> arrays() const override {
    const auto lock = lock_library();
    std::vector<std::pair<std::string, H5L_type_t>> links;
    const auto collect = [](hid_t, const char* name, const H5L_info_t* link, void* all) {
      static_cast<decltype(links)*>(all)->emplace_back(name, link->type);
      return 0;
    };
    file_->checked(::H5Lvisit(file_->id(), H5_INDEX_NAME, H5_ITER_INC, collect, &links));
    std::vector<ArrayInfo> found;
    for (const auto& [name, kind] : links) {
      // MATLAB keeps the contents of its cell arrays and objects in these groups.
      if (name.starts_with("#refs#") || name.starts_with("#subsystem#")) continue;
      if (kind == H5L_TYPE_EXTERNAL) found.push_back({name, {}, "link to another file", false});
      if (kind != H5L_TYPE_HARD) continue;
      if (auto array = describe(*Handle(file_->checked(::H5Oopen(file_->id(), name.c_str(), H5P_DEFAULT))), name))
        found.push_back(std::move(*array));
    }
    return found;
  }

  [[nodiscard]] std::unique_ptr<MatrixSource> open(const std::string& name, const ReadOptions& options) const override {
    const auto lock = lock_library();
    // A file may hold thousands of datasets, so one that is named is looked for in its own place first.
    Handle dataset = open_within_file(name);
    const std::optional<ArrayInfo> named = dataset ? describe(*dataset, name) : std::nullopt;
    const ArrayInfo array = choose_array(named ? std::vector{*named} : arrays(), name, file_->file()->path);
    if (!named) dataset = Handle(file_->checked(::H5Oopen(file_->id(), array.name.c_str(), H5P_DEFAULT)));
    if (::H5Iget_type(*dataset) != H5I_DATASET) {
      throw InputError(
          file_->file()->path,
          printable(array.name) + " is a sparse matrix of MATLAB's; save it with full(), or as Matrix Market");
    }
    if (::H5Aexists(*dataset, "scale_factor") > 0) note_unapplied_scale(options, file_->file()->path);
    const bool is_transposed = array.dimensions.size() == 2 && !matlab_class_of(*dataset).empty();
    return open_dataset(file_, std::move(dataset), array, is_transposed);
  }

 private:
  /// The driver knows one file, and would open that again for a link to another.
  [[nodiscard]] Handle open_within_file(const std::string& name) const {
    const Handle access(::H5Pcreate(H5P_LINK_ACCESS));
    const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t, void*) { return -1; };
    file_->checked(::H5Pset_elink_cb(*access, refuse, nullptr));
    return Handle(name.empty() ? -1 : ::H5Oopen(file_->id(), name.c_str(), *access));
  }

  /// Returns nothing for a group. A sparse matrix of MATLAB's is a group too, but it counts among the matrices, so that
  /// another is not taken for the only one.
  [[nodiscard]] std::optional<ArrayInfo> describe(hid_t object, const std::string& name) const {
    if (::H5Iget_type(object) != H5I_DATASET) {
      if (::H5Aexists(object, "MATLAB_sparse") <= 0) return std::nullopt;
      return ArrayInfo{name, {0, 0}, "sparse"};
    }
    const Handle space(file_->checked(::H5Dget_space(object)));
    std::vector<hsize_t> sizes(file_->checked(::H5Sget_simple_extent_ndims(*space)));
    file_->checked(::H5Sget_simple_extent_dims(*space, sizes.data(), nullptr));
    const std::string matlab_class = matlab_class_of(object);
    if (!matlab_class.empty()) std::ranges::reverse(sizes);
    ArrayInfo array{name, {sizes.begin(), sizes.end()}, "f64"};
    const Handle type(file_->checked(::H5Dget_type(object)));
    const H5T_class_t kind = ::H5Tget_class(*type);
    const auto holds_no_numbers = [&](const char* what) { return ArrayInfo{name, array.dimensions, what, false}; };
    if (::H5Aexists(object, "MATLAB_empty") > 0) return ArrayInfo{name, {}, "empty array", false};
    if (::H5Aexists(object, "MATLAB_object_decode") > 0) return holds_no_numbers("an object");
    if (kind == H5T_STRING || matlab_class == "char") return holds_no_numbers("text");
    if (const auto layout = layout_of(*type)) {
      array.type = name_of(layout->type);
    } else if (kind != H5T_FLOAT && (kind != H5T_INTEGER || ::H5Tget_precision(*type) > 53)) {
      return holds_no_numbers(kind == H5T_COMPOUND ? "complex numbers or structures" : "no numbers");
    }
    return array;
  }

  std::shared_ptr<const OpenFile> file_;
};

const Format format{.extension = ".h5",
                    .names_arrays = true,
                    .open_arrays = [](SharedFile file) -> std::unique_ptr<ArrayFile> {
                      return std::make_unique<Datasets>(std::move(file));
                    },
                    .lay_out = lay_out};

}  // namespace
}  // namespace bsp::io::hdf5

extern "C" const bsp::io::Plugin bsp_io_plugin{.format = &bsp::io::hdf5::format};
