#include "io/plugins/s3/settings.hpp"

#include <aws/common/string.h>
#include <aws/sdkutils/aws_profile.h>
#include <unistd.h>

#include <memory>

#include <bsp/io/error.hpp>

namespace bsp::io::s3 {
namespace {

using String = std::unique_ptr<aws_string, decltype(&::aws_string_destroy)>;
using Profiles = std::unique_ptr<aws_profile_collection, decltype(&::aws_profile_collection_destroy)>;

String owned(aws_string* text) { return {text, ::aws_string_destroy}; }

Profiles read_profiles(const String& path, aws_profile_source_type kind) {
  return {path ? ::aws_profile_collection_new_from_file(::aws_default_allocator(), path.get(), kind) : nullptr,
          ::aws_profile_collection_destroy};
}

}  // namespace

std::map<std::string, std::string> aws_variables() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::size_t equals = text.find('=');
    if (text.starts_with("AWS_") && equals < text.size() - 1)
      variables[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return variables;
}

Settings::Settings() {
  aws_allocator* const memory = ::aws_default_allocator();
  const Profiles config = read_profiles(owned(::aws_get_config_file_path(memory, nullptr)), AWS_PST_CONFIG);
  const Profiles credentials =
      read_profiles(owned(::aws_get_credentials_file_path(memory, nullptr)), AWS_PST_CREDENTIALS);
  const Profiles both(::aws_profile_collection_new_from_merge(memory, config.get(), credentials.get()),
                      ::aws_profile_collection_destroy);
  const String name = owned(::aws_get_profile_name(memory, nullptr));
  const aws_profile* profile = both && name ? ::aws_profile_collection_get_profile(both.get(), name.get()) : nullptr;
  const std::map<std::string, std::string> variables = aws_variables();
  // The request would otherwise go out with other credentials, and perhaps to another service.
  if (profile == nullptr && variables.contains("AWS_PROFILE"))
    throw InputError("AWS_PROFILE is " + variables.at("AWS_PROFILE") + ", but Amazon's files hold no such profile");

  const auto first_of = [&](std::initializer_list<const char*> names, const char* in_profile,
                            const char* usual) -> std::string {
    for (const char* variable : names) {
      if (variables.contains(variable)) return variables.at(variable);
    }
    const String key = owned(::aws_string_new_from_c_str(memory, in_profile));
    const aws_profile_property* property =
        profile == nullptr ? nullptr : ::aws_profile_get_property(profile, key.get());
    return property == nullptr ? usual : ::aws_string_c_str(::aws_profile_property_get_value(property));
  };
  endpoint = first_of({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "endpoint_url", "");
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  region = first_of({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region", "us-east-1");
  ca_bundle = first_of({"AWS_CA_BUNDLE"}, "ca_bundle", "");
  if (!endpoint.empty() && !endpoint.starts_with("http://") && !endpoint.starts_with("https://"))
    throw InputError("the endpoint for S3, as in AWS_ENDPOINT_URL, must start with https:// or http://");
}

}  // namespace bsp::io::s3
