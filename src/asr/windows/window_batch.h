#pragma once

#include <memory>
#include <span>
#include <vector>

#include "asr/windows/window_job.h"

namespace myna {

// The windows being decoded together. Others join whenever there is room, so the batch stays full.
class WindowBatch {
 public:
  static constexpr int kMostWindows = 16;

  WindowBatch(Ops& ops, const Whisper& model, int most_windows = kMostWindows);

  // How many windows it would encode together now: at most one on a CPU, and none or several on a GPU.
  int wanted_windows() const;

  // Encodes the first of these windows that there is room for. False if there is none. The batch does not keep a job
  // alive: dropping it cancels it.
  bool admit(std::span<const std::shared_ptr<WindowJob>> jobs);

  // Decodes a token of each window. False if there is none.
  bool step();

 private:
  std::size_t count_that_fit(std::span<const std::shared_ptr<WindowJob>> jobs) const;

  Ops& ops_;
  const Whisper& model_;
  int max_windows_;
  int max_texts_;
  WhisperCaches caches_;
  std::vector<std::weak_ptr<WindowJob>> jobs_;
  DecodingStep step_;
};

}  // namespace myna
