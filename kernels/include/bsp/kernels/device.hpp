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

#include <bsp/kernels/gemm.hpp>

namespace bsp::kernels {

/// Describes a GPU, or the host's processor.
struct DeviceInfo {
  /// The id of the host's own processor, on the back ends that can use it.
  static constexpr int host = -1;

  /// The back end that drives the device.
  Backend backend = Backend::cpu;
  /// The GPU's number among those that this process sees, or `host`.
  int id = host;
  /// The name of the model.
  std::string name{};
  /// The size of the device's memory, or zero if that is unknown.
  std::uint64_t memory_bytes = 0;
  /// The compute capability of an NVIDIA card, such as "9.0". It is empty for other devices.
  std::string capability{};
  /// Tells an NVIDIA card from every other, however a process numbers the cards that it sees. Empty if unknown.
  std::string uuid{};

  /// Returns the id as `--device` takes it.
  [[nodiscard]] std::string id_text() const { return id == host ? "host" : std::to_string(id); }
};

/// Totals over a device's products. On a CUDA card the times come from events, and overlap one another.
struct Statistics {
  /// The time spent copying operands to the device.
  double upload_seconds = 0;
  /// The time spent multiplying.
  double kernel_seconds = 0;
  /// The time spent copying results to the host.
  double download_seconds = 0;
  /// The bytes that were copied to the device.
  std::uint64_t bytes_uploaded = 0;
  /// The bytes that were copied to the host.
  std::uint64_t bytes_downloaded = 0;
  /// The floating-point operations, counted as 2 m k n for each product.
  double operations = 0;
  /// The thread blocks of the largest launch, or zero if a library has chosen them.
  int blocks = 0;
  /// The threads in each of those blocks.
  int threads = 0;
};

template <class T>
class DeviceBuffer;
class Searcher;
struct SearchOptions;

/// A peer's processor or GPU, which open() or DeviceChoice::open() returns.
///
/// Only one thread at a time may use it. A call throws std::runtime_error if the device fails. A back end of your own
/// derives from this class.
class Device {
 public:
  virtual ~Device() = default;

  /// Returns what the device is. The reference lasts as long as the device.
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  /// Returns the name of what would multiply with these options, such as "OpenBLAS 0.3.21, Zen kernels".
  [[nodiscard]] virtual std::string engine(const GemmOptions& options) const = 0;
  /// Returns the totals over all products so far.
  [[nodiscard]] virtual Statistics statistics() const = 0;

  /// Computes C = alpha A B + beta C, and blocks until C is complete. Throws std::invalid_argument if the shapes, the
  /// types or the options do not agree.
  void gemm(const Gemm& product);
  /// Computes c = a b for doubles in host memory. It blocks and throws as the general form does.
  void gemm(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c,
            const GemmOptions& options = {});
  /// Computes the tiles in order, hands each to `sink`, and blocks until the last is done. Throws std::invalid_argument
  /// if the shapes, the types or the options do not agree.
  void multiply(const TiledGemm& product, ResultSink& sink);
  /// The same for doubles in host memory.
  void multiply(const Product& product, TileSink& sink);

  /// Returns the most roundings that one term of an entry passes through while a product of that shape and type is
  /// summed. A check of the result builds its tolerance on this. The default allows for any order of summation.
  [[nodiscard]] virtual std::size_t longest_sum(GemmShape shape, ElementType type, const GemmOptions& options) const;

  /// Returns the widest tiles for which the device moves close to the fewest bytes that such a product needs.
  /// That is less than n only if B does not fit in a GPU's memory.
  [[nodiscard]] virtual std::size_t widest_tile(GemmShape shape, ElementType /*type*/) const { return shape.n; }

  /// Tells a GPU how many peers use it, this one included. They divide its memory for products equally.
  virtual void set_sharers(int /*count*/) {}

  /// Returns memory on the device for `size` values, which are unspecified. The buffer stays there across supersteps,
  /// and must not outlive the device. Throws if the device lacks the memory.
  template <class T>
  [[nodiscard]] DeviceBuffer<T> allocate(std::size_t size);

  /// Returns something that finds nearest rows on this device, as bsp/kernels/search.hpp describes. By default it works
  /// on the host.
  [[nodiscard]] virtual std::unique_ptr<Searcher> searcher(const SearchOptions& options);

  /// Returns the cudaStream_t for an app's own kernels, or null on other back ends. The call also makes the card
  /// current on this thread. A buffer's copies wait for whatever was launched on the stream.
  [[nodiscard]] virtual void* stream() { return nullptr; }

 protected:
  /// Which way copy_bytes() copies.
  enum class Direction : std::uint8_t { to_device, to_host };

  /// Computes a product of doubles for multiply(). The shapes and the options have been checked, and no dimension of A
  /// or of a tile is zero.
  virtual void multiply_tiles(const Product& product, TileSink& sink) = 0;
  /// The same for the general form. By default it converts A and B to doubles, and calls multiply_tiles().
  virtual void compute_tiles(const TiledGemm& product, ResultSink& sink);
  /// Returns memory on the device. By default that is the host's.
  virtual std::shared_ptr<void> allocate_bytes(std::size_t bytes);
  /// Copies between the host and memory from allocate_bytes(), and blocks until the copy is complete.
  virtual void copy_bytes(Direction direction, void* to, const void* from, std::size_t bytes);

  template <class T>
  friend class DeviceBuffer;
};

/// Values in a device's memory, which on the cpu back end is the host's. The buffer must not outlive its device.
///
/// The calls that copy block until the copy is complete, and throw std::out_of_range if the slice lies outside the
/// buffer.
template <class T>
class DeviceBuffer {
  static_assert(std::is_trivially_copyable_v<T>, "bsp: a DeviceBuffer holds numbers or plain structs");

 public:
  /// Makes an empty buffer.
  DeviceBuffer() = default;
  /// Does what Device::allocate() does.
  DeviceBuffer(Device& device, std::size_t size) : device_(&device), size_(size) {
    if (size > PTRDIFF_MAX / sizeof(T)) throw std::bad_alloc();
    if (size != 0) memory_ = device.allocate_bytes(size * sizeof(T));
  }
  /// Takes over the other buffer's memory, and leaves that buffer empty.
  DeviceBuffer(DeviceBuffer&&) noexcept = default;
  /// Frees this buffer's memory, and takes over that of the other.
  DeviceBuffer& operator=(DeviceBuffer&&) noexcept = default;

  /// Returns the address of the values, for a kernel. On a GPU the host cannot read through it.
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  /// Returns the number of values.
  [[nodiscard]] std::size_t size() const { return memory_ ? size_ : 0; }

  /// Returns `rows` x `cols` row-major values from `offset` on, as an operand or the result of a Gemm that stays on the
  /// device. Throws std::out_of_range if the buffer is too short.
  [[nodiscard]] MatrixRef matrix(std::size_t rows, std::size_t cols, std::size_t offset = 0) const {
    const bool overflows = cols != 0 && rows > SIZE_MAX / cols;
    MatrixRef values(holds(offset, overflows ? SIZE_MAX : rows * cols) ? data() + offset : data(), rows, cols);
    values.on_device = true;
    return values;
  }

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
  /// Returns a copy of `count` values from `offset` on. The vector can be sent as it is, or as a bsp::Array.
  [[nodiscard]] std::vector<T> read(std::size_t offset, std::size_t count) const {
    std::vector<T> values(holds(offset, count) ? count : 0);
    read(offset, values);
    return values;
  }

  /// Copies the values into a checkpoint, so that the buffer can be named as state in Peer::rounds().
  void save(auto& out) const {
    const std::vector<T> values = read(0, size());
    out.write_size(values.size());
    out.write_bytes(values.data(), values.size() * sizeof(T));
  }

  /// Copies the values back from a checkpoint. Throws std::runtime_error if the buffer had another size then.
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
