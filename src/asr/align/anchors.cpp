#include "asr/align/anchors.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <span>
#include <unordered_map>

namespace myna {
namespace {

constexpr std::size_t kPhraseLetters = 10;

// Each phrase that starts a word, and the letters at which it does so, in order.
using PhraseIndex = std::unordered_map<std::u32string_view, std::vector<int>>;

std::u32string_view phrase_at(const Wording& side, int word) {
  return side.letters().substr(side.start_of(word), kPhraseLetters);
}

// A phrase that recurs is tried only at its places nearest to where it is expected.
std::span<const int> nearest(std::span<const int> places, double expected) {
  constexpr std::ptrdiff_t kMostPlaces = 8;
  const std::ptrdiff_t count = std::min(kMostPlaces, std::ssize(places));
  const std::ptrdiff_t middle = std::ranges::lower_bound(places, expected) - places.begin();
  return places.subspan(std::clamp<std::ptrdiff_t>(middle - count / 2, 0, std::ssize(places) - count), count);
}

// The longest increasing subsequence, by patience sorting.
class Chain {
 public:
  // Anchors come in the script's order, and those of one word with the latest heard first.
  void offer(Anchor anchor) {
    const auto end = std::ranges::lower_bound(ends_, anchor.heard, {}, [&](int at) { return links_[at].anchor.heard; });
    const auto index = static_cast<int>(links_.size());
    if (end != ends_.end() && links_[*end].anchor.heard == anchor.heard) return;
    links_.push_back({anchor, end == ends_.begin() ? kNone : end[-1]});
    (end == ends_.end() ? ends_.emplace_back() : *end) = index;
  }

  std::vector<Anchor> longest() const {
    std::vector<Anchor> anchors;
    for (int at = ends_.empty() ? kNone : ends_.back(); at != kNone; at = links_[at].previous)
      anchors.push_back(links_[at].anchor);
    std::ranges::reverse(anchors);
    return anchors;
  }

 private:
  static constexpr int kNone = -1;

  struct Link {
    Anchor anchor;
    int previous;
  };

  std::vector<Link> links_;
  std::vector<int> ends_;  // For each length, the link that ends such a chain earliest in what was heard.
};

// `others` lead away from the anchor.
int count_in_step(const Anchor& anchor, auto others) {
  constexpr int kReach = 64, kMostDrift = 12;  // In letters.
  int count = 0;
  for (const Anchor& other : others) {
    const int distance = other.script - anchor.script;
    if (std::abs(distance) > kReach || std::abs(other.heard - anchor.heard - distance) > kMostDrift) break;
    ++count;
  }
  return count;
}

}  // namespace

std::vector<Anchor> find_anchors(const Wording& script, const Wording& heard) {
  PhraseIndex index;
  for (int word = 0; word < heard.words(); ++word) index[phrase_at(heard, word)].push_back(heard.start_of(word));

  // Places are expected by their distance from the end, because the last of several takes is the one that counts.
  const auto script_end = static_cast<double>(script.letters().size());
  const auto heard_end = static_cast<double>(heard.letters().size());
  const double pace = std::clamp(heard_end / std::max(1.0, script_end), 0.8, 1.25);
  Chain chain;
  for (int word = 0; word < script.words(); ++word) {
    const auto found = index.find(phrase_at(script, word));
    if (found == index.end()) continue;
    const int start = script.start_of(word);
    for (const int place : nearest(found->second, heard_end - (script_end - start) * pace) | std::views::reverse)
      chain.offer({start, place});
  }

  std::vector<Anchor> anchors = chain.longest();
  const std::span all(anchors);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].support =
        std::min(count_in_step(all[i], all.first(i) | std::views::reverse), count_in_step(all[i], all.subspan(i + 1)));
  }
  return anchors;
}

}  // namespace myna
