#pragma once

#include <map>
#include <string>

namespace bsp::io::s3 {

/// What Amazon's standard variables and the profile in their files say, but for the credentials.
struct Settings {
  /// Call it after the client library has been initialised. Throws InputError if a profile is named and missing.
  Settings();

  /// It is empty for Amazon's own service.
  std::string endpoint;
  std::string region;
  /// A file of certificates to trust in place of the system's, if it is not empty.
  std::string ca_bundle;
};

/// Returns all variables of this process whose names start with AWS_.
std::map<std::string, std::string> aws_variables();

}  // namespace bsp::io::s3
