#include "bsp/config/layers.hpp"

#include <fmt/ranges.h>
#include <pugixml.hpp>

#include <algorithm>
#include <cstdlib>

#include "bsp/config/spelling.hpp"
#include "bsp/console.hpp"
#include "bsp/os/process.hpp"
#include "io/mapped_file.hpp"

namespace bsp::config {
namespace {

std::filesystem::path shipped_directory() { return os::install_root() / "share/bsp/conf"; }

/// A file of Hadoop's XML properties.
class PropertyFile {
 public:
  explicit PropertyFile(const std::filesystem::path& path) : file_(path) {
    const pugi::xml_parse_result result =
        document_.load_buffer(file_.bytes().data(), file_.bytes().size(), pugi::parse_default | pugi::parse_doctype);
    if (!result) refuse(result.offset, fmt::format("is not valid XML: {}", result.description()));
  }

  void read_into(Config& config) const {
    const pugi::xml_node root = document_.document_element();
    expect(root, {"configuration"});
    for (const pugi::xml_node node : document_.children()) refuse_what_would_be_ignored(node);
    for (const pugi::xml_node property : root.children()) {
      expect(property, {"property"});
      for (const pugi::xml_node part : property.children()) {
        expect(part, {"name", "value", "final", "description", "source", "tag"});
        const std::string_view name = part.name();
        if ((name == "name" || name == "value" || name == "final") && part != property.child(part.name()))
          refuse(part.offset_debug(), fmt::format("a <property> has a second <{}>", name));
      }
      const std::string key = field(property, "name");
      if (key.empty()) refuse(property.offset_debug(), "a <property> needs a <name>");
      Config::Entry entry{field(property, "value"), file_.path};
      const std::string is_final = field(property, "final");
      if (!is_final.empty() && !TextCodec<bool>::parse(is_final, entry.is_final)) {
        refuse(property.offset_debug(), "<final>: " + is_not(is_final, TextCodec<bool>::expected()));
      }
      lay_over(config, key, entry);
    }
  }

 private:
  /// Hadoop takes each part of a property as an element or as an attribute.
  static std::string field(pugi::xml_node property, const char* name) {
    std::string text = property.attribute(name).value();
    for (const pugi::xml_node piece : property.child(name)) text += piece.value();  // A comment cuts the text in two.
    return std::string(detail::trimmed(text));
  }

  /// pugixml neither expands entities nor minds a second root element.
  void refuse_what_would_be_ignored(pugi::xml_node node) const {
    if (node.type() == pugi::node_element && node != document_.document_element())
      refuse(node.offset_debug(), fmt::format("is not valid XML: <{}> stands after </configuration>", node.name()));
    const std::string_view text = node.type() == pugi::node_doctype ? node.value() : "";
    if (const std::size_t entity = text.find("<!ENTITY"); entity != std::string_view::npos) {
      refuse(node.offset_debug(), fmt::format("{:?} is not expanded; use a property and ${{name}}",
                                              text.substr(entity, text.find('>', entity) + 1 - entity)));
    }
  }

  void expect(pugi::xml_node node, std::initializer_list<std::string_view> names) const {
    if (node.type() != pugi::node_element || std::ranges::find(names, node.name()) != names.end()) return;
    refuse(node.offset_debug(), fmt::format("expected <{}>, and found <{}>", fmt::join(names, ">, <"), node.name()));
  }

  [[noreturn]] void refuse(std::ptrdiff_t offset, const std::string& cause) const {
    const auto line = std::ranges::count(file_.text().substr(0, static_cast<std::size_t>(offset)), '\n') + 1;
    throw InputError(fmt::format("{}:{}: {}", file_.path.string(), line, cause));
  }

  io::MappedFile file_;
  pugi::xml_document document_;
};

Config defaults() {
  Config config;
  PropertyFile(shipped_directory() / "bsp-default.xml").read_into(config);
  return config;
}

std::string key_of(const std::string& definition) {
  const std::size_t equals = definition.find('=');
  std::string key(detail::trimmed(std::string_view(definition).substr(0, equals)));
  if (equals == std::string::npos || key.empty()) throw InputError("-D: " + is_not(definition, "key=value"));
  return key;
}

}  // namespace

Config load(const std::vector<std::string>& files, const std::vector<std::string>& definitions) {
  Config config = defaults();
  const char* chosen = std::getenv("BSP_CONF_DIR");
  const std::filesystem::path site = chosen != nullptr && *chosen != 0 ? chosen : shipped_directory();
  if (!std::filesystem::is_directory(site)) throw InputError(site, "BSP_CONF_DIR is not a directory");
  for (const char* name : {"hama-site.xml", "bsp-site.xml"}) {
    if (std::filesystem::exists(site / name)) PropertyFile(site / name).read_into(config);
  }
  for (const std::string& file : files) PropertyFile(file).read_into(config);
  for (const std::string& definition : definitions) {
    const std::string key = key_of(definition);
    lay_over(config, key, {definition.substr(definition.find('=') + 1), "-D"});
  }
  return config;
}

bool lay_over(Config& config, const std::string& key, const Config::Entry& entry) {
  if (config.set(key, entry)) return true;
  console::warn(fmt::format("{} is final in {}, so the value from {} is ignored", key, config.entries().at(key).origin,
                            entry.origin));
  return false;
}

std::vector<std::string> default_keys() {
  const Config config = defaults();
  std::vector<std::string> keys;
  for (const auto& [key, entry] : config.entries()) keys.push_back(key);
  return keys;
}

void warn_of_unread(const std::vector<std::string>& definitions, const std::set<std::string, std::less<>>& keys_read,
                    bool ran_to_end) {
  for (const std::string& definition : definitions) {
    const std::string key = key_of(definition);
    if (keys_read.contains(key)) continue;
    std::vector<std::string> known = default_keys();
    known.insert(known.end(), keys_read.begin(), keys_read.end());
    const std::string guess = nearest(key, known);
    if (guess == key) {
      if (ran_to_end) console::warn(fmt::format("-D {} had no effect: this job does not read it", key));
    } else if (ran_to_end || is_near(key, guess)) {
      console::warn(fmt::format("-D {} had no effect: nothing reads it; the nearest known key is {}", key, guess));
    }
  }
}

std::optional<std::string> find_unknown_key_if_strict(const Config& config,
                                                      const std::set<std::string, std::less<>>& keys_read) {
  const char* strict = std::getenv("BSP_STRICT_KEYS");
  if (strict == nullptr || *strict == 0) return std::nullopt;
  const std::vector<std::string> known = default_keys();
  for (const auto& [key, entry] : config.entries()) {
    const bool is_known = entry.origin == "the app" || keys_read.contains(key) || std::ranges::count(known, key) != 0;
    if (is_known || !key.starts_with("bsp.")) continue;
    return fmt::format("{}, from {}, is not a key of bsp, and BSP_STRICT_KEYS is set; the nearest is {}", key,
                       entry.origin, nearest(key, known));
  }
  return std::nullopt;
}

}  // namespace bsp::config
