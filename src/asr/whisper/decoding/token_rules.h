#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "asr/options.h"
#include "asr/whisper/vocabulary.h"
#include "text/grammar/grammar_matcher.h"

namespace myna {

inline void set_allowed(std::span<std::uint32_t> mask, int token, bool allowed) {
  const std::uint32_t bit = 1U << (token % 32);
  mask[token / 32] = allowed ? mask[token / 32] | bit : mask[token / 32] & ~bit;
}

struct TokenRange {
  int begin = 0;
  int end = 0;
};

// Which tokens may follow those decoded so far. Text comes in runs, each between a start time and an end time.
// Under a grammar there are no times, and the whole text is one of the grammar's sentences.
class TokenRules {
 public:
  struct State {
    int count = 0;       // Tokens so far.
    int last_time = 0;   // The latest time token, if there has been one.
    bool open = false;   // A run has started and not ended.
    bool empty = false;  // It has no text yet.
    GrammarMatcher::State grammar;

    bool awaits_text() const { return open && empty; }
  };

  struct Allowed {
    TokenRange text;  // Of which `mask` allows some. The end token counts as text.
    std::span<const std::uint32_t> mask;
    TokenRange times;
  };

  TokenRules(const Vocabulary& vocabulary, const TranscribeOptions& options);

  bool has_times() const { return !matcher_; }
  State start() const;
  State advance(State state, int token);

  // The tokens with which Whisper would describe a sound. It is a mask, as long as it needs to be.
  std::span<const std::uint32_t> sound_notes() const { return sound_notes_; }

  // The mask is valid until the next call.
  Allowed allowed(const State& state, int window_samples);

 private:
  Allowed allowed_by_grammar(const State& state);

  const Vocabulary& vocabulary_;
  std::vector<std::uint32_t> mask_, sound_notes_;
  std::unique_ptr<TokenTrie> trie_;
  std::unique_ptr<GrammarMatcher> matcher_;
  std::vector<int> spaced_openers_;  // Tokens that would start a sentence but for a leading space.
};

}  // namespace myna
