#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "core/files.h"

namespace myna::test {

// The folder of a model that scripts/test has pulled, found without the hub layer, which the engine's tests do not
// link.
inline std::filesystem::path pulled_model(std::string repository) {
  const auto variable = [](const char* name, const std::filesystem::path& otherwise) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != 0 ? std::filesystem::path(value) : otherwise;
  };
  const auto home = variable("HF_HOME", variable("XDG_CACHE_HOME", variable("HOME", "/") / ".cache") / "huggingface");
  const auto folder =
      variable("HF_HUB_CACHE", home / "hub") / ("models--" + repository.replace(repository.find('/'), 1, "--"));
  return folder / "snapshots" / read_file(folder / "refs/main", 100);
}

}  // namespace myna::test
