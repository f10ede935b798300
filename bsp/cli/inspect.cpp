// bsp info and bsp cat.
#include "bsp/cli/command.hpp"
#include "bsp/cli/stored_text.hpp"
#include "bsp/console.hpp"
#include "io/rows/records.hpp"

namespace bsp::cli {
namespace {

using io::rows::Container;

/// The file's container, if it is a .rows file of records.
std::optional<Container> open_records(const std::shared_ptr<const io::MappedFile>& file) {
  if (!file->text().starts_with(io::rows::magic)) return std::nullopt;
  Container container(file);
  if (container.header().layout != io::rows::Layout::records) return std::nullopt;
  return container;
}

class Info final : public Command {
 public:
  void options(Options& options) override {
    options.add("file", path_, "a matrix, or a .rows file of records").positional().required();
    options.add("quick", quick_, "read only the header and the index");
  }

  void run() override {
    const auto file = std::make_shared<io::MappedFile>(path_);
    io::Facts facts;
    if (const auto records = open_records(file)) {
      facts = records->facts();
      for (std::size_t block = 0; block < records->index().size() && !quick_; ++block) records->block(block);
    } else {
      const auto source = io::open_matrix(file);
      const auto storage = source->in_place();
      facts = source->facts();
      facts.emplace_back("shape", fmt::format("{} x {}", source->shape().rows, source->shape().cols));
      facts.emplace_back("read", storage ? "mapped in place" : "decoded first");
      if (storage && !quick_) static_cast<void>(io::Matrix(storage).values());
    }
    facts.emplace_back("bytes", fmt::to_string(file->bytes().size()));
    if (file->text().starts_with(io::rows::magic)) facts.emplace_back("checksums", quick_ ? "not read" : "all match");
    for (const auto& [label, value] : facts) console::out(fmt::format("{:<11} {}\n", label, value));
  }

 private:
  std::filesystem::path path_;
  bool quick_ = false;
};

class Cat final : public Command {
 public:
  void options(Options& options) override {
    options.add("file", path_, "a matrix, or a .rows file of records").positional().required();
    options.add("limit,n", limit_, "print only the first N rows or records");
  }

  void run() override {
    if (const auto records = open_records(std::make_shared<io::MappedFile>(path_))) {
      print(*records);
    } else {
      print(io::read_matrix(path_));
    }
    console::out(text_);
  }

 private:
  void print(const io::Matrix& matrix) {
    for (std::size_t row = 0; row < std::min(matrix.shape().rows, limit_.value_or(SIZE_MAX)); ++row) {
      TextCodec<std::vector<double>>::format(text_, matrix.row(row));
      end_line();
    }
  }

  void print(const Container& container) {
    const io::rows::Header& header = container.header();
    const StoredText key(header.key_type);
    const StoredText value(header.value_type);
    const std::string nothing = Codec<Nothing>::name();
    io::rows::RecordCursor cursor(container, {0, std::min(container.record_count(), limit_.value_or(SIZE_MAX))});
    try {
      while (const auto record = cursor.next()) {
        key.append(text_, record->key);
        if (header.key_type != nothing && header.value_type != nothing) text_ += '\t';
        value.append(text_, record->value);
        end_line();
      }
    } catch (const Reader::DecodeError&) {
      container.refuse("is corrupt: a record does not have the types that its header names");
    }
  }

  void end_line() {
    constexpr std::size_t flush_bytes = std::size_t{64} << 10;
    text_ += '\n';
    if (text_.size() < flush_bytes) return;
    console::out(text_);
    text_.clear();
  }

  std::filesystem::path path_;
  std::optional<std::size_t> limit_;
  std::string text_;
};

}  // namespace

std::unique_ptr<Command> make_info() { return std::make_unique<Info>(); }
std::unique_ptr<Command> make_cat() { return std::make_unique<Cat>(); }

}  // namespace bsp::cli
