// The test program's two lives: as GoogleTest's runner, and as the master or a peer of a job that a test started.
#include <cstdlib>
#include <fstream>

#include <bsp/testing.hpp>

#include "bsp/os/process.hpp"
#include "bsp/testing/expectations.hpp"
#include "io/mapped_file.hpp"

namespace bsp::testing {
namespace {

constexpr const char* program_variable = "BSP_TEST_PROGRAM";

std::vector<detail::Main>& programs() {
  static std::vector<detail::Main> enlisted;
  return enlisted;
}

std::filesystem::path& made_directory() {
  static std::filesystem::path path;
  return path;
}

class DirectoryRemover final : public ::testing::EmptyTestEventListener {
  void OnTestEnd(const ::testing::TestInfo& /*test*/) override {
    std::error_code ignored;
    if (!made_directory().empty()) std::filesystem::remove_all(std::exchange(made_directory(), {}), ignored);
  }
};

}  // namespace

std::size_t detail::enlist(Main main) noexcept {
  programs().push_back(main);
  return programs().size() - 1;
}

RunningJob detail::start_enlisted(std::size_t number, JobOptions options) {
  // Without `init`, each process of the job would run the whole suite again.
  if (std::getenv(program_variable) != nullptr) {
    throw MisuseError("a test program with its own main must call bsp::testing::init, and a job cannot start another");
  }
  options.environment[program_variable] = std::to_string(number);
  return {{os::own_executable()}, options};
}

void init(int& argc, char** argv) {
  const char* program = std::getenv(program_variable);
  if (program == nullptr) {
    ::testing::InitGoogleTest(&argc, argv);
    ::testing::UnitTest::GetInstance()->listeners().Append(new DirectoryRemover);
    return;
  }
  record_expectations();
  std::exit(programs().at(std::stoul(program))(argc, argv));
}

const std::filesystem::path& directory() {
  if (made_directory().empty()) {
    std::string name = std::filesystem::temp_directory_path() / "bsp-test-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) io::throw_errno("cannot make " + name);
    made_directory() = std::filesystem::canonical(name);
  }
  return made_directory();
}

std::filesystem::path write_file(const std::filesystem::path& name, std::string_view contents) {
  std::filesystem::path path = directory() / name;
  std::filesystem::create_directories(path.parent_path());
  if (!(std::ofstream(path, std::ios::binary) << contents).flush()) io::throw_errno("cannot write " + path.string());
  return path;
}

std::string read_file(const std::filesystem::path& path) { return std::string(io::MappedFile(path).text()); }

}  // namespace bsp::testing
