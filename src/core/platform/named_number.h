#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

namespace myna {

// The number after the word `name` in one of the kernel's tables, such as /proc/meminfo.
inline std::optional<std::size_t> read_named_number(const std::filesystem::path& table, std::string_view name) {
  std::ifstream file(table);
  for (std::string word; file >> word && word != name;) continue;
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace myna
