#include "core/environment.h"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

#include "core/ascii.h"

namespace myna {

namespace fs = std::filesystem;

std::optional<std::string> variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return std::nullopt;
}

fs::path path_variable(std::initializer_list<const char*> names, const fs::path& otherwise) {
  const std::optional<std::string> value = variable(names);
  if (!value) return otherwise;
  return *value == "~" || value->starts_with("~/") ? home_folder().string() + value->substr(1) : *value;
}

bool flag_variable(std::initializer_list<const char*> names) {
  const std::string value = lower_case(variable(names).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

fs::path home_folder() {
  if (const auto home = variable({"HOME"})) return *home;
  const passwd* user = getpwuid(getuid());
  return user != nullptr ? user->pw_dir : ".";
}

}  // namespace myna
