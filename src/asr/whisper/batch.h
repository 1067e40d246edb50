#pragma once

#include <memory>
#include <span>
#include <vector>

#include "asr/whisper/job.h"

namespace myna {

// The windows that Whisper is decoding together. A step decodes one token of each.
class WhisperBatch final : public WindowBatch {
 public:
  WhisperBatch(Ops& ops, const Whisper& model, int most_windows);

  // At most one on a CPU, and none or several on a GPU.
  int wanted_windows() const override;
  bool admit(std::span<const std::shared_ptr<WindowJob>> waiting) override;
  bool step() override;

 private:
  std::vector<std::shared_ptr<WhisperJob>> jobs_that_fit(std::span<const std::shared_ptr<WindowJob>> waiting) const;

  Ops& ops_;
  const Whisper& model_;
  int max_windows_;
  int max_texts_;
  WhisperCaches caches_;
  std::vector<std::weak_ptr<WhisperJob>> jobs_;
  DecodingStep step_;
};

}  // namespace myna
