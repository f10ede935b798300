// The frame of a SequenceFile, version 6: its header, sync markers, records and blocks.
#pragma once

#include "io/format.hpp"
#include "io/seq/java_bytes.hpp"

namespace bsp::io::seq {

inline constexpr std::string_view magic = "SEQ";
inline constexpr std::uint8_t format_version = 6;
inline constexpr std::size_t marker_bytes = 20;
/// The most that a compressed value, or one section of a block, may hold.
inline constexpr std::size_t most_decoded_bytes = std::size_t{256} << 20;

/// A mapped file whose header has been read. Every call throws InputError for a bad file.
class Container {
 public:
  /// Whole records or blocks.
  struct Piece {
    Range bytes;
    std::size_t records = 0;
  };

  explicit Container(SharedFile file);

  [[nodiscard]] const MappedFile& file() const { return *file_; }
  [[nodiscard]] const std::string& key_class() const { return key_class_; }
  [[nodiscard]] const std::string& value_class() const { return value_class_; }
  [[nodiscard]] const Facts& facts() const { return facts_; }

  /// Hadoop's rule: a range owns each run of records whose marker starts in it. The first run starts with the header's
  /// end.
  [[nodiscard]] Range split(Range bytes) const { return {run_at(bytes.begin), run_at(bytes.end)}; }

  /// Cuts the file into pieces of about a megabyte, decoding nothing.
  [[nodiscard]] std::vector<Piece> pieces() const;

  [[noreturn]] void refuse(std::size_t offset, const std::string& cause) const;

 private:
  friend class Cursor;

  /// A record, or a block of them, as it is stored.
  struct Unit {
    std::size_t offset = 0;
    std::size_t records = 0;
    /// A record's key and value, or a block's key lengths, keys, value lengths and values.
    std::array<std::span<const std::byte>, 4> sections;
  };

  void read_header(JavaReader& in);
  [[nodiscard]] std::size_t run_at(std::size_t offset) const;
  /// Takes the first unit off `bytes`. A marker with nothing behind it is a unit of no records.
  Unit take_unit(Range& bytes) const;

  SharedFile file_;
  std::string key_class_;
  std::string value_class_;
  const HadoopCodec* codec_ = nullptr;
  bool blocks_ = false;
  std::string marker_;
  std::size_t header_bytes_ = 0;
  Facts facts_;
};

/// Walks the records of a split or a piece, and gives their keys and values as Java wrote them.
class Cursor {
 public:
  /// `container` must outlive it.
  Cursor(const Container& container, Range bytes);

  /// The views last until the next call.
  std::optional<Record> next();

  /// Where the last record, or its block, starts.
  [[nodiscard]] std::size_t offset() const { return unit_.offset; }

 private:
  void open_block();

  const Container* container_;
  Range rest_;
  std::unique_ptr<Compressor> compressor_;
  Container::Unit unit_;
  std::array<std::vector<std::byte>, 4> decoded_;
  std::array<JavaReader, 4> sections_;
};

}  // namespace bsp::io::seq
