#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace bsp {

/// A picture of a job's result, such as a solver's residual in each iteration, for Job::add_chart().
struct Chart {
  /// How the points are drawn. Bars suit one series whose points are evenly spaced.
  enum class Style : std::uint8_t { lines, bars };

  /// One line, or one set of bars.
  struct Series {
    /// What the key calls it, if the chart has several.
    std::string name;
    /// The x and the y of each point. The page leaves out those that are not finite.
    std::vector<std::pair<double, double>> points;
  };

  /// The heading, which should say what y is.
  std::string title;
  /// What x is.
  std::string x_label;
  /// What is drawn.
  std::vector<Series> series;
  /// How it is drawn.
  Style style = Style::lines;
  /// If it is true, y has a logarithmic scale, on which only values above zero appear.
  bool logarithmic = false;
};

}  // namespace bsp
