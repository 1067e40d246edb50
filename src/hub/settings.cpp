#include "hub/settings.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <optional>

#include "core/ascii.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

// The first of these variables that is set and not empty.
std::optional<std::string> variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return std::nullopt;
}

fs::path home_folder() {
  if (const auto home = variable({"HOME"})) return *home;
  const passwd* user = getpwuid(getuid());
  return user != nullptr ? user->pw_dir : ".";
}

// No shell expands a tilde that is set in a service's or a container's configuration.
fs::path path_variable(std::initializer_list<const char*> names, const fs::path& otherwise) {
  const std::optional<std::string> value = variable(names);
  if (!value) return otherwise;
  return *value == "~" || value->starts_with("~/") ? home_folder().string() + value->substr(1) : *value;
}

bool flag_variable(std::initializer_list<const char*> names) {
  const std::string value = lower_case(variable(names).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::chrono::seconds seconds_variable(const char* name, std::chrono::seconds otherwise) {
  const std::chrono::seconds value(std::strtoll(variable({name}).value_or("").c_str(), nullptr, 10));
  // A huge number is a common way to say "never", and libcurl refuses it.
  return value.count() > 0 ? std::min<std::chrono::seconds>(value, std::chrono::days(1)) : otherwise;
}

}  // namespace

HubSettings HubSettings::from_environment() {
  const fs::path caches = path_variable({"XDG_CACHE_HOME"}, home_folder() / ".cache");
  const fs::path hf_home = path_variable({"HF_HOME"}, caches / "huggingface");

  HubSettings settings;
  settings.cache = path_variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, hf_home / "hub");
  settings.endpoint = variable({"HF_ENDPOINT"}).value_or(settings.endpoint);
  settings.offline = flag_variable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"});
  settings.metadata_timeout = seconds_variable("HF_HUB_ETAG_TIMEOUT", settings.metadata_timeout);
  settings.stall_timeout = seconds_variable("HF_HUB_DOWNLOAD_TIMEOUT", settings.stall_timeout);
  if (!flag_variable({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) {
    settings.token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}).value_or("");
    settings.token_file = path_variable({"HF_TOKEN_PATH"}, hf_home / "token");
  }
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (const auto file = variable({name})) settings.certificate_files.emplace_back(*file);
  }
  settings.certificate_folder = variable({"SSL_CERT_DIR"}).value_or("");
  return settings;
}

}  // namespace myna
