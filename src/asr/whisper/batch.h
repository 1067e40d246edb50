#pragma once

#include <memory>
#include <span>
#include <vector>

#include "asr/whisper/job.h"
#include "core/thread_pool.h"

namespace myna {

// The windows that Whisper is decoding together. A step decodes one token of each.
class WhisperBatch final : public WindowBatch {
 public:
  WhisperBatch(Ops& ops, const Whisper& model, int most_windows);

  int wanted_windows() const override;
  bool admit(std::span<const std::shared_ptr<WindowJob>> waiting) override;
  bool step() override;

 private:
  std::vector<std::shared_ptr<WhisperJob>> jobs_that_fit(std::span<const std::shared_ptr<WindowJob>> waiting) const;
  std::vector<std::shared_ptr<WhisperJob>> jobs_to_encode_ahead(std::span<const std::shared_ptr<WindowJob>> waiting);
  void encode(std::span<const std::shared_ptr<WhisperJob>> jobs);
  int free_places() const;

  Ops& ops_;
  const Whisper& model_;
  ThreadPool threads_;
  int most_ahead_;  // Windows that are encoded before they have a place.
  int max_windows_;
  int max_texts_;
  WhisperCaches caches_;
  std::vector<std::weak_ptr<WhisperJob>> jobs_;
  std::vector<std::weak_ptr<WhisperJob>> ahead_;
  DecodingStep step_;
};

}  // namespace myna
