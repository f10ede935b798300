#include <bsp/io/lines.hpp>

#include "io/atomic_file.hpp"
#include "io/input_files.hpp"
#include "tests/support/jobs.hpp"

namespace bsp::io {
namespace {

using namespace support;
namespace fs = std::filesystem;

TEST(AtomicFile, ReplacesItsTargetOnlyWhenPublishedAndKeepsItsMode) {
  const fs::path path = write_file("out", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  AtomicFile output(path);
  output.file().write_at(0, bytes_of("new"));
  EXPECT_EQ(read_file(path), "old");
  output.publish();
  EXPECT_EQ(read_file(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(names_in(directory()), ElementsAre("out"));
}

TEST(AtomicFile, WritesThroughALink) {
  fs::create_symlink("real", directory() / "link");
  publish_text(directory() / "link", "text");
  EXPECT_TRUE(fs::is_symlink(directory() / "link"));
  EXPECT_EQ(read_file(directory() / "real"), "text");
}

TEST(AtomicFile, NamesWhyAPathCannotBeWritten) {
  EXPECT_THAT([] { AtomicFile{directory() / "no/out"}; }, refuses("its directory does not exist"));
  EXPECT_THAT([] { AtomicFile{directory()}; }, refuses("it is a directory"));
  EXPECT_THAT([] { AtomicFile{"/dev/null"}; }, refuses("not a regular file"));
  EXPECT_THAT([] { AtomicFile{directory() / std::string(300, 'x')}; }, refuses("too long"));
}

TEST(LineCursor, EveryCutOfTheBytesGivesEachLineOnce) {
  const std::string text = "\xef\xbb\xbftitle\none\r\n\r\ntwo\rthree\n\nlast";
  for (std::size_t first = 0; first <= text.size(); ++first) {
    for (std::size_t second = first; second <= text.size(); ++second) {
      std::vector<std::string> lines;
      for (const Range bytes : {Range{0, first}, Range{first, second}, Range{second, text.size()}}) {
        LineCursor cursor(text, bytes, 1);
        while (const auto line = cursor.next()) lines.push_back(fmt::format("{} {}", cursor.line_number(), *line));
      }
      ASSERT_THAT(lines, ElementsAre("2 one", "3 ", "4 two", "5 three", "6 ", "7 last")) << first << " " << second;
    }
  }
  EXPECT_EQ(LineCursor(text).next(), "title");
}

TEST(InputFiles, ADirectoryIsItsVisibleFilesInOrder) {
  for (const char* name : {"in/b", "in/a", "in/_SUCCESS", "in/.a.crc", "in/_logs/history"}) write_file(name, "");
  EXPECT_THAT(input_files(FileSet(look_up(directory() / "in"))),
              ElementsAre(directory() / "in/a", directory() / "in/b"));
  write_file("in/more/c", "");
  EXPECT_THAT([] { input_files(FileSet(look_up(directory() / "in"))); },
              refuses("more: is a directory inside an input"));
  fs::create_directory(directory() / "empty");
  EXPECT_THAT([] { input_files(FileSet(look_up(directory() / "empty"))); }, refuses("holds no data files"));
}

}  // namespace
}  // namespace bsp::io
