#pragma once

#include <bsp/config.hpp>

namespace bsp::linalg {

/// The speeds from which a time is predicted, in operations on doubles or in bytes, each second.
struct Rates {
  /// Reads the keys under `matmul.rate`. Throws InputError if one is not above zero.
  explicit Rates(const Config& config)
      : compute(find(config, "compute", 40e9)),
        file_system(find(config, "file.system", 100e9)),
        read(find(config, "read", 2.5e9)),
        link(find(config, "link", 1e9)),
        write(find(config, "write", 0.4e9)) {}

  /// The speed of one thread.
  double compute;
  /// The limit for all peers together.
  double file_system;
  /// These three are the speeds of one process.
  double read;
  double link;
  double write;

 private:
  static double find(const Config& config, const std::string& name, double usual) {
    const auto value = config.get<double>("matmul.rate." + name, usual);
    if (!(value > 0)) config.reject("matmul.rate." + name, "it must be above 0");
    return value;
  }
};

}  // namespace bsp::linalg
