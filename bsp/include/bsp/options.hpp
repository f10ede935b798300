#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <bsp/codec.hpp>
#include <bsp/error.hpp>
#include <bsp/text.hpp>

namespace bsp {
namespace detail {

struct OptionSpec {
  std::string name;
  char letter = 0;
  std::string help;
  std::string value_name = "VALUE";
  std::string default_text;
  std::string key;
  std::vector<std::string> choices;
  std::optional<double> minimum;
  std::optional<double> maximum;
  bool is_switch = false;
  bool is_list = false;
  bool is_required = false;
  bool is_positional = false;
  /// Stores one value, and returns what it should have been if it is not valid.
  std::function<std::optional<std::string>(std::string_view text, bool first)> store;
};

}  // namespace detail

/// Refines the flag that Options::add() has just made. Each call returns the option again, so that calls can be
/// chained. A value that breaks one of these rules ends the job with status 2 before App::prepare() runs.
class Option {
 public:
  /// Internal.
  explicit Option(detail::OptionSpec& spec) : spec_(&spec) {}

  /// Sets the word that stands for the value in `--help`.
  Option value_name(std::string name);
  /// Names a configuration key that gives the value when the flag is absent.
  Option key(std::string key);
  /// Allows only these values. The user may type them in any letter case, and the variable gets the spelling given
  /// here.
  Option choices(std::vector<std::string> values);
  /// Refuses a number below `minimum`.
  Option at_least(double minimum);
  /// Refuses a number above `maximum`.
  Option at_most(double maximum);
  /// Refuses a command line that gives the option no value.
  Option required();
  /// Lets the option take an argument that has no flag. A list takes all that are left.
  Option positional();

 private:
  detail::OptionSpec* spec_;
};

/// An app's own flags, which it declares in App::options(). Each is bound to a variable, which then has the flag's
/// value in the master and in every peer.
class Options {
 public:
  /// Sets the sentence or two at the top of `--help`.
  void describe(std::string summary) { summary_ = std::move(summary); }

  /// Adds the flag `--name`, or both `--name` and `-n` if `names` is "name,n".
  ///
  /// `variable` must live as long as the app, and its present value is the default. A bool is a switch, a std::vector
  /// takes the flag many times, and a std::optional stays empty without the flag. Any other type needs a TextCodec.
  template <class T>
  Option add(std::string_view names, T& variable, std::string help) {
    detail::OptionSpec& spec = add_spec(names, std::move(help));
    if constexpr (detail::is_a<T, std::vector>) {
      spec.is_list = true;
      bind<typename T::value_type>(spec, [&variable](auto value, bool first) {
        if (first) variable.clear();
        variable.push_back(std::move(value));
      });
    } else if constexpr (detail::is_a<T, std::optional>) {
      bind<typename T::value_type>(spec, [&variable](auto value, bool /*first*/) { variable = std::move(value); });
    } else {
      bind<T>(spec, [&variable](auto value, bool /*first*/) { variable = std::move(value); });
      spec.is_switch = std::same_as<T, bool>;
      if constexpr (Textual<T> && !std::same_as<T, bool>) TextCodec<T>::format(spec.default_text, variable);
    }
    return Option(spec);
  }

  /// Returns true if the flag `--name` has been added. A library can then leave that name to the app.
  [[nodiscard]] bool has(std::string_view name) const;

  /// Internal.
  [[nodiscard]] const std::string& summary() const { return summary_; }
  /// Internal.
  [[nodiscard]] const std::deque<detail::OptionSpec>& specs() const { return specs_; }

 private:
  detail::OptionSpec& add_spec(std::string_view names, std::string help);

  template <class T, class Assign>
  static void bind(detail::OptionSpec& spec, Assign assign) {
    static_assert(Textual<T>, "bsp: an option's type needs a bsp::TextCodec (see bsp/text.hpp)");
    if constexpr (Textual<T>) {
      if (std::is_arithmetic_v<T>) spec.value_name = std::is_integral_v<T> ? "N" : "X";
      if (std::same_as<T, std::filesystem::path>) spec.value_name = "FILE";
      spec.store = [assign](std::string_view text, bool first) -> std::optional<std::string> {
        T value{};
        if (!TextCodec<T>::parse(text, value)) return TextCodec<T>::expected();
        assign(std::move(value), first);
        return std::nullopt;
      };
    }
  }

  std::string summary_;
  std::deque<detail::OptionSpec> specs_;
};

}  // namespace bsp
