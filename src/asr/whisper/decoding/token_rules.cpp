#include "asr/whisper/decoding/token_rules.h"

#include <algorithm>

#include "core/memory.h"

namespace myna {
namespace {

constexpr int kLatestFirstTime = 50;  // One second.

}  // namespace

TokenRules::TokenRules(const Vocabulary& vocabulary, const TranscribeOptions& options)
    : vocabulary_(vocabulary), mask_(divide_up(vocabulary.first_time, 32), ~0U) {
  if (options.grammar) {
    trie_ = std::make_unique<TokenTrie>(vocabulary.text_tokens());
    matcher_ = std::make_unique<GrammarMatcher>(*options.grammar, *trie_);
    // Whisper starts its text with a space, which a grammar need not mention.
    for (int token = 0; token < vocabulary.end; ++token) {
      const std::string_view bytes = vocabulary.text_tokens()[token];
      if (bytes.starts_with(' ') && !matcher_->advance(matcher_->start(), bytes.substr(1)).rejected())
        spaced_openers_.push_back(token);
    }
    return;
  }
  for (int token = vocabulary.start; token < vocabulary.first_time; ++token) set_allowed(mask_, token, false);
  const std::vector<int> notes = vocabulary.sound_note_tokens();
  sound_notes_.resize(std::ranges::max(notes) / 32 + 1);
  for (const int token : notes) set_allowed(sound_notes_, token, true);
  set_allowed(mask_, vocabulary.speaker_turn, options.speaker_turns);
  if (options.suppress_non_speech) {
    for (const int token : vocabulary.non_speech_tokens()) set_allowed(mask_, token, false);
  }
}

TokenRules::State TokenRules::start() const {
  return {.grammar = matcher_ ? matcher_->start() : GrammarMatcher::State()};
}

TokenRules::State TokenRules::advance(State state, int token) {
  if (matcher_) {
    const std::string_view bytes = vocabulary_.text_tokens()[token];
    const GrammarMatcher::State next = matcher_->advance(state.grammar, bytes);
    state.grammar = next.rejected() ? matcher_->advance(state.grammar, bytes.substr(1)) : next;
  } else if (vocabulary_.is_time(token)) {
    state.last_time = token;
    state.open = !state.open;
  }
  state.empty = vocabulary_.is_time(token);
  ++state.count;
  return state;
}

TokenRules::Allowed TokenRules::allowed(const State& state, int window_samples) {
  if (matcher_) return allowed_by_grammar(state);
  const int first = vocabulary_.first_time;
  const int all = first + SpecialTokens::kTimeTokens;
  // A run may end a little late, but none starts after the audio.
  const int audible = std::min(all, first + divide_up(window_samples, WhisperConfig::kFrameSamples));
  if (state.count == 0) return {.times = {first, std::min(audible, first + kLatestFirstTime + 1)}};
  if (!state.open)
    return {.text = {vocabulary_.end, vocabulary_.end + 1}, .times = {std::min(state.last_time, audible), audible}};
  return {{0, first}, mask_, {state.empty ? all : state.last_time + 1, all}};
}

TokenRules::Allowed TokenRules::allowed_by_grammar(const State& state) {
  const std::span<const std::uint32_t> allowed = matcher_->allowed_tokens(state.grammar);
  std::ranges::fill(std::ranges::copy(allowed, mask_.begin()).out, mask_.end(), 0U);
  if (state.count == 0) {
    for (const int token : spaced_openers_) set_allowed(mask_, token, true);
  }
  set_allowed(mask_, vocabulary_.end, matcher_->can_end(state.grammar));
  return {{0, vocabulary_.end + 1}, mask_};
}

}  // namespace myna
