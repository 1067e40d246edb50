#pragma once

#include <memory>
#include <span>
#include <vector>

#include "asr/parakeet/job.h"
#include "asr/parakeet/model.h"
#include "asr/recognizer.h"
#include "core/thread_pool.h"

namespace myna {

// Encodes several windows in one pass, and takes one step of all their searches at a time.
class ParakeetBatch final : public WindowBatch {
 public:
  ParakeetBatch(Ops& ops, const Parakeet& model, int most_windows);

  int wanted_windows() const override;
  bool admit(std::span<const std::shared_ptr<WindowJob>> waiting) override;
  bool step() override;

 private:
  std::vector<std::shared_ptr<ParakeetJob>> running() const;
  void encode(std::span<const std::shared_ptr<ParakeetJob>> jobs);
  void update_states(std::span<const TransducerStep::Text> texts);

  Ops& ops_;
  const Parakeet& model_;
  ThreadPool threads_;
  std::vector<std::weak_ptr<ParakeetJob>> slots_;
  bool is_filling_ = false;  // It has admitted windows since its last step.
  Buffer frames_;            // [slots * the frames of the longest window, prediction width]
  Buffer states_;            // The empty text's, and then those of the last step's texts.
  std::vector<LogitSummary> answers_;
};

}  // namespace myna
