#include "tests/support/jobs.hpp"

namespace {

struct Tree {
  std::string label;
  std::vector<Tree> children;

  auto fields() { return std::tie(label, children); }
  bool operator==(const Tree&) const = default;
};

/// Has a codec of its own.
struct Shout {
  std::string text;
  bool operator==(const Shout&) const = default;
};

}  // namespace

template <>
struct bsp::Codec<Shout> {
  static void encode(Writer& out, const Shout& shout) { out.write(shout.text); }
  static void decode(Reader& in, Shout& shout) { shout.text += in.read<std::string>(); }
};

namespace bsp {
namespace {

static_assert(!Encodable<const char*> && !Encodable<std::string_view> && !Encodable<std::span<int>>);
static_assert(!Encodable<std::vector<int*>> && !Encodable<std::set<int>>);
static_assert(std::is_convertible_v<Array<int>, std::span<const int>> && !std::is_copy_constructible_v<Buffer<int>>);
static_assert(std::ranges::input_range<Messages<int>>);

template <class T>
void expect_round_trip(const T& value) {
  const detail::Bytes bytes = detail::flatten(value);
  EXPECT_TRUE(detail::unpack<T>(std::span(bytes)) == value) << detail::type_name<T>();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(detail::unpack<T>(std::span(bytes).first(size)), Reader::DecodeError);
  }
}

TEST(Codec, ValuesReadBackAndCutOnesAreRefused) {
  expect_round_trip(-1.5);
  expect_round_trip(std::string(300, '\0'));
  expect_round_trip(std::vector{true, false, true});
  expect_round_trip(std::vector<std::vector<int>>{{}, {1, 2}});
  expect_round_trip(std::tuple{std::optional<int>(), std::optional(2), Nothing{}, std::array{1, 2}});
  expect_round_trip(std::map<std::string, Shout>{{"a", {"HEY"}}, {"b", {}}});
  expect_round_trip(Tree{"root", {{"leaf", {}}, {"branch", {{"leaf", {}}}}}});
}

TEST(Codec, EachMessageIsDecodedIntoAFreshValue) {
  const detail::Mail mail{{{0, 2, detail::pack(std::pair{Shout{"A"}, Shout{"B"}})}}, 2};
  EXPECT_EQ(Messages<Shout>(std::make_shared<detail::Mail>(mail)).values(), (std::vector<Shout>{{"A"}, {"B"}}));
}

TEST(Folds, ANanSpreadsFromEitherSide) {
  const double nan = std::nan("");
  for (const double result : {Min{}(nan, 1.0), Min{}(1.0, nan), Max{}(nan, 1.0), Max{}(1.0, nan)})
    EXPECT_TRUE(std::isnan(result));
}

TEST(Codec, AForgedCountAllocatesNothing) {
  Writer writer;
  writer.write_size(std::size_t{1} << 61);
  EXPECT_THROW(detail::unpack<std::vector<double>>(writer.bytes()), Reader::DecodeError);
  EXPECT_THROW(detail::unpack<std::vector<std::string>>(writer.bytes()), Reader::DecodeError);
}

TEST(Codec, ALargeArrayIsNotCopied) {
  std::vector<double> values(10'000);
  const double* address = values.data();
  EXPECT_EQ(detail::unpack<Array<double>>(detail::pack(Array(std::move(values)))).data(), address);
}

TEST(Codec, StoredNamesAreStable) {
  EXPECT_EQ((detail::stored_name<std::tuple<std::uint8_t, Array<float>, std::map<std::string, bool>, Range, Shout>>()),
            "tuple<u8,vector<f32>,vector<tuple<string,bool>>,bytes<16>,custom>");
}

TEST(Partitioners, HashSpreadsKeysThatHaveAPattern) {
  std::array<int, 8> owned{};
  for (int key = 0; key < 8000; ++key) ++owned.at(HashPartitioner{}(key * 8, 8));
  EXPECT_THAT(owned, ::testing::Each(::testing::AllOf(::testing::Gt(850), ::testing::Lt(1150))));
  EXPECT_EQ(HashPartitioner{}("word", 1000), HashPartitioner{}(std::string("word"), 1000));
  EXPECT_EQ(HashPartitioner{}(-0.0, 1000), HashPartitioner{}(0.0, 1000));
}

TEST(Partitioners, RangeCutsASampleEvenly) {
  const auto ranges = RangePartitioner<int>::from_sample({8, 1, 6, 3, 5, 4, 7, 2, 0}, 3);
  std::vector<int> owners;
  for (const int key : {-5, 2, 3, 5, 6, 99}) owners.push_back(ranges(key, 3));
  EXPECT_THAT(owners, support::ElementsAre(0, 0, 1, 1, 2, 2));
  EXPECT_EQ(RangePartitioner<int>::from_sample({}, 3)(1, 3), 0);
}

}  // namespace
}  // namespace bsp
