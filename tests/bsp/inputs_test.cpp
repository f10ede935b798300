#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Job;
using bsp::Peer;

constexpr bsp::LineInput lines{"lines"};
constexpr bsp::LineOutput copy{"copy"};
constexpr bsp::Input<std::string, std::pair<int, double>> scores{"scores"};

struct CopyLines : bsp::App {
  void prepare(Job& job) override {
    job.add_input(lines);
    job.add_output(copy);
  }
  void bsp(Peer& peer) override {
    std::string line;
    peer.read_next(lines, line);
    peer.reopen(lines);
    while (peer.read_next(lines, line)) peer.write(copy, line);
  }
};

struct ListScores : bsp::App {
  void prepare(Job& job) override {
    job.add_input(scores);
    job.add_output(copy);
  }
  void bsp(Peer& peer) override {
    std::string name;
    for (std::pair<int, double> score; peer.read_next(scores, name, score);) {
      peer.write(copy, fmt::format("{}:{}={}/{}", peer.index(), name, score.first, score.second));
    }
  }
};

bsp::testing::Result list_scores(std::string_view text, std::map<std::string, std::string> config = {}) {
  config["bsp.input.dir"] = write_file("scores.txt", text);
  return run<ListScores>({.peers = 1, .config = config});
}

TEST(Inputs, FilesAndDirectoriesAreOneInputSplitInOrder) {
  write_file("in/a", "one\n\ntwo");
  write_file("in/b", "");
  write_file("in/c", "\xef\xbb\xbfthree\r\n" + std::string(100, 'x') + "\r\n");
  write_file("more", "four\n");
  for (const int peers : awkward_peer_counts) {
    EXPECT_EQ(run<CopyLines>({.peers = peers, .config = {{"bsp.input.dir", "in, more"}}}).text("copy"),
              "one\n\ntwo\nthree\n" + std::string(100, 'x') + "\nfour\n");
  }
}

TEST(Inputs, TextAsPeopleSaveItReadsTheSame) {
  const std::string clean = "0:ann lee=1/2.5\n0:bo=-3/1000\n";
  EXPECT_EQ(list_scores("ann lee\t1\t2.5\nbo\t-3\t1e3\n").text("copy"), clean);
  EXPECT_EQ(list_scores("\xef\xbb\xbf\r\nann lee\t +1 \t2.5\t\r\n\t\t\r\nbo\t-3.0E+00\t1E3").text("copy"), clean);
  EXPECT_EQ(list_scores("Scores\nname;n;x\nann lee;1;2.5\n;;\nbo;-3;1000\n",
                        {{"bsp.input.separator", ";"}, {"bsp.input.skip.lines", "2"}})
                .text("copy"),
            clean);
}

TEST(Inputs, BadTextIsRefusedWithItsPlaceAndCause) {
  const auto result = list_scores("ann\t1\t2\n\nbo\tmany\t2\n");
  EXPECT_TRUE(result.failed_with("scores.txt:3: column 2: \"many\" is not a whole number"));
  EXPECT_EQ(result.status, 2);
  EXPECT_TRUE(list_scores("ann\t1.5\t2\n").failed_with("is not a whole number"));
  EXPECT_TRUE(list_scores("ann\t3e9\t2\n").failed_with("that fits 32 bits"));
  EXPECT_TRUE(list_scores("\"ann\"\t\"1\"\t\"2\"\n").failed_with("without quotes"));
  EXPECT_TRUE(
      list_scores("ann,1,2\n").failed_with("scores.txt:1: expected 3 columns with tabs between them, and found 1"));
  EXPECT_TRUE(list_scores("ann\t1\t2\t3\n").failed_with("column 3"));
  EXPECT_TRUE(list_scores("\xff\xfe"
                          "a")
                  .failed_with("is UTF-16 text"));
  EXPECT_TRUE(run<ListScores>().failed_with("no file was given for the input \"scores\""));
  EXPECT_TRUE(run<ListScores>({.config = {{"bsp.input.dir", FIXTURES "/records-v1.rows"}}})
                  .failed_with("holds records of string and i64, but this app reads string and tuple<i32,f64>"));
  EXPECT_TRUE(run({}, [](Peer& peer) { peer.reopen(lines); }).failed_with("there is no input \"lines\""));
}

TEST(Inputs, AMatrixReadsAsRecordsOfRows) {
  static constexpr bsp::Input<std::int64_t, std::vector<double>> rows{"rows"};
  static constexpr bsp::Output<std::int64_t, std::vector<double>> out{"out"};
  struct CopyRows : bsp::App {
    void prepare(Job& job) override {
      job.add_input(rows, {FIXTURES "/dense-v1.rows"});
      job.add_output(out);
    }
    void bsp(Peer& peer) override {
      std::int64_t row = 0;
      for (std::vector<double> values; peer.read_next(rows, row, values);) peer.write(out, row, values);
    }
  };
  const auto result = run<CopyRows>({.peers = 3});
  EXPECT_EQ(result.text("out"), "0\t9 4 1\n1\t9 1 8\n");
  EXPECT_EQ(result.counters.at("bsp.records.read"), 2);
  EXPECT_EQ(result.counters.at("bsp.records.written"), 2);
}

TEST(Inputs, APartitionerMovesRecordsToTheirOwners) {
  struct ByRange : ListScores {
    void setup(Peer& peer) override { peer.partition(scores, bsp::RangePartitioner<std::string>({"p", "c"})); }
  };
  struct ByLength : ListScores {
    void setup(Peer& peer) override {
      peer.partition(scores, [](const std::string& name, int count) { return static_cast<int>(name.size()) % count; });
    }
  };
  struct ByHash : ListScores {
    void setup(Peer& peer) override {
      peer.partition(scores);
      std::string name;
      for (std::pair<int, double> score; peer.read_next(scores, name, score);)
        EXPECT_EQ(peer.owner(name), peer.index());
      peer.reopen(scores);
    }
  };
  const JobOptions options{.peers = 3,
                           .config = {{"bsp.input.dir", write_file("s", "zed\t1\t0\nc\t2\t0\nal\t3\t0\nzed\t4\t0\n")}}};
  EXPECT_EQ(run<ByRange>(options).text("copy"), "0:al=3/0\n1:c=2/0\n2:zed=1/0\n2:zed=4/0\n");
  EXPECT_EQ(run<ByLength>(options).text("copy"), "0:zed=1/0\n0:zed=4/0\n1:c=2/0\n2:al=3/0\n");
  EXPECT_EQ(run<ByHash>(options).counters.at("bsp.records.written"), 4);
}

}  // namespace
