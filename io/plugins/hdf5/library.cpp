#include "io/plugins/hdf5/library.hpp"

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

#include <cstring>

#include <bsp/io/error.hpp>

#include "io/text/number.hpp"

namespace bsp::io::hdf5 {
namespace {

/// The library's own part of a driver's file must come first.
struct DriverFile {
  H5FD_t base;
  const OpenFile* owner;
  haddr_t end_of_addresses;
};

const DriverFile& ours(const H5FD_t* file) { return *reinterpret_cast<const DriverFile*>(file); }

H5FD_class_t describe_driver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 498;  // Those from 256 to 511 are free for private drivers.
#endif
  driver.name = "bsp";
  driver.maxaddr = INT64_MAX;
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(void*);
  driver.open = [](const char*, unsigned, hid_t access, haddr_t) -> H5FD_t* {
    const auto* owner = static_cast<const OpenFile* const*>(::H5Pget_driver_info(access));
    if (owner == nullptr) return nullptr;
    return reinterpret_cast<H5FD_t*>(new (std::nothrow) DriverFile{{}, *owner, 0});
  };
  driver.close = [](H5FD_t* file) {
    delete &ours(file);
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return ours(file).end_of_addresses; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    reinterpret_cast<DriverFile*>(file)->end_of_addresses = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t { return ours(file).owner->file()->size(); };
  driver.read = [](H5FD_t* file, H5FD_mem_t kind, hid_t, haddr_t offset, std::size_t size, void* into) {
    return ours(file).owner->read(kind == H5FD_MEM_DRAW, {offset, offset + size}, into) ? 0 : -1;
  };
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) { return -1; };
  return driver;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_library() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  // At exit it would close files whose mappings have gone.
  [[maybe_unused]] static const herr_t once = ::H5dont_atexit();
  ::H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // Each thread would otherwise print its errors.
  return lock;
}

std::string last_error() {
  std::string innermost;
  const auto take_first = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  ::H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &innermost);
  const bool may_be_newer = innermost.find("version number") != std::string::npos;
  return printable(innermost) +
         (may_be_newer ? "; it may be too new for HDF5 " H5_VERSION ", so save it without libver='latest'" : "");
}

Handle::~Handle() {
  if (id_ < 0) return;
  const auto lock = lock_library();
  ::H5Idec_ref(id_);
}

OpenFile::OpenFile(SharedFile file) : file_(std::move(file)) {
  static const H5FD_class_t description = describe_driver();
  static const hid_t driver = ::H5FDregister(&description);
  const Handle access(::H5Pcreate(H5P_FILE_ACCESS));
  const OpenFile* const self = this;
  checked(::H5Pset_driver(*access, driver, static_cast<const void*>(&self)));
  handle_ = Handle(checked(::H5Fopen("input", H5F_ACC_RDONLY, *access)));
}

void OpenFile::fail() const {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  throw InputError(file_->path, "cannot be read as HDF5: " + last_error());
}

// The library's own call for a chunk's place walks the whole index each time. So it is asked to read the chunk, which
// takes one look-up, and the driver merely notes the place that it is then asked for.
std::optional<OpenFile::StoredChunk> OpenFile::locate(hid_t dataset, const hsize_t* corner) const {
  hsize_t size = 0;
  const bool is_stored = ::H5Dget_chunk_storage_size(dataset, corner, &size) >= 0 && size != 0 && size <= file_->size();
  if (failure_) fail();
  if (!is_stored) return std::nullopt;
  const auto untouched = std::make_unique_for_overwrite<std::byte[]>(size);
  StoredChunk chunk;
  is_locating_ = true;
  located_.reset();
#if H5_VERSION_GE(2, 0, 0)
  const herr_t result = ::H5Dread_chunk1(dataset, H5P_DEFAULT, corner, &chunk.skipped_filters, untouched.get());
#else
  const herr_t result = ::H5Dread_chunk(dataset, H5P_DEFAULT, corner, &chunk.skipped_filters, untouched.get());
#endif
  is_locating_ = false;
  checked(result);
  if (!located_ || located_->size() != size || located_->end > file_->size()) return std::nullopt;
  chunk.bytes = *located_;
  return chunk;
}

bool OpenFile::read(bool is_raw_data, Range bytes, void* into) const noexcept {
  if (is_locating_ && is_raw_data) {
    located_ = bytes;
    return true;
  }
  try {
    // The library reads metadata in advance, even past the end, and expects zeros there.
    const Range held = is_raw_data ? bytes : intersection(bytes, {0, file_->size()});
    std::memset(static_cast<std::byte*>(into) + held.size(), 0, bytes.size() - held.size());
    if (held.empty()) return true;
    const Lease lease = file_->fetch(held, Keep::while_held);
    std::memcpy(into, &file_->place()[held.begin], held.size());
    return true;
  } catch (...) {
    failure_ = std::current_exception();
    return false;
  }
}

}  // namespace bsp::io::hdf5
