#include "bsp/config/layers.hpp"
#include "tests/support/jobs.hpp"

namespace bsp::config {
namespace {

using namespace support;

Config defined(const std::vector<std::string>& definitions) { return load({}, definitions); }

Config from_xml(const std::string& text) { return load({write_file("conf.xml", text)}, {}); }

TEST(Config, ExpandsKeysAndTheEnvironmentWhenRead) {
  ::setenv("BSP_TEST_WORD", "${a}", 1);
  const Config config =
      defined({"b=${a}/${a}", "a=x", "c=${env.BSP_TEST_WORD}", "d=${env.BSP_TEST_NONE:-else}", "e=${", "f=a=b"});
  EXPECT_EQ(config.get("b"), "x/x");
  EXPECT_EQ(config.get("c"), "${a}");
  EXPECT_EQ(config.get("d"), "else");
  EXPECT_EQ(config.get("e"), "${");
  EXPECT_EQ(config.get("f"), "a=b");
}

TEST(Config, ABadValueNamesItsKeyAndOrigin) {
  const Config config = defined({"n=four", "a=${b}", "b=${a}", "c=${gone}", "d=${env.BSP_TEST_NONE}"});
  EXPECT_THAT([&] { return config.get<int>("n"); }, refuses("n (from -D): \"four\" is not a whole number"));
  EXPECT_THAT([&] { return config.get("a"); }, refuses("run in a circle"));
  EXPECT_THAT([&] { return config.get("c"); }, refuses("${gone}, which is not set"));
  EXPECT_THAT([&] { return config.get("d"); }, refuses("the environment has no BSP_TEST_NONE"));
  EXPECT_THAT([&] { return config.get("z"); }, refuses("z: it needs a value"));
  EXPECT_THAT([] { defined({"novalue"}); }, refuses("is not key=value"));
}

TEST(Config, AnExpansionWithoutEndIsRefused) {
  std::vector<std::string> definitions{"k0=" + std::string(100, 'x')};
  for (int level = 1; level < 20; ++level)
    definitions.push_back(fmt::format("k{1}=${{k{0}}}${{k{0}}}${{k{0}}}${{k{0}}}", level - 1, level));
  EXPECT_THAT([&] { return defined(definitions).get("k19"); }, refuses("past the limit"));
}

TEST(Config, ReadsXmlAsPeopleWriteIt) {
  const Config config = from_xml(
      "\xef\xbb\xbf<?xml version=\"1.0\"?>\r\n<?xml-stylesheet href=\"configuration.xsl\"?>\r\n<configuration>\r\n"
      "<property><value>\r\n  TRUE\r\n</value><!-- why --><name> on </name><final>True</final></property>\r\n"
      "<property name='size' value='1.5 gb'/><property><name>text</name><value><![CDATA[a<b]]></value></property>"
      "<property><name>cut</name><value>1<!-- was 5 -->2</value></property></configuration>");
  EXPECT_TRUE(config.get<bool>("on"));
  EXPECT_TRUE(config.entries().at("on").is_final);
  EXPECT_EQ(config.get<ByteSize>("size").bytes, 3U << 29);
  EXPECT_EQ(config.get("text"), "a<b");
  EXPECT_EQ(config.get<int>("cut"), 12);
}

TEST(Config, BadXmlIsRefusedWithItsLine) {
  EXPECT_THAT([] { from_xml("<configuration>\n<property>\n</configuration>"); },
              refuses("conf.xml:3: is not valid XML"));
  EXPECT_THAT([] { from_xml("<configuration>\n<property><name>a</name><Value/></property></configuration>"); },
              refuses("found <Value>"));
  EXPECT_THAT([] { from_xml("<configuration><property><value>1</value></property></configuration>"); },
              refuses("needs a <name>"));
  EXPECT_THAT([] { from_xml("<html/>"); }, refuses("expected <configuration>"));
  EXPECT_THAT([] { from_xml(""); }, refuses("is not valid XML"));
}

TEST(Config, AKeyThatNothingReadsDrawsAWarning) {
  const auto result =
      support::run({.config = {{"my.limit", "1"}, {"my.limt", "2"}, {"bsp.peer.num", "3"}, {"bsp.input.dir", "x"}},
                    .environment = {{"BSP_STRICT_KEYS", ""}}},
                   [](Peer& peer) { EXPECT_EQ(peer.config().get<int>("my.limit"), 1); });
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(result.err,
            "bsp: warning: -D bsp.input.dir had no effect: this job does not read it\n"
            "bsp: warning: -D bsp.peer.num had no effect: nothing reads it; the nearest known key is bsp.peers.num\n"
            "bsp: warning: -D my.limt had no effect: nothing reads it; the nearest known key is my.limit\n");
}

}  // namespace
}  // namespace bsp::config
