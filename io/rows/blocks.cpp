#include "io/rows/blocks.hpp"

#include <fmt/format.h>

#include <mutex>

#include <bsp/core/convert.hpp>

#include "io/coverage.hpp"
#include "io/seq/java_bytes.hpp"
#include "io/text/number.hpp"
#include "io/workers.hpp"

namespace bsp::io::rows {

namespace {

constexpr const char* key_type = "tuple<u64,u64,u64,u64>";
constexpr const char* shape_name = "part of a matrix";

Shape whole_shape(const Container& container) {
  if (!holds_blocks(container)) container.refuse("is not a part of a matrix, unlike the files before it");
  std::string_view text = container.header().metadata.at(shape_name);
  Shape shape;
  const bool has_rows = take_number(text, shape.rows);
  text = trim(text);
  if (!has_rows || !take_number(text, shape.cols)) container.refuse("has a corrupt shape");
  return shape;
}

constexpr const char* job_name = "job";
constexpr const char* attempt_name = "attempt";

PartOrigin origin_of(const Container& container) {
  const auto& metadata = container.header().metadata;
  PartOrigin origin;
  if (metadata.contains(job_name)) origin.job = metadata.at(job_name);
  if (!metadata.contains(attempt_name)) return origin;
  std::string_view text = metadata.at(attempt_name);
  if (!take_number(text, origin.attempt)) container.refuse("has a corrupt number of its attempt");
  return origin;
}

Header header_for(MatrixSpec whole, const PartOrigin& origin) {
  Header header{.layout = Layout::records,
                .key_type = key_type,
                .metadata = {{shape_name, fmt::format("{} {}", whole.shape.rows, whole.shape.cols)}}};
  if (!origin.job.empty()) header.metadata[job_name] = origin.job;
  if (origin.attempt != 0) header.metadata[attempt_name] = fmt::to_string(origin.attempt);
  header.set_element_type(whole.type);
  return header;
}

class BlockSource final : public TypedSource {
 public:
  BlockSource(std::filesystem::path name, const std::vector<SharedFile>& parts) : name_(std::move(name)) {
    for (const SharedFile& part : parts) {
      files_.push_back(part);
      const Container& container = parts_.emplace_back(part);
      if (whole_shape(container) != shape() || origin_of(container).job != origin_of(parts_.front()).job)
        container.refuse("is a part of another matrix than the files before it");
      if (!container.header().element_type()) container.refuse("is corrupt: its values are not entries of a matrix");
      if (container.header().element_type() != element_type())
        container.refuse("has another element type than the files before it");
    }
  }

  [[nodiscard]] ElementType element_type() const override { return *parts_.front().header().element_type(); }
  [[nodiscard]] Shape shape() const override { return whole_shape(parts_.front()); }

  [[nodiscard]] Facts facts() const override {
    return {parts_.front().facts().front(), {"parts", fmt::to_string(parts_.size())}};
  }

  void decode_into(const MatrixRef& to, const ReadOptions& options) const override {
    const ElementType type = element_type();
    const Shape whole = shape();
    std::mutex mutex;
    Coverage coverage(whole);
    Coverage of_attempt(whole);
    const auto place = [&](const Container& part, Record record) {
      Block block;
      if (record.key.size() != sizeof block) part.refuse("is corrupt: a key is not a block");
      std::memcpy(&block, record.key.data(), sizeof block);
      if (const auto problem =
              find_block_error(block, std::min(block.size(), record.value.size() / size_of(type)), whole)) {
        part.refuse("is corrupt: " + *problem);
      }
      {
        const std::lock_guard lock(mutex);
        if (const auto twice = of_attempt.add(block)) part.refuse("repeats " + describe(*twice));
        coverage.cover(block);
      }
      const auto stored = record.value.last(block.size() * size_of(type));
      convert({stored.data(), type, block.rows.size(), block.cols.size()}, part_of(to, block));
    };
    std::map<int, std::vector<std::size_t>> by_attempt;
    for (std::size_t part = 0; part < parts_.size(); ++part)
      by_attempt[origin_of(parts_[part]).attempt].push_back(part);
    for (const auto& [attempt, numbers] : by_attempt) {
      of_attempt = Coverage(whole);
      run_tasks(options.threads, numbers.size(), [&](std::size_t task) {
        const Container& part = parts_[numbers[task]];
        const MappedFile& file = *files_[numbers[task]];
        file.bytes(0, file.size());  // From a store, that is far faster than a block at a time.
        for (RecordCursor cursor(part, {0, part.record_count()}); const auto record = cursor.next();)
          place(part, *record);
      });
    }
    if (const auto gaps = coverage.missing(); !gaps.empty())
      throw InputError(name_, "no part holds " + describe(gaps.front()));
  }

 private:
  std::filesystem::path name_;
  std::vector<SharedFile> files_;
  std::vector<Container> parts_;
};

}  // namespace

BlockWriter::BlockWriter(const std::filesystem::path& path, MatrixSpec whole, const PartOrigin& origin,
                         std::optional<int> lent)
    : output_(path, lent), entry_bytes_(size_of(whole.type)), records_(output_, header_for(whole, origin)) {}

void BlockWriter::write(Block block, std::span<const std::byte> entries) {
  constexpr std::size_t record_entries = std::size_t{1} << 16;
  while (!entries.empty()) {
    const std::size_t rows = std::clamp<std::size_t>(record_entries / block.cols.size(), 1, block.rows.size());
    const Block strip{{block.rows.begin, block.rows.begin + rows}, block.cols};
    value_.clear();
    seq::put_varint(value_, strip.size());
    seq::put_bytes(value_, entries.first(strip.size() * entry_bytes_));
    records_.append({std::as_bytes(std::span(&strip, 1)), value_});
    entries = entries.subspan(strip.size() * entry_bytes_);
    block.rows.begin += rows;
  }
}

void BlockWriter::publish() {
  records_.finish();
  output_.publish();
}

bool holds_blocks(const Container& container) {
  const Header& header = container.header();
  return header.layout == Layout::records && header.key_type == key_type && header.metadata.contains(shape_name);
}

std::unique_ptr<MatrixSource> open_blocks(const std::filesystem::path& name, const std::vector<SharedFile>& parts) {
  return holds_blocks(Container(parts.front())) ? std::make_unique<BlockSource>(name, parts) : nullptr;
}

}  // namespace bsp::io::rows
