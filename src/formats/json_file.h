#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

namespace myna {

class JsonVisitor;

// Parses a file within the limits of json_scanner.h. A byte order mark is ignored. The first also reads Python's
// `Infinity`, which Mamba 2's settings hold, as a number too large for a float.
nlohmann::json read_json_file(const std::filesystem::path& path);
nlohmann::json read_json_file(const std::filesystem::path& path, JsonVisitor& visitor);

}  // namespace myna
