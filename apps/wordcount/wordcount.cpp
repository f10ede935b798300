// Counts words. It shows text splits, a channel that folds by key, a partitioner and a sorted output.
#include <bsp/bsp.hpp>

namespace {

constexpr bsp::LineInput text{"text"};
constexpr bsp::KeyedChannel<std::string, std::int64_t, bsp::Sum> words{"words"};
constexpr bsp::Output<std::string, std::int64_t> counts{"counts"};

constexpr std::string_view blanks = " \t\f\v";
constexpr std::string_view no_break_space = "\xc2\xa0";

class WordCount : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.describe("Counts the words of text files. A word is what stands between spaces or tabs.");
    options.add("input,i", inputs_, "a text file or a directory of them; may be repeated")
        .key("bsp.input.dir")
        .required();
    options.add("output,o", output_, "for each word and its count, in the order of the words");
  }

  void prepare(bsp::Job& job) override {
    job.add_input(text, inputs_);
    output_ = job.add_output(counts, output_);
  }

  void bsp(bsp::Peer& peer) override {
    std::string word;
    for (std::string line; peer.read_next(text, line);) {
      for (std::size_t at = 0; (at = line.find(no_break_space, at)) != std::string::npos;) line.replace(at, 2, "  ");
      for (std::size_t start = 0; (start = line.find_first_not_of(blanks, start)) != std::string::npos;
           start += word.size()) {
        word.assign(line, start, line.find_first_of(blanks, start) - start);
        peer.send(peer.owner(word), words, word, 1);
      }
    }
    peer.sync();
    for (const auto& [found, count] : peer.stream(words)) peer.write(counts, found, count);
  }

  void finish(bsp::Job& job) override {
    job.publish();
    job.log("{} different words in {}", job.counter("bsp.records.written"), output_.string());
  }

 private:
  bsp::Paths inputs_;
  std::filesystem::path output_;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<WordCount>(argc, argv); }
