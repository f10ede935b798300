// Hadoop's own answers for the byte ranges of files that it wrote.
#include <fstream>

#include "io/seq/container.hpp"
#include "tests/support/jobs.hpp"

namespace {

using namespace bsp::io;

void check_splits(const std::filesystem::path& corpus) {
  std::ifstream splits(corpus / "SPLITS.tsv");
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

TEST(Corpus, ARangeOwnsTheRecordsThatHadoopGivesIt) {
  const std::filesystem::path fixtures = FIXTURES;
  check_splits(fixtures / "corpus");
  // A checkout may have a larger set of files beside it.
  if (const auto larger = fixtures / "../../../shared/corpus"; std::filesystem::exists(larger)) check_splits(larger);
}

}  // namespace
