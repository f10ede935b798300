// bsp info and bsp cat.
#include "bsp/cli/command.hpp"
#include "bsp/cli/graph_store.hpp"
#include "bsp/cli/stored_text.hpp"
#include "bsp/console.hpp"
#include "io/arrays/array_file.hpp"
#include "io/compression/gunzip.hpp"
#include "io/input_files.hpp"
#include "io/loader.hpp"
#include "io/text/number.hpp"

namespace bsp::cli {

namespace {

constexpr const char* input_help =
    "a matrix, a file of records, or a directory of parts; FILE:NAME picks one of several arrays";

struct Part {
  io::SharedFile file;
  std::unique_ptr<io::RecordFile> records;

  [[nodiscard]] auto read() const { return records->read({0, file->bytes().size()}, records->types()); }
};

/// The files of an input of records, or none if it is a matrix.
std::vector<Part> open_records(io::Loader& loader, const io::FileSet& input) {
  std::vector<Part> parts;
  if (input.is_zarr() || !input.listing().array.empty()) return parts;
  for (const auto& path : io::input_files(input)) {
    // Only a look at its start: text may need unpacking, and a matrix is loaded later.
    const io::SharedFile start = input.open(path);
    if (parts.empty() && (io::is_gzip(start->start()) || !io::open_records(start))) return {};
    Part& part = parts.emplace_back(Part{io::Loader(loader.options()).open(input, path)});
    part.records = io::open_records(part.file);
    if (!part.records) throw InputError(part.file->path, "holds no records, unlike the files before it");
  }
  io::input_files(input, loader.options());  // For its notes.
  return parts;
}

class Info final : public Command {
 public:
  void options(Options& options) override {
    options.add("file", path_, input_help).positional().required();
    options.add("quick", quick_, "read only what gives the shape");
  }

  void run(const Config& config) override {
    io::Loader loader(reading(config));
    const io::SharedFileSet input = loader.find(path_);
    const std::vector<Part> parts = open_records(loader, *input);
    const GraphFacts of_graph = graph_facts(loader, *input, !quick_);
    io::Facts facts;
    try {
      facts = of_graph.is_alone ? io::Facts{{"format", ".rows, a graph"}}
              : parts.empty()   ? matrix_facts(loader, input)
                                : record_facts(parts);
    } catch (const io::NameNeeded& several) {
      if (several.arrays().empty()) throw;
      for (const io::ArrayInfo& array : several.arrays())
        facts.emplace_back("array", fmt::format("{}: {}", array.name, array.describe()));
    }
    facts.insert(facts.end(), of_graph.facts.begin(), of_graph.facts.end());
    std::uintmax_t bytes = 0;
    for (const io::Object& file : input->all_files()) bytes += file.size;
    facts.emplace_back("bytes", fmt::to_string(bytes));
    if (facts.front().second.starts_with(".rows")) facts.emplace_back("checksums", quick_ ? "not read" : "all match");
    for (const auto& [label, value] : facts)
      console::out(fmt::format("{:<11} {}\n", io::printable(label), io::printable(value)));
  }

 private:
  [[nodiscard]] io::Facts matrix_facts(io::Loader& loader, const io::SharedFileSet& input) const {
    const auto source = loader.open_matrix(input);
    const auto storage = source->in_place();
    if (!quick_ && storage)
      static_cast<void>(io::Matrix(storage).entries({{0, source->shape().rows}, {0, source->shape().cols}}));
    io::Facts facts = source->facts();
    const bool is_too_sparse = source->sparse_entries() && source->shape().cols != 0 &&
                               source->shape().rows > loader.options().memory / sizeof(double) / source->shape().cols;
    if (!quick_ && is_too_sparse)
      console::warn("the entries were not read, since the matrix would not fit in memory if it were dense");
    if (!quick_ && !storage && !is_too_sparse) loader.decode(*source, input->name());
    facts.emplace_back("shape", fmt::format("{} x {}", source->shape().rows, source->shape().cols));
    facts.emplace_back("type", name_of(source->element_type()));
    facts.emplace_back("read", storage                       ? "mapped in place"
                               : source->chunks() != nullptr ? "decoded as needed"
                                                             : "decoded first");
    return facts;
  }

  [[nodiscard]] io::Facts record_facts(const std::vector<Part>& parts) const {
    io::Facts facts = parts.front().records->facts();
    if (parts.size() > 1) facts.emplace_back("parts", fmt::to_string(parts.size()));
    if (quick_) return facts;
    std::size_t count = 0;
    for (const Part& part : parts) {
      for (const auto reader = part.read(); reader->next();) ++count;
    }
    std::erase_if(facts, [](const auto& fact) { return fact.first == "records"; });
    facts.emplace_back("records", fmt::to_string(count));
    return facts;
  }

  std::filesystem::path path_;
  bool quick_ = false;
};

class Cat final : public Command {
 public:
  void options(Options& options) override {
    options.add("file", path_, input_help).positional().required();
    options.add("limit,n", limit_, "print only the first N rows or records");
  }

  void run(const Config& config) override {
    io::Loader loader(reading(config));
    const io::SharedFileSet input = loader.find(path_);
    const std::vector<Part> parts = open_records(loader, *input);
    for (const Part& part : parts) print(part);
    if (parts.empty()) print(loader.matrix_of(loader.load_matrix(input)));
    console::out(text_);
  }

 private:
  void print(const io::Matrix& matrix) {
    matrix.prefetch({{0, limit_.value_or(matrix.shape().rows)}, {0, matrix.shape().cols}});
    if (matrix.element_type() == ElementType::u64) return print_as<std::uint64_t>(matrix);
    is_integer(matrix.element_type()) ? print_as<std::int64_t>(matrix) : print_as<double>(matrix);
  }

  template <class Number>
  void print_as(const io::Matrix& matrix) {
    for (std::size_t row = 0; row < matrix.shape().rows && lines_ != limit_; ++row) {
      const auto block = matrix.read<Number>({{row, row + 1}, {0, matrix.shape().cols}});
      TextCodec<std::vector<Number>>::format(text_, block.row(0));
      end_line();
    }
  }

  void print(const Part& part) {
    const io::RecordTypes types = part.records->types();
    const StoredText key(types.key);
    const StoredText value(types.value);
    const std::string nothing = Codec<Nothing>::name();
    const auto reader = part.read();
    try {
      for (std::optional<io::Record> record; lines_ != limit_ && (record = reader->next()); end_line()) {
        key.append(text_, record->key);
        if (types.key != nothing && types.value != nothing) text_ += '\t';
        value.append(text_, record->value);
      }
    } catch (const Reader::DecodeError&) {
      throw InputError(part.file->path,
                       fmt::format("is corrupt: {} does not have the types that its header names", reader->place()));
    }
  }

  void end_line() {
    constexpr std::size_t flush_bytes = std::size_t{64} << 10;
    text_ += '\n';
    ++lines_;
    if (text_.size() < flush_bytes) return;
    console::out(text_);
    text_.clear();
  }

  std::filesystem::path path_;
  std::optional<std::size_t> limit_;
  std::size_t lines_ = 0;
  std::string text_;
};

}  // namespace

std::unique_ptr<Command> make_info() { return std::make_unique<Info>(); }
std::unique_ptr<Command> make_cat() { return std::make_unique<Cat>(); }

}  // namespace bsp::cli
