// This process's stdout and stderr. Each call writes its text whole, after anything that the app has buffered.
#pragma once

#include <exception>
#include <functional>
#include <string>
#include <string_view>

namespace bsp::console {

/// Throws std::system_error if stdout takes no more, so that a lost result is never a success.
void out(std::string_view text);
void err(std::string_view text);
void warn(std::string_view text);

/// From now on `sink` gets a copy of all that these calls write. An empty one stops that.
void copy_to(std::function<void(std::string_view)> sink);

/// Prints the one line for an error that ends the program, and returns the exit status for it.
int fail(const std::exception& error);

/// What the exception that is being handled says, whatever its type.
std::string current_exception_text();

}  // namespace bsp::console
