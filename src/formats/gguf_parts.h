#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <vector>

// GGUF in parts, as llama-gguf-split writes and reads them.
namespace myna {

struct PartLimits {
  bool operator==(const PartLimits&) const = default;

  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();  // Of a file. A larger tensor gets one to itself.
  int tensors = std::numeric_limits<int>::max();
};

using CopyProgress = std::function<void(double fraction)>;  // It may throw, to give up.

std::string gguf_part_suffix(std::int64_t index, std::int64_t count);  // "-00001-of-00003.gguf" for index 0.

// Returns the parts' paths, which start with `prefix`. None of them appears before all are written.
std::vector<std::filesystem::path> split_gguf(const std::filesystem::path& model, const std::string& prefix,
                                              const PartLimits& limits, const CopyProgress& on_progress = {});

void merge_gguf(const std::filesystem::path& any_part, const std::filesystem::path& whole,
                const CopyProgress& on_progress = {});

}  // namespace myna
