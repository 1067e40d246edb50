#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "asr/parakeet/model.h"
#include "asr/parakeet/search.h"
#include "asr/recording_state.h"

namespace myna {

class ParakeetRecordingState final : public RecordingState {
 public:
  ParakeetRecordingState(const Parakeet& model, const TranscribeOptions& options);

  std::shared_ptr<WindowJob> make_job(Window window, WindowKind kind) override;

  const Parakeet& model() const { return model_; }
  TokenBias& bias() { return bias_; }

  // Returns the language of a window's text, and counts it towards the recording's main language.
  std::string note_language(std::string_view text);

 private:
  void warn_of_drift(std::string_view text, float evidence_for_wanted);

  const Parakeet& model_;
  TokenBias bias_;
  std::vector<std::string> candidates_;  // The languages that the text may be in.
  std::vector<float> evidence_;          // For each of them, from all the text so far.
};

}  // namespace myna
