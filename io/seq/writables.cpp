#include "io/seq/writables.hpp"

namespace bsp::io::seq {

namespace {

using Bytes = std::vector<std::byte>;

constexpr std::string_view package = "org.apache.hadoop.io.";

/// Swapping bytes is its own inverse, so this also encodes.
template <class From, class To = From>
void number(JavaReader& in, Bytes& out) {
  put(out, swapped(static_cast<To>(in.read<From>())));
}

template <class To>
void variable(JavaReader& in, Bytes& out) {
  put(out, swapped(static_cast<To>(in.vlong())));
}

void nothing(JavaReader& /*in*/, Bytes& /*out*/) {}

template <std::size_t (JavaReader::*length)()>
void decode_string(JavaReader& in, Bytes& out) {
  const auto bytes = in.take((in.*length)());
  put_varint(out, bytes.size());
  put_bytes(out, bytes);
}

void encode_text(JavaReader& in, Bytes& out) { put_text(out, text_of(in.take(in.varint()))); }

void encode_bytes(JavaReader& in, Bytes& out) {
  const auto bytes = in.take(in.varint());
  put(out, static_cast<std::int32_t>(bytes.size()));
  put_bytes(out, bytes);
}

/// A class's own type comes first.
constexpr std::array writables{
    Writable{"IntWritable", "i32", number<std::int32_t>, number<std::int32_t>},
    Writable{"IntWritable", "i64", number<std::int32_t, std::int64_t>},
    Writable{"IntWritable", "f64", number<std::int32_t, double>},
    Writable{"LongWritable", "i64", number<std::int64_t>, number<std::int64_t>},
    Writable{"VIntWritable", "i32", variable<std::int32_t>},
    Writable{"VIntWritable", "i64", variable<std::int64_t>},
    Writable{"VLongWritable", "i64", variable<std::int64_t>},
    Writable{"FloatWritable", "f32", number<std::uint32_t>, number<std::uint32_t>},
    Writable{"FloatWritable", "f64", number<float, double>},
    Writable{"DoubleWritable", "f64", number<std::uint64_t>, number<std::uint64_t>},
    Writable{"BooleanWritable", "bool", number<std::uint8_t>, number<std::uint8_t>},
    Writable{"Text", "string", decode_string<&JavaReader::vcount>, encode_text},
    Writable{"BytesWritable", "vector<bytes<1>>", decode_string<&JavaReader::count>, encode_bytes},
    Writable{"BytesWritable", "vector<u8>", decode_string<&JavaReader::count>, encode_bytes},
    Writable{"BytesWritable", "string", decode_string<&JavaReader::count>},
    Writable{"NullWritable", "nothing", nothing, nothing}};

const Writable* find(auto matches) {
  const auto* found = std::ranges::find_if(writables, matches);
  return found == writables.end() ? nullptr : found;
}

}  // namespace

std::string Writable::java_class() const { return std::string(package).append(name); }

const Writable* writable_to_read(std::string_view java_class, std::string_view type) {
  return find(
      [&](const Writable& known) { return known.java_class() == java_class && (type.empty() || known.type == type); });
}

const Writable* writable_to_write(std::string_view type) {
  return find([&](const Writable& known) { return known.type == type && known.encode != nullptr; });
}

}  // namespace bsp::io::seq
