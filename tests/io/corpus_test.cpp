// Hadoop's own answers for the byte ranges of files that it wrote. They lie beside the checkout, if anywhere.
#include <fstream>

#include "io/seq/container.hpp"
#include "tests/support/jobs.hpp"

namespace {

using namespace bsp::io;

TEST(Corpus, ARangeOwnsTheRecordsThatHadoopGivesIt) {
  const auto corpus = std::filesystem::path(FIXTURES) / "../../../shared/corpus";
  std::ifstream splits(corpus / "SPLITS.tsv");
  if (!splits) GTEST_SKIP() << "there is no corpus in ../shared";
  splits.ignore(1000, '\n');
  std::string name;
  std::string first;
  std::string last;
  Range bytes;
  int cases = 0;
  for (std::size_t count = 0; splits >> name >> bytes.begin >> bytes.end >> count >> first >> last; ++cases) {
    const seq::Container container(std::make_shared<MappedFile>(corpus / name));
    std::vector<std::string> keys;
    for (seq::Cursor cursor(container, container.split(bytes)); const auto record = cursor.next();) {
      keys.push_back(record->key.size() == 4 ? std::to_string(seq::JavaReader(record->key).read<std::int32_t>()) : "");
    }
    ASSERT_EQ(keys.size(), count) << name << " from " << bytes.begin << " to " << bytes.end;
    if (count == 0 || !name.starts_with("matrix/")) continue;
    EXPECT_EQ(std::pair(keys.front(), keys.back()), std::pair(first, last)) << name << " from " << bytes.begin;
  }
  EXPECT_TRUE(splits.eof());
  EXPECT_GT(cases, 0);
}

}  // namespace
