#include "text/sampling/ngram_drafter.h"

#include <utility>

namespace myna {

void NgramDrafter::append(int token) {
  tokens_.push_back(token);
  const int size = static_cast<int>(tokens_.size());
  int state = std::exchange(whole_, static_cast<int>(states_.size()));
  states_.push_back({.length = size, .end = size});

  // Back through ever shorter ends of the old text, to the longest that `token` has followed before.
  while (state >= 0 && add_edge(state, token, whole_)) state = states_[state].shorter;
  const int match = state < 0 ? 0 : split(state, token);
  states_[whole_].shorter = match;
  match_end_ = std::exchange(states_[match].end, size);
}

int NgramDrafter::match_length() const { return tokens_.empty() ? 0 : states_[states_[whole_].shorter].length; }

std::span<const int> NgramDrafter::draft(int max) {
  draft_.clear();
  if (match_length() == 0) return draft_;
  // A copy that reaches the end of the text runs on into itself.
  const std::span<const int> source = std::span(tokens_).subspan(match_end_);
  for (int index = 0; index < max; ++index) draft_.push_back(source[index % source.size()]);
  return draft_;
}

std::uint64_t NgramDrafter::edge(int state, int token) {
  return static_cast<std::uint64_t>(state) << 32 | static_cast<std::uint32_t>(token);
}

bool NgramDrafter::add_edge(int state, int token, int target) {
  const bool is_new = edges_.try_emplace(edge(state, token), target).second;
  if (is_new) states_[state].tokens.push_back(token);
  return is_new;
}

// Returns a state whose longest run is that of `state` and then `token`, parted from any longer runs.
int NgramDrafter::split(int state, int token) {
  const int longer = edges_.at(edge(state, token));
  const int length = states_[state].length + 1;
  if (states_[longer].length == length) return longer;

  const int part = static_cast<int>(states_.size());
  states_.push_back({.length = length, .shorter = states_[longer].shorter, .end = states_[longer].end});
  states_[longer].shorter = part;
  for (const int next : states_[longer].tokens) add_edge(part, next, edges_.at(edge(longer, next)));
  for (; state >= 0 && edges_.at(edge(state, token)) == longer; state = states_[state].shorter) {
    edges_[edge(state, token)] = part;
  }
  return part;
}

}  // namespace myna
