#include "bsp/testing/expectations.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include <bsp/codec.hpp>

#include "bsp/launch/peer_log.hpp"
#include "io/mapped_file.hpp"

namespace bsp::testing {
namespace {

struct FailedExpectation {
  std::string process;
  std::string file;
  int line = 0;
  std::string message;

  auto fields() { return std::tie(process, file, line, message); }
};

class Recorder final : public ::testing::EmptyTestEventListener {
 public:
  Recorder(const char* path, std::string process)
      : file_(::open(path, O_WRONLY | O_APPEND | O_CLOEXEC)), process_(std::move(process)) {
    if (!file_) io::throw_errno(std::string("cannot write ") + path);
  }

  void OnTestPartResult(const ::testing::TestPartResult& result) override {
    if (!result.failed()) return;
    const char* source = result.file_name() == nullptr ? "" : result.file_name();
    const auto bytes =
        bsp::detail::flatten(FailedExpectation{process_, source, result.line_number(), result.message()});
    launch::append_to_log(file_, io::text_of(bytes));
  }

 private:
  io::Descriptor file_;
  std::string process_;
};

}  // namespace

void record_expectations() {
  const char* path = std::getenv(expectations_variable);
  if (path == nullptr) return;
  const char* index = std::getenv("BSP_PEER_INDEX");
  ::testing::TestEventListeners& listeners = ::testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new Recorder(path, index == nullptr ? "the master" : std::string("peer ") + index));
}

void replay_expectations(const std::filesystem::path& file) {
  const io::MappedFile recorded(file);
  for (Reader reader(recorded.bytes()); reader.remaining() != 0;) {
    const auto failed = reader.read<FailedExpectation>();
    ADD_FAILURE_AT(failed.file.c_str(), failed.line) << "In " << failed.process << ": " << failed.message;
  }
}

}  // namespace bsp::testing
