#pragma once

#include <memory>
#include <vector>

#include "asr/windows/window_job.h"

namespace myna {

// The windows being decoded together. One joins whenever there is room, so the batch stays full.
class WindowBatch {
 public:
  WindowBatch(Ops& ops, const Whisper& model);

  bool has_room(const WindowJob& job) const;
  int free_places() const;

  // Encodes the window. The batch does not keep the job alive: dropping it cancels it.
  void admit(const std::shared_ptr<WindowJob>& job);

  // Decodes a token of each window. False if there is none.
  bool step();

 private:
  Ops& ops_;
  const Whisper& model_;
  int max_windows_;
  int max_texts_;
  WhisperCaches caches_;
  std::vector<std::weak_ptr<WindowJob>> jobs_;
  DecodingStep step_;
};

}  // namespace myna
