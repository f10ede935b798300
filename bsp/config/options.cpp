#include <algorithm>

#include <bsp/options.hpp>

namespace bsp {

Option Option::value_name(std::string name) {
  spec_->value_name = std::move(name);
  return *this;
}

Option Option::key(std::string key) {
  spec_->key = std::move(key);
  return *this;
}

Option Option::choices(std::vector<std::string> values) {
  spec_->value_name.clear();
  for (const std::string& value : values) spec_->value_name += (spec_->value_name.empty() ? "" : "|") + value;
  spec_->choices = std::move(values);
  return *this;
}

Option Option::at_least(double minimum) {
  spec_->minimum = minimum;
  return *this;
}

Option Option::at_most(double maximum) {
  spec_->maximum = maximum;
  return *this;
}

Option Option::required() {
  spec_->is_required = true;
  return *this;
}

Option Option::positional() {
  spec_->is_positional = true;
  return *this;
}

bool Options::has(std::string_view name) const {
  return std::ranges::count(specs_, name, &detail::OptionSpec::name) != 0;
}

detail::OptionSpec& Options::add_spec(std::string_view names, std::string help) {
  const std::size_t comma = std::min(names.find(','), names.size());
  if (comma == 0 || names.starts_with('-') || (comma != names.size() && comma + 2 != names.size())) {
    throw MisuseError(fmt::format(R"(an option is named like "size" or "size,s", not {:?})", names));
  }
  detail::OptionSpec& spec = specs_.emplace_back();
  spec.name = names.substr(0, comma);
  if (comma != names.size()) spec.letter = names.back();
  spec.help = std::move(help);
  return spec;
}

}  // namespace bsp
