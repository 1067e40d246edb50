#include "llm/generation/prefix_cache.h"

#include <algorithm>

namespace myna {

int common_prefix(std::span<const int> a, std::span<const int> b) {
  return static_cast<int>(std::ranges::mismatch(a, b).in1 - a.begin());
}

PrefixCache::PrefixCache(Ops& ops, const StateLayout& layout, const CacheSize& size, int most_texts)
    : empty_(ops, layout, size), most_texts_(most_texts) {}

PrefixCache::Match PrefixCache::find(const CacheKey& key, std::span<const int> tokens) {
  Match match{.state = empty_};
  auto best = entries_.end();
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->key != key) continue;
    const int shared = common_prefix(entry->tokens, tokens);
    match.shared = std::max(match.shared, shared);
    if (shared < entry->state.earliest() || shared <= match.state.length()) continue;
    best = entry;
    match.state = entry->state;
    match.state.truncate(shared);
  }
  if (best != entries_.end()) entries_.splice(entries_.begin(), entries_, best);
  return match;
}

void PrefixCache::save(const CacheKey& key, std::span<const int> tokens, const SequenceState& state) {
  if (most_texts_ == 0 || state.length() == 0) return;
  tokens = tokens.first(state.length());
  entries_.remove_if([&](const Entry& entry) {
    return entry.key == key && common_prefix(entry.tokens, tokens) == entry.state.length() &&
           state.earliest() <= entry.state.earliest();
  });
  entries_.push_front({key, {tokens.begin(), tokens.end()}, state});
  if (std::ssize(entries_) > most_texts_) entries_.pop_back();
}

PrefixCache::Text PrefixCache::latest(int owner) const {
  const auto last = std::ranges::find(entries_, owner, [](const Entry& entry) { return entry.key.owner; });
  if (last == entries_.end()) return {};
  std::vector<const SequenceState*> prefixes;
  for (const Entry& entry : entries_) {
    if (entry.key == last->key && common_prefix(entry.tokens, last->tokens) == entry.state.length())
      prefixes.push_back(&entry.state);
  }
  std::ranges::sort(prefixes, std::greater(), &SequenceState::length);
  Text text{last->key, last->tokens};
  for (const SequenceState* state : prefixes) {
    if (text.states.empty() || state->length() < text.states.back().earliest()) text.states.push_back(*state);
  }
  return text;
}

void PrefixCache::forget(int owner) {
  entries_.remove_if([owner](const Entry& entry) { return entry.key.owner == owner; });
}

bool PrefixCache::make_room(const SequenceState& state, int tokens) {
  return std::ranges::all_of(state.groups(), [&](const auto& group) { return make_room(group.pages, tokens); });
}

bool PrefixCache::make_room(const KvSequence& pages, int tokens) {
  while (pages.pages_needed(tokens) > pages.cache().free_pages()) {
    if (entries_.empty()) return false;
    entries_.pop_back();
  }
  return true;
}

}  // namespace myna
