#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <bsp/kernels/matrix_view.hpp>

namespace bsp::kernels {

enum class Backend : std::uint8_t { cpu, cuda, openmp };

std::string_view name_of(Backend backend);

struct DeviceInfo {
  /// The id of the host's own processor, on the back ends that can use it.
  static constexpr int host = -1;

  Backend backend = Backend::cpu;
  int id = host;
  std::string name{};
  /// Zero if unknown.
  std::uint64_t memory_bytes = 0;
  /// Such as "9.0", for an NVIDIA card.
  std::string capability{};

  /// The id as --device takes it.
  [[nodiscard]] std::string id_text() const { return id == host ? "host" : std::to_string(id); }
};

/// The precision of the arithmetic. Matrices in host memory are always doubles.
enum class Precision : std::uint8_t { f64, f32 };

/// What multiplies on a CUDA card: cuBLAS, or this library's own kernels.
enum class Kernel : std::uint8_t { cublas, tiled };

struct GemmOptions {
  Precision precision = Precision::f64;
  /// Without it, `tiled` if either size is given, and otherwise `cublas`.
  std::optional<Kernel> kernel{};
  /// Thread blocks, or OpenMP teams. They share out all the work, however few they are.
  std::optional<int> grid_size{};
  /// Threads in each, up to 1024.
  std::optional<int> block_size{};
  /// Levels of Strassen's recursion for each tile, on the cpu back end in f64. Its error is bounded in norm, and not
  /// entry by entry. See strassen_depth.hpp.
  int strassen_depth = 0;

  /// Throws std::invalid_argument for what no kernel can run.
  void check() const;
  [[nodiscard]] bool tiled() const { return kernel ? kernel == Kernel::tiled : grid_size || block_size; }
};

/// C = A B, wanted as some tiles of C. A and B are in host memory, and may be mapped files larger than the device.
struct Product {
  MatrixView<const double> a;
  MatrixView<const double> b;
  std::vector<Tile> tiles;
  GemmOptions options{};
};

/// Takes the tiles of a product. For each tile in order, `place` and then `done` are called on the caller's thread.
class TileSink {
 public:
  virtual ~TileSink() = default;
  /// Host memory for the tile's values. What it holds beforehand does not matter.
  virtual MatrixView<double> place(const Tile& tile) = 0;
  virtual void done(const Tile& tile) = 0;
};

/// Totals over a device's products. On a CUDA card the times come from events, and overlap one another.
struct Statistics {
  double upload_seconds = 0;
  double kernel_seconds = 0;
  double download_seconds = 0;
  std::uint64_t bytes_uploaded = 0;
  std::uint64_t bytes_downloaded = 0;
  double operations = 0;
  /// Of the largest launch; zero where a library chooses.
  int blocks = 0;
  int threads = 0;
};

template <class T>
class DeviceBuffer;

/// A peer's processor or GPU. One thread at a time may use it. A failed call throws std::runtime_error.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  /// What multiplies with these options, such as "OpenBLAS 0.3.21, Zen kernels".
  [[nodiscard]] virtual std::string engine(const GemmOptions& options) const = 0;
  [[nodiscard]] virtual Statistics statistics() const = 0;

  /// Throws std::invalid_argument if the shapes do not agree.
  void multiply(const Product& product, TileSink& sink);
  /// c = a b, all in host memory.
  void gemm(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c,
            const GemmOptions& options = {});

  /// Memory on the device, with unspecified values. It stays there across supersteps, and must not outlive the device.
  template <class T>
  [[nodiscard]] DeviceBuffer<T> allocate(std::size_t size);

  /// The cudaStream_t for an app's own kernels, or null on other back ends. The call also makes the card current on
  /// this thread. A buffer's copies are ordered after whatever was launched on it.
  [[nodiscard]] virtual void* stream() { return nullptr; }

 protected:
  enum class Direction : std::uint8_t { to_device, to_host };

  /// The shapes and options have been checked, and no dimension of A or of a tile is zero.
  virtual void multiply_tiles(const Product& product, TileSink& sink) = 0;
  /// These two use the host's memory, unless a back end has other.
  virtual std::shared_ptr<void> allocate_bytes(std::size_t bytes);
  /// Returns once the copy is complete.
  virtual void copy_bytes(Direction direction, void* to, const void* from, std::size_t bytes);

  template <class T>
  friend class DeviceBuffer;
};

/// Values in a device's memory, which on the cpu back end is the host's.
template <class T>
class DeviceBuffer {
  static_assert(std::is_trivially_copyable_v<T>, "bsp: a DeviceBuffer holds numbers or plain structs");

 public:
  DeviceBuffer() = default;
  DeviceBuffer(Device& device, std::size_t size) : device_(&device), size_(size) {
    if (size > PTRDIFF_MAX / sizeof(T)) throw std::bad_alloc();
    if (size != 0) memory_ = device.allocate_bytes(size * sizeof(T));
  }
  DeviceBuffer(DeviceBuffer&&) noexcept = default;
  DeviceBuffer& operator=(DeviceBuffer&&) noexcept = default;

  /// For kernels; on a GPU the host cannot read through it.
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return memory_ ? size_ : 0; }

  /// Copies values, such as a received bsp::Array, to the slice that starts at `offset`.
  void write(std::size_t offset, std::span<const T> values) {
    if (holds(offset, values.size()))
      device_->copy_bytes(Device::Direction::to_device, data() + offset, values.data(), values.size_bytes());
  }
  /// Copies a slice into host memory, such as a buffer from Peer::allocate.
  void read(std::size_t offset, std::span<T> values) const {
    if (holds(offset, values.size()))
      device_->copy_bytes(Device::Direction::to_host, values.data(), data() + offset, values.size_bytes());
  }
  /// A slice as a vector, which can be sent as it is or as a bsp::Array.
  [[nodiscard]] std::vector<T> read(std::size_t offset, std::size_t count) const {
    std::vector<T> values(holds(offset, count) ? count : 0);
    read(offset, values);
    return values;
  }

  /// These two let it be state of Peer::rounds.
  void save(auto& out) const {
    const std::vector<T> values = read(0, size());
    out.write_size(values.size());
    out.write_bytes(values.data(), values.size() * sizeof(T));
  }

  void restore(auto& in) {
    if (in.read_size() != size()) throw std::runtime_error("a checkpoint holds a DeviceBuffer of another size");
    std::vector<T> values(size());
    in.read_bytes(values.data(), values.size() * sizeof(T));
    write(0, values);
  }

 private:
  /// False for an empty slice.
  [[nodiscard]] bool holds(std::size_t offset, std::size_t count) const {
    if (offset > size() || count > size() - offset) throw std::out_of_range("a slice lies outside its DeviceBuffer");
    return count != 0;
  }

  Device* device_ = nullptr;
  std::size_t size_ = 0;
  std::shared_ptr<void> memory_;
};

template <class T>
DeviceBuffer<T> Device::allocate(std::size_t size) {
  return {*this, size};
}

}  // namespace bsp::kernels
