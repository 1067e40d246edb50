#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

#include "voice/history.h"
#include "voice/prompt.h"

namespace myna::voice {

// Asks the conversation's language model how likely the user's English words are to end where they have paused. The
// reply's prompt starts with the same tokens, so the answer costs only one more pass of the model.
class EndForecast {
 public:
  EndForecast() = default;  // It has no model, and is done.
  EndForecast(const PromptOptions& options, const History& history, std::string_view transcript);

  // Takes in the answer, once the model's generator has been stepped far enough. The listener waits for that, so this
  // gives up on a model that is busy with other texts, or slow.
  void collect();
  bool done() const { return generation_ == nullptr; }

  // That a full stop, a question mark or the like comes next, and no further word. Empty if the model could not say.
  std::optional<float> probability() const { return probability_; }

 private:
  const Tokenizer* tokenizer_ = nullptr;
  std::shared_ptr<Generation> generation_;
  std::chrono::steady_clock::time_point deadline_;
  std::optional<float> probability_;
};

}  // namespace myna::voice
