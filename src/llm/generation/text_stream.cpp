#include "llm/generation/text_stream.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace myna {

TextStream::TextStream(const Tokenizer& tokenizer, const ConstraintVocabulary* vocabulary, std::vector<int> prompt,
                       const GenerationOptions& options, int context)
    : tokenizer_(tokenizer),
      options_(options),
      context_(context),
      sampler_(options.sampling, tokenizer.pieces()),
      stops_(options.stop, options.min_indent),
      tokens_(std::move(prompt)),
      usage_{.prompt_tokens = static_cast<int>(tokens_.size())} {
  require(options.max_tokens >= 0, "the most tokens to generate is {}, expected 0 or more", options.max_tokens);
  if (vocabulary != nullptr) constraint_.emplace(*vocabulary, options.constraint);
  for (const int token : tokens_) sampler_.accept(token, TokenSource::prompt);
  if (options.max_tokens == 0) finish(FinishReason::max_tokens);
}

GenerationOutput TextStream::take_output() {
  if (failure_) std::rethrow_exception(failure_);
  return std::exchange(output_, {});
}

int TextStream::tokens_left() const {
  return std::min(options_.max_tokens - usage_.generated_tokens, context_ - static_cast<int>(tokens_.size()));
}

ShortlistRequest TextStream::request(int ahead) const {
  ShortlistRequest request = sampler_.request(ahead, constraint_.has_value());
  request.length = std::max(request.length, options_.top_log_probabilities);
  return request;
}

void TextStream::advance(DeviceLogits& logits, int row) {
  try {
    append(output_.tokens.emplace_back(choose(logits, row)).id);
  } catch (const Error&) {
    failure_ = std::current_exception();
    reason_ = FinishReason::failed;
  }
  const double seconds = elapsed();
  if (usage_.generated_tokens == 1) usage_.prompt_seconds = seconds;
  usage_.generation_seconds = seconds - usage_.prompt_seconds;
}

GeneratedToken TextStream::choose(DeviceLogits& logits, int row) {
  const auto mask = constraint_ ? constraint_->mask() : std::span<const std::uint32_t>();
  const int alternatives = options_.top_log_probabilities;
  const Shortlist& shortlist = logits.shortlist(row);
  const std::optional<int> listed =
      alternatives <= std::ssize(shortlist.top) ? sampler_.sample_listed(shortlist, mask) : std::nullopt;
  const std::span<const float> whole = listed ? std::span<const float>() : logits.whole_row(row);
  const int token = listed ? *listed : sampler_.sample(whole, mask);
  if (alternatives < 0) return {token};

  const auto [chosen, top] = listed ? sampler_.listed_log_probabilities(shortlist, token, alternatives)
                                    : sampler_.log_probabilities(whole, token, alternatives);
  return {token, chosen, {top.begin(), top.end()}};
}

void TextStream::append(int token) {
  tokens_.push_back(token);
  ++usage_.generated_tokens;
  if (!options_.ignore_end && std::ranges::binary_search(tokenizer_.end_tokens(), token))
    return finish(FinishReason::end_token);

  sampler_.accept(token);
  if (constraint_) constraint_->accept(token);
  if (options_.spell_control_tokens || !tokenizer_.is_control(token))
    output_.text += stops_.push(tokenizer_.pieces()[token]);
  if (stops_.stopped()) return finish(FinishReason::stop_string);
  const bool is_late = options_.line_deadline > 0 && usage_.generation_seconds > options_.line_deadline;
  if (is_late && tokenizer_.pieces()[token].find('\n') != std::string::npos) return finish(FinishReason::max_tokens);
  if (tokens_left() == 0)
    finish(usage_.generated_tokens == options_.max_tokens ? FinishReason::max_tokens : FinishReason::context_full);
}

void TextStream::finish(FinishReason reason) {
  output_.text += stops_.finish();
  reason_ = stops_.stopped() ? FinishReason::stop_string : reason;
}

void TextStream::count_pass(int length, int drafted, int accepted) {
  usage_.read_tokens = std::clamp(length, usage_.read_tokens, usage_.prompt_tokens);
  if (usage_.generated_tokens == 0) usage_.prompt_seconds = elapsed();
  ++usage_.passes;
  usage_.drafts += drafted > 0 ? 1 : 0;
  usage_.drafted_tokens += drafted;
  usage_.accepted_tokens += accepted;
}

}  // namespace myna
