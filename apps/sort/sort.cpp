// Sample sort. It shows records, `reopen`, a collective, a range partitioner and a sorted channel that is streamed.
#include <random>

#include <bsp/bsp.hpp>

namespace {

constexpr std::size_t samples_per_peer = 256;

template <class Key>
constexpr bsp::Input<Key, std::string> unsorted{"unsorted"};
template <class Key>
constexpr bsp::SortedChannel<std::pair<Key, std::string>, bsp::ByKey> shuffle{"shuffle"};
template <class Key>
constexpr bsp::Output<Key, std::string> sorted{"sorted"};

/// A uniform sample of this peer's keys, in one pass.
template <class Key>
std::vector<Key> sample_keys(bsp::Peer& peer) {
  std::vector<Key> sample;
  std::mt19937_64 random(peer.index());
  Key key{};
  std::string value;
  for (std::size_t seen = 1; peer.read_next(unsorted<Key>, key, value); ++seen) {
    if (key != key) throw bsp::InputError("a key is NaN, which has no place in an order");  // NOLINT(misc-redundant-*)
    if (sample.size() < samples_per_peer) {
      sample.push_back(key);
    } else if (const std::size_t place = random() % seen; place < sample.size()) {
      sample[place] = key;
    }
  }
  return sample;
}

template <class Key>
void sample_sort(bsp::Peer& peer) {
  std::vector<Key> sample;
  for (const auto& keys : peer.all_gather(sample_keys<Key>(peer)))
    sample.insert(sample.end(), keys.begin(), keys.end());
  const auto ranges = bsp::RangePartitioner<Key>::from_sample(sample, peer.count());

  peer.reopen(unsorted<Key>);
  for (std::pair<Key, std::string> record; peer.read_next(unsorted<Key>, record.first, record.second);) {
    peer.send(peer.owner(record.first, ranges), shuffle<Key>, record);
  }
  peer.sync();
  for (const auto& [from, record] : peer.stream(shuffle<Key>)) peer.write(sorted<Key>, record.first, record.second);
}

class Sort : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.describe(
        "Sorts records by key, and keeps the order of equal keys. In text, a record is a key, a tab and a value.");
    options.add("input,i", inputs_, "a file of records or a directory of them; may be repeated")
        .key("bsp.input.dir")
        .required();
    options.add("output,o", output_, "for the sorted records");
    options.add("keys", keys_, "how to compare keys").choices({"text", "integer", "real"});
  }

  void prepare(bsp::Job& job) override {
    with_key_type([&]<class Key>(const Key&) {
      job.add_input(unsorted<Key>, inputs_);
      output_ = job.add_output(sorted<Key>, output_);
    });
  }

  void bsp(bsp::Peer& peer) override {
    with_key_type([&]<class Key>(const Key&) { sample_sort<Key>(peer); });
  }

  void finish(bsp::Job& job) override {
    job.publish();
    job.log("{} records in {}", job.counter("bsp.records.written"), output_.string());
  }

 private:
  void with_key_type(auto step) const {
    if (keys_ == "text") step(std::string{});
    if (keys_ == "integer") step(std::int64_t{});
    if (keys_ == "real") step(double{});
  }

  bsp::Paths inputs_;
  std::filesystem::path output_;
  std::string keys_ = "text";
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Sort>(argc, argv); }
