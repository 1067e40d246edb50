#include "voice/end_forecast.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "core/error.h"
#include "text/characters.h"
#include "text/utf8.h"

namespace myna::voice {
namespace {

constexpr int kLikeliestTokens = 20;  // A token that is not among them has less than about one chance in 200.

std::string without_last_marks(std::string_view transcript) {
  std::u32string text = code_points(transcript);
  while (!text.empty() && !characters::is_alphanumeric(text.back())) text.pop_back();
  return to_utf8(text);
}

// A template may put anything after a message, so the words end where two prompts that differ only after them part.
std::vector<int> prompt_up_to(const std::string& words, const PromptOptions& options, const History& history) {
  std::vector<int> tokens = fit_prompt(options, history.supposing_turn(words + '.')).tokens;
  const std::vector<int> other = fit_prompt(options, history.supposing_turn(words + '?')).tokens;
  tokens.erase(std::ranges::mismatch(tokens, other).in1, tokens.end());
  return tokens;
}

bool ends_a_sentence(int token, const Tokenizer& tokenizer) {
  constexpr auto kMarks = std::to_array<std::string_view>({".", "?", "!", "\n", "。", "？", "！", "؟", "।"});
  std::string_view piece = tokenizer.pieces()[token];
  if (piece.starts_with(' ')) piece.remove_prefix(1);  // French puts a space before some marks.
  return tokenizer.is_control(token) ||
         std::ranges::any_of(kMarks, [&](std::string_view mark) { return piece.starts_with(mark); });
}

}  // namespace

// A failure is left for the reply to report, since that will meet it too.
EndForecast::EndForecast(const PromptOptions& options, const History& history, std::string_view transcript)
    : tokenizer_(options.tokenizer) {
  const std::string words = without_last_marks(transcript);
  if (words.empty() || options.generator == nullptr) return;
  try {
    generation_ = options.generator->start(
        prompt_up_to(words, options, history),
        {.max_tokens = 1, .top_log_probabilities = kLikeliestTokens, .owner = options.request.generation.owner});
  } catch (const Error&) {
    generation_.reset();
  }
}

void EndForecast::collect() {
  if (done() || !generation_->done()) return;
  const std::shared_ptr<Generation> generation = std::exchange(generation_, nullptr);
  if (generation->finish_reason() == FinishReason::failed) return;
  const GenerationOutput output = generation->take_output();
  probability_ = 0;
  for (const auto& [token, log_probability] : output.tokens.front().top) {
    if (ends_a_sentence(token, *tokenizer_)) *probability_ += std::exp(log_probability);
  }
}

}  // namespace myna::voice
