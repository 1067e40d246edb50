#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>

// Each function takes the first of the variables `names` that is set and not empty.
namespace myna {

std::optional<std::string> variable(std::initializer_list<const char*> names);

// A leading tilde is expanded, since no shell does that in a service's or a container's configuration.
std::filesystem::path path_variable(std::initializer_list<const char*> names, const std::filesystem::path& otherwise);

bool flag_variable(std::initializer_list<const char*> names);  // Whether it is 1, on, yes or true.

std::filesystem::path home_folder();  // Also for a service, which may lack HOME.

}  // namespace myna
