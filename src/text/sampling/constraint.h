#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "text/grammar/token_trie.h"

namespace myna {

// What constraints need to know of a model's tokens. Built once a model, and shared between threads.
class ConstraintVocabulary {
 public:
  // `pieces` holds each token's bytes by id, with control tokens spelled out, and outlives this. A grammar allows a
  // control token only where it spells it as a literal, and an end token only where it may end.
  ConstraintVocabulary(std::span<const std::string> pieces, std::span<const int> control_tokens,
                       std::span<const int> end_tokens);

  std::span<const std::string> pieces() const { return pieces_; }
  std::span<const int> end_tokens() const { return end_tokens_; }
  const TokenTrie& trie() const { return trie_; }

 private:
  std::span<const std::string> pieces_;
  std::vector<int> end_tokens_;
  TokenTrie trie_;
};

// Reasoning comes first in the output, if at all, and no grammar or trigger applies inside it.
struct ReasoningOptions {
  std::string open, close;        // Such as <think> and </think>. Without `close` there is no reasoning.
  bool is_open = false;           // The prompt has opened it.
  std::optional<int> budget;      // After this many tokens of reasoning, `close_tokens` are forced.
  std::vector<int> close_tokens;  // Their text ends with `close`. Needed only with a budget.
};

struct ConstraintOptions {
  std::string grammar;  // GBNF. Empty for none.

  // With triggers the grammar is lazy: text is free until one appears. The grammar matches from the trigger's first
  // byte to the end of the output.
  std::vector<std::string> triggers;

  ReasoningOptions reasoning;

  std::vector<std::string> forbidden;  // Free text outside the reasoning never holds one of these.
  std::string written;                 // The start of the output, which the prompt already holds.
};

// Follows one generation, and says which tokens may come next.
class OutputConstraint {
 public:
  // `vocabulary` outlives the constraint. A bad grammar, or a trigger that it cannot begin with, is an error.
  OutputConstraint(const ConstraintVocabulary& vocabulary, const ConstraintOptions& options);
  OutputConstraint(OutputConstraint&&) noexcept;
  OutputConstraint& operator=(OutputConstraint&&) noexcept;
  ~OutputConstraint();

  // For Sampler::sample: empty when anything goes. Valid until the next call of `mask` or `accept`.
  std::span<const std::uint32_t> mask();

  // To be told each generated token. One that the mask bans is an error.
  void accept(int token);

  bool is_reasoning() const;

 private:
  class Tracker;
  std::unique_ptr<Tracker> tracker_;
};

}  // namespace myna
