#include "io/seq/vectors.hpp"

#include <fmt/format.h>

#include "io/text/number.hpp"

namespace bsp::io::seq {

namespace {

enum MahoutFlag : std::uint8_t { dense = 1, sequential = 2, named = 4, lax = 8 };

double& entry(std::span<double> row, std::size_t index) {
  if (index >= row.size()) throw Malformed(fmt::format("index {} lies outside a vector of {}", index, row.size()));
  return row[index];
}

void skip_name(JavaReader& in) { in.take(in.read<std::uint16_t>()); }

void put_all(std::span<const double> row, std::vector<std::byte>& out) {
  std::size_t at = out.size();
  out.resize(at + row.size_bytes());
  for (const double value : row) {
    const auto stored = swapped(std::bit_cast<std::uint64_t>(value));
    std::memcpy(&out[std::exchange(at, at + sizeof stored)], &stored, sizeof stored);
  }
}

std::size_t dense_size(JavaReader in) {
  const std::size_t size = in.count();
  in.take(size * sizeof(double));
  return size;
}

void decode_unnamed(JavaReader& in, std::span<double> row) {
  in.count();
  in.read_all<double>(row);
}

void decode_hama(JavaReader& in, std::span<double> row) {
  decode_unnamed(in, row);
  if (in.read<std::uint8_t>() != 0) skip_name(in);
}

void encode_hama(std::span<const double> row, std::vector<std::byte>& out) {
  put(out, static_cast<std::int32_t>(row.size()));
  put_all(row, out);
  put<std::uint8_t>(out, 0);
}

std::size_t indexed_size(JavaReader in) { return in.count(); }

void decode_indexed(JavaReader& in, std::span<double> row) {
  in.count();
  for (std::size_t left = in.count(); left > 0; --left) {
    double& place = entry(row, in.count());
    place = in.read<double>();
  }
}

std::size_t pipes_size(JavaReader in) {
  const std::string_view text = in.text();
  return text.empty() ? 0 : 1 + std::ranges::count(text, ',');
}

void decode_pipes(JavaReader& in, std::span<double> row) {
  std::string_view text = in.text();
  for (double& value : row) {
    const std::string_view word = text.substr(0, text.find(','));
    if (!parse_number(trim(word), value)) throw Malformed(not_a_number(word));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
}

std::size_t mahout_size(JavaReader in) {
  const auto flags = in.read<std::uint8_t>();
  if (flags >= 2 * lax) throw Malformed(fmt::format("a Mahout vector has the unknown flags {}", flags));
  const std::size_t size = in.varint();
  if ((flags & dense) != 0) in.take(size * ((flags & lax) != 0 ? sizeof(float) : sizeof(double)));
  return size;
}

template <class Stored>
void decode_mahout_values(JavaReader& in, std::uint8_t flags, std::span<double> row) {
  if ((flags & dense) != 0) return in.read_all<Stored>(row);
  std::size_t index = 0;
  for (std::size_t left = in.varint(); left > 0; --left) {
    index = in.varint() + ((flags & sequential) != 0 ? index : 0);
    entry(row, index) = in.read<Stored>();
  }
}

void decode_mahout(JavaReader& in, std::span<double> row) {
  const auto flags = in.read<std::uint8_t>();
  in.varint();
  ((flags & lax) != 0 ? decode_mahout_values<float> : decode_mahout_values<double>)(in, flags, row);
  if ((flags & named) != 0) skip_name(in);
}

void encode_mahout(std::span<const double> row, std::vector<std::byte>& out) {
  put<std::uint8_t>(out, dense | sequential);
  put_varint(out, row.size());
  put_all(row, out);
}

constexpr std::array classes{
    VectorClass{"org.apache.hama.commons.io.VectorWritable", dense_size, decode_hama, encode_hama},
    VectorClass{"org.apache.mahout.math.VectorWritable", mahout_size, decode_mahout, encode_mahout},
    VectorClass{"org.apache.hama.commons.io.PipesVectorWritable", pipes_size, decode_pipes},
    VectorClass{"org.apache.hama.commons.io.DenseVectorWritable", indexed_size, decode_indexed},
    VectorClass{"org.apache.hama.commons.io.SparseVectorWritable", indexed_size, decode_indexed},
    VectorClass{"org.apache.hama.ml.writable.VectorWritable", dense_size, decode_unnamed}};

}  // namespace

const VectorClass* find_vector_class(std::string_view name) {
  const auto* found = std::ranges::find(classes, name, &VectorClass::name);
  return found == classes.end() ? nullptr : found;
}

const VectorClass& vector_class(SequenceFileOptions::VectorClass choice) {
  return classes[choice == SequenceFileOptions::VectorClass::hama ? 0 : 1];
}

}  // namespace bsp::io::seq
