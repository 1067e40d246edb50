#pragma once

#include <filesystem>

namespace myna::room {

// Folders of recordings. Each kind is dealt into two halves, one to tune on and one to report.
struct Sources {
  std::filesystem::path speech, field, coughs;
  bool is_for_tuning = false;
};

}  // namespace myna::room
