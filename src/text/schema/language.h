#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/grammar/gbnf_parser.h"
#include "text/schema/budget.h"

namespace myna::schema {

// A set of texts, as a deterministic automaton over characters. Unlike grammars these can be intersected, which is how
// a pattern, a format and a length, or a number's bounds, come to hold together.
struct Language {
  static constexpr int kDead = -1;
  static constexpr char32_t kEnd = 0x110000;

  struct State {
    bool accepts = false;
    std::vector<int> next;  // By class of character.
  };

  std::vector<char32_t> cuts{0};  // The first character of each class, in order.
  std::vector<State> states;      // The first is the start. Each leads to one that accepts.

  bool empty() const { return states.empty(); }
  int start() const { return empty() ? kDead : 0; }
  int step(int state, char32_t character) const;
  bool accepts(int state) const { return state != kDead && states[state].accepts; }
  bool contains(std::string_view text) const;

  void drop_dead_ends();
};

// The language of a machine whose situations are values of Key. `step(key, character)` gives the next, or nothing.
// It must treat alike all characters between two `cuts`. Surrogates lead nowhere, since no text holds one.
template <class Key, class Step, class Accepts>
Language explore(const Key& start, std::vector<char32_t> cuts, Step step, Accepts accepts, Budget& budget) {
  cuts.insert(cuts.end(), {0, gbnf::kSurrogates.low, gbnf::kSurrogates.high + 1});
  std::erase(cuts, Language::kEnd);
  std::ranges::sort(cuts);
  Language language{.cuts = {cuts.begin(), std::ranges::unique(cuts).begin()}};

  std::map<Key, int> numbers{{start, 0}};
  std::vector<const Key*> keys{&numbers.begin()->first};
  for (std::size_t index = 0; index < keys.size(); ++index) {
    budget.spend(language.cuts.size() + 16);
    Language::State state{.accepts = accepts(*keys[index])};
    for (const char32_t character : language.cuts) {
      state.next.push_back(Language::kDead);
      if (character >= gbnf::kSurrogates.low && character <= gbnf::kSurrogates.high) continue;
      const std::optional<Key> next = step(*keys[index], character);
      if (!next) continue;
      const auto [entry, is_new] = numbers.try_emplace(*next, static_cast<int>(keys.size()));
      if (is_new) keys.push_back(&entry->first);
      state.next.back() = entry->second;
    }
    language.states.push_back(std::move(state));
  }
  language.drop_dead_ends();
  return language;
}

Language any_text();
Language one_of_texts(std::span<const std::string> texts, Budget& budget);
Language texts_of_length(int min, std::optional<int> max, Budget& budget);
Language intersection(const Language& a, const Language& b, Budget& budget);
Language complement(const Language& language, Budget& budget);

// Counting multiplies the states, so a generous maximum is met by stopping sooner.
Language within_lengths(const Language& texts, int min, std::optional<int> max, Budget& budget);

// The characters that lead from `state` to each other state.
std::map<int, std::vector<gbnf::CharacterRange>> edges_from(const Language& language, std::size_t state);

// The same texts with the fewest states. It takes a round for each character of the longest path that matters.
Language minimized(const Language& language, Budget& budget);

}  // namespace myna::schema
