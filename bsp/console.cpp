#include "bsp/console.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <cstdio>
#include <memory>

#include <bsp/error.hpp>
#include <bsp/io/location.hpp>

#include "io/file.hpp"

namespace bsp::console {

namespace {

std::function<void(std::string_view)> copy_sink;

}  // namespace

void copy_to(std::function<void(std::string_view)> sink) { copy_sink = std::move(sink); }

void out(std::string_view text) {
  if (copy_sink && !text.empty()) copy_sink(text);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    io::throw_errno("cannot write to stdout");
  }
}

void err(std::string_view text) {
  if (copy_sink && !text.starts_with('\r')) copy_sink(text);  // But for the progress bar.
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void warn(std::string_view text) { err(fmt::format("bsp: warning: {}\n", text)); }

int fail(const std::exception& error) {
  err(fmt::format("bsp: error: {}\n", io::without_secrets(error.what())));
  return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
}

std::string current_exception_text() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    const char* mangled = abi::__cxa_current_exception_type()->name();
    const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr),
                                                      std::free);
    return fmt::format("an exception of type {}", name ? name.get() : mangled);
  }
}

}  // namespace bsp::console
