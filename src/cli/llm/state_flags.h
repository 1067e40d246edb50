#pragma once

#include <filesystem>

#include "cli/flags.h"

namespace myna::cli {

// Each is empty unless it was given.
struct StateFiles {
  FlagGroup flags() {
    return {
        "Saved state",
        {{"--load-state", "FILE", "Go on from what this file holds, without reading its text again", name_into(load)},
         {"--save-state", "FILE", "At the end, save what the model has read and written", name_into(save)}}};
  }

  std::filesystem::path load, save;
};

}  // namespace myna::cli
