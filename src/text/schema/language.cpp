#include "text/schema/language.h"

#include <set>
#include <utility>

#include "text/utf8.h"

namespace myna::schema {

int Language::step(int state, char32_t character) const {
  return state == kDead ? kDead : states[state].next[std::ranges::upper_bound(cuts, character) - cuts.begin() - 1];
}

bool Language::contains(std::string_view text) const {
  int state = start();
  for (const char32_t character : code_points(text)) state = step(state, character);
  return accepts(state);
}

void Language::drop_dead_ends() {
  std::vector<std::vector<int>> sources(states.size());
  std::vector<int> pending;
  for (int state = 0; state < std::ssize(states); ++state) {
    if (states[state].accepts) pending.push_back(state);
    for (const int next : states[state].next) {
      if (next != kDead) sources[next].push_back(state);
    }
  }
  std::vector<bool> is_alive(states.size());
  while (!pending.empty()) {
    const int state = pending.back();
    pending.pop_back();
    if (!is_alive[state]) pending.insert(pending.end(), sources[state].begin(), sources[state].end());
    is_alive[state] = true;
  }

  std::vector<int> numbers(states.size(), kDead);
  std::vector<State> alive;
  for (std::size_t state = 0; state < states.size(); ++state) {
    if (!is_alive[state]) continue;
    numbers[state] = static_cast<int>(alive.size());
    alive.push_back(std::move(states[state]));
  }
  for (State& state : alive) {
    for (int& next : state.next) next = next == kDead ? kDead : numbers[next];
  }
  states = std::move(alive);
}

Language any_text() { return {.states = {{.accepts = true, .next = {0}}}}; }

Language one_of_texts(std::span<const std::string> texts, Budget& budget) {
  std::map<std::pair<int, char32_t>, int> tree;
  std::set<int> ends;
  std::vector<char32_t> cuts;
  for (const std::string& text : texts) {
    int node = 0;
    for (const char32_t character : code_points(text)) {
      node = tree.try_emplace({node, character}, tree.size() + 1).first->second;
      cuts.insert(cuts.end(), {character, character + 1});
    }
    ends.insert(node);
  }
  const auto step = [&](int node, char32_t character) {
    const auto edge = tree.find({node, character});
    return edge == tree.end() ? std::nullopt : std::optional(edge->second);
  };
  return explore(0, cuts, step, [&](int node) { return ends.contains(node); }, budget);
}

Language texts_of_length(int min, std::optional<int> max, Budget& budget) {
  const auto step = [&](int length, char32_t) -> std::optional<int> {
    if (!max) return std::min(length + 1, min);
    return length < *max ? std::optional(length + 1) : std::nullopt;
  };
  return explore(0, {}, step, [&](int length) { return length >= min; }, budget);
}

Language intersection(const Language& a, const Language& b, Budget& budget) {
  using Pair = std::pair<int, int>;
  std::vector<char32_t> cuts = a.cuts;
  cuts.insert(cuts.end(), b.cuts.begin(), b.cuts.end());
  const auto step = [&](Pair from, char32_t character) {
    const Pair to{a.step(from.first, character), b.step(from.second, character)};
    return to.first == Language::kDead || to.second == Language::kDead ? std::nullopt : std::optional(to);
  };
  const auto accepts = [&](Pair at) { return a.accepts(at.first) && b.accepts(at.second); };
  return explore(Pair{a.start(), b.start()}, cuts, step, accepts, budget);
}

Language complement(const Language& language, Budget& budget) {
  const auto step = [&](int state, char32_t character) { return std::optional(language.step(state, character)); };
  return explore(language.start(), language.cuts, step, [&](int state) { return !language.accepts(state); }, budget);
}

Language within_lengths(const Language& texts, int min, std::optional<int> max, Budget& budget) {
  if (texts.empty()) return texts;
  const int states = static_cast<int>(texts.states.size());
  if (max) max = std::min(*max, std::max({255, 2000 / states, min + states}));
  return intersection(texts, texts_of_length(min, max, budget), budget);
}

std::map<int, std::vector<gbnf::CharacterRange>> edges_from(const Language& language, std::size_t state) {
  std::map<int, std::vector<gbnf::CharacterRange>> edges;
  for (std::size_t index = 0; index < language.cuts.size(); ++index) {
    const int next = language.states[state].next[index];
    const char32_t end = index + 1 < language.cuts.size() ? language.cuts[index + 1] : Language::kEnd;
    if (next != Language::kDead) edges[next].push_back({language.cuts[index], end - 1});
  }
  return edges;
}

// Moore's algorithm: groups of states are split until the members of each behave alike.
Language minimized(const Language& language, Budget& budget) {
  if (language.empty()) return language;
  std::vector<int> groups(language.states.size());
  std::vector<int> members;  // One of each group.
  for (std::size_t previous_count = -1; members.size() != previous_count;) {
    budget.spend(groups.size() * (language.cuts.size() / 8 + 1));
    previous_count = std::exchange(members, {}).size();
    std::map<std::vector<int>, int> behaviours;
    std::vector<int> refined;
    for (const Language::State& state : language.states) {
      std::vector<int> behaviour{state.accepts};
      for (const int next : state.next) behaviour.push_back(next == Language::kDead ? next : groups[next]);
      const auto [entry, is_new] = behaviours.try_emplace(std::move(behaviour), members.size());
      if (is_new) members.push_back(static_cast<int>(refined.size()));
      refined.push_back(entry->second);
    }
    groups = std::move(refined);
  }
  const auto step = [&](int state, char32_t character) {
    const int next = language.step(state, character);
    return next == Language::kDead ? std::nullopt : std::optional(members[groups[next]]);
  };
  return explore(0, language.cuts, step, [&](int state) { return language.accepts(state); }, budget);
}

}  // namespace myna::schema
