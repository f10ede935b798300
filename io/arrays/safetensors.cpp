// safetensors: the length of a JSON header, that header, and then the tensors, which are used in place.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/arrays/array_file.hpp"
#include "io/format.hpp"
#include "io/text/number.hpp"

namespace bsp::io {
namespace safetensors {
namespace {

using Json = nlohmann::json;

/// The format's names, in the order of ElementType.
constexpr std::array<std::string_view, 12> dtypes{"F64", "F32", "F16", "BF16", "I8",  "I16",
                                                  "I32", "I64", "U8",  "U16",  "U32", "U64"};
constexpr std::uint64_t longest_header = 100'000'000;

std::optional<ElementType> type_named(std::string_view dtype) {
  if (dtype == "BOOL") return ElementType::u8;
  const auto* found = std::ranges::find(dtypes, dtype);
  return found == dtypes.end() ? std::nullopt : std::optional(static_cast<ElementType>(found - dtypes.begin()));
}

class Tensors final : public ArrayFile {
 public:
  explicit Tensors(SharedFile file) : file_(std::move(file)) {
    std::uint64_t length = 0;
    std::memcpy(&length, file_->bytes(0, sizeof length).data(), sizeof length);
    if (length > longest_header) throw InputError(file_->path, "has a safetensors header past the limit of 100 MB");
    data_offset_ = sizeof length + length;
    if (data_offset_ > file_->size()) throw InputError(file_->path, "is cut short within its safetensors header");
    try {
      const Json header = Json::parse(text_of(file_->bytes(sizeof length, length)));
      for (const auto& [name, tensor] : header.items()) {
        if (name != "__metadata__") add(name, tensor);
      }
    } catch (const Json::exception& error) {
      throw InputError(file_->path, "has a corrupt safetensors header: " + printable(error.what()));
    }
  }

  [[nodiscard]] std::vector<ArrayInfo> arrays() const override { return arrays_; }

  [[nodiscard]] std::unique_ptr<MatrixSource> open(const std::string& name, const ReadOptions&) const override {
    const ArrayInfo array = choose_array(arrays_, name, file_->path);
    const std::optional<ElementType> type = element_type_named(array.type);
    if (!type)
      throw InputError(file_->path,
                       fmt::format("{} has the type {}, which bsp does not read", printable(array.name), array.type));
    const Range bytes = places_.at(array.name);
    if (bytes.size() != dense_bytes(array.shape(), file_->path, *type)) {
      throw InputError(file_->path, fmt::format("is corrupt: {} is {}, but has {} bytes", printable(array.name),
                                                array.describe(), bytes.size()));
    }
    return source_in_place(plain_storage(file_, data_offset_ + bytes.begin, {array.shape(), *type}),
                           facts_of("safetensors", array), array.dimensions.size() == 1);
  }

 private:
  static std::vector<std::size_t> sizes_in(const Json& list) {
    std::vector<std::size_t> sizes;
    // This throws for a fraction or a negative number, which get() would convert.
    for (const Json& size : list.get_ref<const Json::array_t&>())
      sizes.push_back(size.get_ref<const Json::number_unsigned_t&>());
    return sizes;
  }

  void add(const std::string& name, const Json& tensor) {
    const auto dtype = tensor.at("dtype").get<std::string>();
    const std::optional<ElementType> type = type_named(dtype);
    const std::vector<std::size_t> ends = sizes_in(tensor.at("data_offsets"));
    if (ends.size() != 2 || ends[0] > ends[1])
      throw InputError(file_->path, fmt::format("is corrupt: {} has impossible offsets", printable(name)));
    if (const std::size_t held = file_->size() - data_offset_; ends[1] > held) {
      throw InputError(file_->path, fmt::format("is cut short: {} ends at byte {} of the data, and there are {}",
                                                printable(name), ends[1], held));
    }
    arrays_.push_back({name, sizes_in(tensor.at("shape")), type ? std::string(name_of(*type)) : excerpt(dtype)});
    places_[name] = {ends[0], ends[1]};
  }

  SharedFile file_;
  std::uint64_t data_offset_ = 0;
  std::vector<ArrayInfo> arrays_;
  std::map<std::string, Range> places_;
};

class TensorLayout final : public DenseLayout {
 public:
  TensorLayout(MatrixSpec spec, std::string name) : spec_(spec), name_(std::move(name)) {}

  [[nodiscard]] std::vector<std::byte> header() const override {
    const Json tensor{{"dtype", dtypes.at(static_cast<std::size_t>(spec_.type))},
                      {"shape", dimensions_of(spec_)},
                      {"data_offsets", {0, spec_.shape.rows * spec_.shape.cols * size_of(spec_.type)}}};
    const std::string text = Json::object({{name_, tensor}}).dump(-1, ' ', false, Json::error_handler_t::replace);
    // Blanks pad the header, so that the entries start on a cache line.
    std::vector<std::byte> bytes((sizeof(std::uint64_t) + text.size() + 63) / 64 * 64, std::byte{' '});
    const std::uint64_t length = bytes.size() - sizeof length;
    std::memcpy(bytes.data(), &length, sizeof length);
    std::ranges::copy(bytes_of(text), bytes.begin() + sizeof length);
    return bytes;
  }

 private:
  MatrixSpec spec_;
  std::string name_;
};

bool starts_like_one(std::string_view text) {
  return text.size() > 8 && text.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

}  // namespace
}  // namespace safetensors

extern const Format safetensors_format{
    .extension = ".safetensors",
    .recognises = safetensors::starts_like_one,
    .names_arrays = true,
    .open_arrays = [](SharedFile file) -> std::unique_ptr<ArrayFile> {
      return std::make_unique<safetensors::Tensors>(std::move(file));
    },
    .lay_out = [](MatrixSpec spec, const std::string& name) -> std::unique_ptr<DenseLayout> {
      if (name == "__metadata__") throw InputError("safetensors keeps the name __metadata__ for itself");
      return std::make_unique<safetensors::TensorLayout>(spec, name.empty() ? usual_array_name : name);
    }};

}  // namespace bsp::io
