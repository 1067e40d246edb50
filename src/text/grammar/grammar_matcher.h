#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "text/grammar/grammar.h"
#include "text/grammar/token_trie.h"

namespace myna {

// Follows text through a grammar, and says which tokens may come next. It builds a deterministic automaton over bytes
// as it goes, so a situation that has been seen before costs a look-up. For one thread at a time.
class GrammarMatcher {
  struct Node;

 public:
  // Where a text stands. Cheap to copy, and of use only with the matcher that made it.
  class State {
   public:
    State() = default;

    // Whether the text has left the grammar. So has a default state.
    bool rejected() const { return node_ == nullptr; }
    bool operator==(const State&) const = default;

   private:
    friend GrammarMatcher;
    explicit State(std::shared_ptr<Node> node) : node_(std::move(node)) {}

    std::shared_ptr<Node> node_;
  };

  // `grammar` and `tokens` outlive the matcher. Each time the automaton has grown by `cache_bytes`, the parts that no
  // living state needs are dropped.
  GrammarMatcher(const Grammar& grammar, const TokenTrie& tokens, std::size_t cache_bytes = 32 << 20);
  GrammarMatcher(GrammarMatcher&&) noexcept;
  GrammarMatcher& operator=(GrammarMatcher&&) noexcept;
  ~GrammarMatcher();

  State start() const;

  // `bytes` may begin or end inside a character.
  State advance(const State& state, std::string_view bytes);

  // For the text of a control token, which no class or dot matches.
  State advance_by_literals(const State& state, std::string_view bytes);

  // Through references such as <[1000]> alone.
  State advance_by_reference(const State& state, int token);

  // The state of a text that may stand at either.
  State either(const State& first, const State& second);

  // Whether the text so far is a whole match.
  bool can_end(const State& state) const;

  // Bit t % 32 of word t / 32 says whether token t may come next. The mask lives as long as `state` or a copy of it.
  std::span<const std::uint32_t> allowed_tokens(const State& state);

 private:
  class Automaton;
  std::unique_ptr<Automaton> automaton_;
};

}  // namespace myna
