#pragma once

#include <functional>
#include <string_view>

#include "quantize/model_writer.h"

namespace myna::cli {

using ShowProgress = std::function<void(double fraction, std::string_view detail)>;

// Runs `write`, which reports how far it is. After an interrupt the next report throws, so that a partial file is
// removed even where it has a name, and then the program ends.
void write_with_progress(std::string_view label, const std::function<void(const ShowProgress&)>& write);

WrittenModel write_model_with_progress(std::string_view label, const SourceModel& model, const TensorTypes& types,
                                       const std::filesystem::path& path, int threads, WriteOptions options);

}  // namespace myna::cli
