#include "asr/speakers/voice_groups.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace myna::speakers {

int VoiceGroups::add(VoicePrint snippet) {
  prints_.push_back(std::move(snippet));
  for (std::vector<Verdict>& row : verdicts_) row.emplace_back();
  verdicts_.emplace_back(prints_.size());
  return size() - 1;
}

void VoiceGroups::add_verdict(int first, int second, Verdict verdict) {
  verdicts_[first][second].same += verdict.same;
  verdicts_[first][second].different += verdict.different;
  verdicts_[second][first] = verdicts_[first][second];
}

float VoiceGroups::affinity(int first, int second) const {
  constexpr float kMostShift = 0.15F;
  constexpr float kPriorSeconds = 2;
  const auto [same, different] = verdicts_[first][second];
  return similarity(prints_[first], prints_[second]) +
         kMostShift * (same - different) / (same + different + kPriorSeconds);
}

float VoiceGroups::cheapness(int first, int second) const {
  return (std::min(affinity(first, second), 1.0F) - 1) / (1 / prints_[first].seconds() + 1 / prints_[second].seconds());
}

void VoiceGroups::merge(int kept, int merged) {
  prints_[kept].add(prints_[merged]);
  for (int other = 0; other < size(); ++other) add_verdict(kept, other, verdicts_[merged][other]);
}

std::vector<int> VoiceGroups::agglomerate(Measure measure, float least, int fewest) {
  std::vector<int> alive(size());
  std::iota(alive.begin(), alive.end(), 0);
  std::vector<int> owners = alive;
  std::vector<std::vector<float>> table(size());  // A group's measures against the groups before it.
  for (const int group : alive) {
    for (int earlier = 0; earlier < group; ++earlier) table[group].push_back((this->*measure)(group, earlier));
  }

  while (std::ssize(alive) > fewest) {
    int kept = alive[0], merged = alive[1];
    float best = table[merged][kept];
    for (auto group = alive.begin(); group != alive.end(); ++group) {
      for (auto earlier = alive.begin(); earlier != group; ++earlier) {
        if (table[*group][*earlier] > best)
          std::tie(best, kept, merged) = std::tuple(table[*group][*earlier], *earlier, *group);
      }
    }
    if (best < least) break;
    merge(kept, merged);
    std::erase(alive, merged);
    std::ranges::replace(owners, merged, kept);
    for (const int other : alive) {
      if (other != kept) table[std::max(kept, other)][std::min(kept, other)] = (this->*measure)(kept, other);
    }
  }

  std::ranges::sort(alive, std::greater(), [this](int group) { return prints_[group].seconds(); });
  keep(alive);
  for (int& owner : owners) owner = static_cast<int>(std::ranges::find(alive, owner) - alive.begin());
  return owners;
}

void VoiceGroups::keep(std::span<const int> groups) {
  VoiceGroups kept;
  for (const int group : groups) {
    kept.prints_.push_back(std::move(prints_[group]));
    std::vector<Verdict>& row = kept.verdicts_.emplace_back();
    for (const int other : groups) row.push_back(verdicts_[group][other]);
  }
  *this = std::move(kept);
}

}  // namespace myna::speakers
