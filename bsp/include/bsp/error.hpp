#pragma once

#include <stdexcept>

#include <bsp/io/error.hpp>

namespace bsp {

using io::InputError;

/// Is thrown when an app breaks a rule of the API. The text names the rule, and the job exits with status 1.
class MisuseError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

}  // namespace bsp
