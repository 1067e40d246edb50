#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "ops/device.h"
#include "quantize/report/page.h"

namespace myna {

struct SizePointOptions {
  Device device;
  int threads = 0;  // 0: one a core.
  std::function<void(double fraction, std::string_view task)> on_progress;
};

// Throws at once if the text is too short for `measure_size_points`.
void require_scorable(const SourceModel& model, std::string_view text);

// Scores `written`, a file of a language model, against its source. Then it makes and scores five usual mixes, one at a
// time, on the same disk.
std::vector<SizePoint> measure_size_points(const SourceModel& model, const std::filesystem::path& written,
                                           const ImportanceMatrix& importance, std::string_view text,
                                           const SizePointOptions& options);

}  // namespace myna
