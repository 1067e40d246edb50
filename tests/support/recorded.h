#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "formats/json_file.h"
#include "support/files.h"

namespace myna::test {

// An oracle's output, from tests/data. Each file is read once.
inline const nlohmann::json& recorded(const std::string& name) {
  static std::map<std::string, nlohmann::json> files;
  if (!files.contains(name)) files[name] = read_json_file(source_path("tests/data") / name);
  return files[name];
}

}  // namespace myna::test
