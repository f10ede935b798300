// Finding what `prepare` declared, by the constant that names it.
#pragma once

#include <fmt/format.h>

#include <string_view>
#include <vector>

#include <bsp/detail/tag.hpp>
#include <bsp/error.hpp>

#include "bsp/wire/protocol.hpp"

namespace bsp::wire {

/// The position of `tag` among `specs`. Throws MisuseError if it is not there, or is there with another type.
template <class Spec>
std::size_t find_declared(const std::vector<Spec>& specs, const detail::Tag& tag, std::string_view kind,
                          std::string_view declaring_call) {
  for (std::size_t index = 0; index < specs.size(); ++index) {
    if (specs[index].declared.hash == tag.hash) return index;
  }
  for (const Spec& spec : specs) {
    if (spec.declared.name != tag.name) continue;
    throw MisuseError(fmt::format("{} \"{}\" is used as {}, but prepare() declared it as {}", kind, tag.name, tag.type,
                                  spec.declared.type));
  }
  throw MisuseError(
      fmt::format("there is no {} \"{}\": call job.{}() for it in prepare()", kind, tag.name, declaring_call));
}

/// Appends a spec for `tag`. Throws MisuseError if its name is taken.
template <class Spec>
Spec& declare(std::vector<Spec>& specs, const detail::Tag& tag, std::string_view kind) {
  for (const Spec& spec : specs) {
    if (spec.declared.name == tag.name) throw MisuseError(fmt::format("{} \"{}\" is declared twice", kind, tag.name));
  }
  return specs.emplace_back(Spec{.declared = {std::string(tag.name), std::string(tag.type), tag.hash}});
}

}  // namespace bsp::wire
