#include "voice/end_forecast.h"

#include <algorithm>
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
constexpr std::chrono::milliseconds kPatience{600};
constexpr std::string_view kLastMarks = ".?! \n";

// A template may put anything after a message, so the words end where two prompts that differ only after them part.
std::vector<int> prompt_up_to(const std::string& words, const PromptOptions& options, const History& history) {
  std::vector<int> tokens = fit_prompt(options, history.supposing_turn(words + '.')).tokens;
  const std::vector<int> other = fit_prompt(options, history.supposing_turn(words + '?')).tokens;
  tokens.erase(std::ranges::mismatch(tokens, other).in1, tokens.end());
  return tokens;
}

bool ends_a_sentence(int token, const Tokenizer& tokenizer) {
  const std::string_view piece = tokenizer.pieces()[token];
  return tokenizer.is_control(token) || (piece.find_first_of(kLastMarks) == 0 && !piece.starts_with(' '));
}

}  // namespace

// A failure is left for the reply to report, since that will meet it too.
EndForecast::EndForecast(const PromptOptions& options, const History& history, std::string_view transcript)
    : tokenizer_(options.tokenizer), deadline_(std::chrono::steady_clock::now() + kPatience) {
  const std::string words(transcript.substr(0, transcript.find_last_not_of(kLastMarks) + 1));
  // A sign may share its token with a closing mark, as in "50%.", and then hides it.
  if (words.empty() || !characters::is_alphanumeric(code_points(words).back()) || options.generator == nullptr) return;
  try {
    generation_ = options.generator->start(
        prompt_up_to(words, options, history),
        {.max_tokens = 1, .top_log_probabilities = kLikeliestTokens, .owner = options.request.generation.owner});
  } catch (const Error&) {
    generation_.reset();
  }
}

void EndForecast::collect() {
  if (done() || (!generation_->done() && std::chrono::steady_clock::now() < deadline_)) return;
  const std::shared_ptr<Generation> generation = std::exchange(generation_, nullptr);
  if (!generation->done() || generation->finish_reason() == FinishReason::failed) return;
  const GenerationOutput output = generation->take_output();
  probability_ = 0;
  for (const auto& [token, log_probability] : output.tokens.front().top) {
    if (ends_a_sentence(token, *tokenizer_)) *probability_ += std::exp(log_probability);
  }
}

}  // namespace myna::voice
