// bsp new.
#include <algorithm>
#include <cctype>

#include "bsp/cli/command.hpp"
#include "bsp/config/layers.hpp"
#include "bsp/console.hpp"
#include "bsp/os/process.hpp"
#include "io/atomic_file.hpp"
#include "io/mapped_file.hpp"

namespace bsp::cli {
namespace {

namespace fs = std::filesystem;

std::string replaced(std::string text, std::string_view marker, std::string_view value) {
  for (std::size_t at = 0; (at = text.find(marker, at)) != std::string::npos; at += value.size()) {
    text.replace(at, marker.size(), value);
  }
  return text;
}

/// The test imports the app by its name, which must not hide a module that the app needs.
void require_usable_in_python(const std::string& name) {
  if (name.find('-') != std::string::npos) throw InputError(is_not(name, "a name that Python can import; use _ for -"));
  for (const char* reserved : {"bsp", "cloudpickle", "math", "numpy", "pickle", "pytest", "random", "test", "types"}) {
    if (name == reserved) throw InputError(fmt::format("Python has a module called {:?}; choose another name", name));
  }
}

void require_usable(const std::string& name) {
  const auto allowed = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == '-'; };
  if (name.empty() || std::isalpha(static_cast<unsigned char>(name.front())) == 0 ||
      !std::ranges::all_of(name, allowed)) {
    throw InputError(is_not(name, "a name for an app: start with a letter, and use letters, digits, - and _"));
  }
  for (const char* reserved : {"all", "clean", "help", "install", "package", "test"}) {
    if (name == reserved) throw InputError(fmt::format("CMake keeps the name {:?} for itself; choose another", name));
  }
}

class New final : public Command {
 public:
  void options(Options& options) override {
    options.add("name", folder_, "the app's name, and the folder to make for it")
        .value_name("NAME")
        .positional()
        .required();
    options.add("cuda", cuda_, "give it a CUDA kernel, beside a CPU path");
    options.add("python", python_, "write it in Python, with a test for pytest");
  }

  void run(const Config& /*config*/) override {
    if (!folder_.has_filename()) folder_ = folder_.parent_path();
    const std::string name = folder_.filename();
    require_usable(name);
    const fs::path root = os::install_root();
    if (python_ && cuda_) throw InputError("give only one of --cuda and --python");
    if (python_) require_usable_in_python(name);
    if (!python_ && !fs::exists(root / "lib/cmake/bsp"))
      throw InputError(
          "this bsp has no C++ headers, as when pip has installed it; give --python, or see docs/install.md");
    std::error_code error;
    if (fs::exists(folder_, error) && !(fs::is_directory(folder_) && fs::is_empty(folder_))) {
      throw InputError(folder_, "exists already");
    }
    fs::create_directories(folder_, error);
    if (error) throw InputError(folder_, "cannot make the folder: " + error.message());

    const char* in_cpp = cuda_ ? "cuda" : "app";
    for (const auto& entry : fs::directory_iterator(root / "share/bsp/templates" / (python_ ? "python" : in_cpp))) {
      if (entry.is_directory()) continue;  // pip compiles every .py file that it installs.
      const io::MappedFile source(entry.path());
      const fs::path file = entry.path().extension() == ".in" ? entry.path().stem() : entry.path().filename();
      io::publish_text(folder_ / replaced(file, "APP", name), replaced(std::string(source.text()), "@APP@", name));
    }
    if (python_) {
      return console::out(
          fmt::format("Made {0}. Test and run it with:\n\n  cd {0}\n  pytest\n  bsp-submit {1}.py --peers 4\n",
                      os::shell_word(folder_), name));
    }
    console::out(
        fmt::format("Made {0}. Build, test and run it with:\n\n"
                    "  cd {0}\n"
                    "  cmake -B build -DCMAKE_PREFIX_PATH={1}\n"
                    "  cmake --build build\n"
                    "  ctest --test-dir build --output-on-failure\n"
                    "  bsp-submit build/{2} --peers 4\n",
                    os::shell_word(folder_), os::shell_word(root), name));
  }

 private:
  fs::path folder_;
  bool cuda_ = false;
  bool python_ = false;
};

}  // namespace

std::unique_ptr<Command> make_new() { return std::make_unique<New>(); }

}  // namespace bsp::cli
