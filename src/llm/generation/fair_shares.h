#pragma once

#include <chrono>
#include <span>
#include <vector>

// How a generator's streams, rows and time are shared, so that no request waits for a heavy one to end.
namespace myna {

// A prompt with more than this many tokens left to read is long.
inline constexpr int kShortPromptRows = 256;

// Given the request of each text, oldest first, this orders the texts so that every request's first comes before any
// request's second, and so on. A null request is a text's own.
std::vector<int> in_turns(std::span<const void* const> requests);

// A prompt that is being read.
struct PromptClaim {
  const void* request = nullptr;
  int unread = 0;
  int rows_to_result = 0;  // Fewer than `unread` if another text waits for only the start of this one.
};

// How many of a step's `rows` each prompt gets. The claims are oldest first. The shortest are served first, which gives
// the least waiting in all, but the oldest always has a quarter of the rows, so that none waits for ever.
std::vector<int> share_rows(std::span<const PromptClaim> claims, int rows);

// Learns what a prompt's rows cost, so that steps last about as long as is wanted, whatever the model and the depth.
class StepPacer {
 public:
  using Seconds = std::chrono::duration<double>;

  // With a `step_time` of zero, a step always has `most_rows`.
  StepPacer(Seconds step_time, int most_rows);

  int prompt_rows() const { return rows_; }

  // Texts that are being written get a quarter of the time beside a long prompt, and not just one token a step.
  bool long_prompts_rest() const { return rest_ > Seconds::zero(); }

  void record(Seconds time, int prompt_rows, bool had_long_prompt);

 private:
  Seconds step_time_;
  int most_rows_;
  int rows_;
  Seconds rest_{};
};

}  // namespace myna
