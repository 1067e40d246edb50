#include "asr/speakers/clustering.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace myna::speakers {
namespace {

// Two readers in good recordings have an affinity of up to 0.4, two on one telephone line up to 0.6, and one voice on
// two days more than 0.7.
constexpr float kSameVoice = 0.67F;
constexpr float kLeastSeconds = 0.5F;  // A shorter snippet is labelled, but has no say in who the speakers are.
constexpr float kAny = -std::numeric_limits<float>::infinity();
constexpr int kMostGroups = 384;

// A laugh or a whisper is unlike its speaker's voice, and a long recording has more chances of one. So a cluster must
// differ from the others by a margin. In 10 minutes of speech that is 0.5 for a cluster of 2 s, and 0.15 for one of 10
// s.
float margin_for(float seconds, float of_all_speakers) {
  return 0.17F * std::log1p(of_all_speakers / 5) / std::pow(seconds, 0.75F);
}

// Keeps the clusters that clearly differ from each larger one.
void drop_doubtful(VoiceGroups& clusters) {
  float seconds = 0;
  for (int cluster = 0; cluster < clusters.size(); ++cluster) seconds += clusters.print(cluster).seconds();
  std::vector<int> speakers;
  for (int cluster = 0; cluster < clusters.size(); ++cluster) {
    const float limit = kSameVoice - margin_for(clusters.print(cluster).seconds(), seconds);
    const auto differs = [&](int speaker) { return clusters.affinity(speaker, cluster) < limit; };
    if (std::ranges::all_of(speakers, differs)) speakers.push_back(cluster);
  }
  clusters.keep(speakers);
}

// One round of k-means, which mends what the first mergers got wrong. A group that is like nobody is left out.
std::vector<VoicePrint> reassigned(const VoiceGroups& groups, const std::vector<VoicePrint>& speakers) {
  constexpr float kLeastLikeness = 0.4F;
  std::vector<VoicePrint> sums(speakers.size());
  for (int group = 0; group < groups.size(); ++group) {
    const auto likeness = [&](const VoicePrint& speaker) { return similarity(speaker, groups.print(group)); };
    const auto nearest = std::ranges::max_element(speakers, {}, likeness);
    if (likeness(*nearest) > kLeastLikeness) sums[nearest - speakers.begin()].add(groups.print(group));
  }
  const bool has_lost_one = std::ranges::count(sums, 0.0F, &VoicePrint::seconds) > 0;
  return has_lost_one ? speakers : sums;
}

// The groups that are like one known voice, and clearly less like each of the others.
VoicePrint speech_of(const VoicePrint& voice, std::span<const VoicePrint> known, const VoiceGroups& groups) {
  constexpr float kLead = 0.1F;
  VoicePrint sum;
  for (int group = 0; group < groups.size(); ++group) {
    const float likeness = similarity(voice, groups.print(group));
    const auto trails = [&](const VoicePrint& other) {
      return &other == &voice || similarity(other, groups.print(group)) < likeness - kLead;
    };
    if (likeness >= kSameVoiceElsewhere && std::ranges::all_of(known, trails)) sum.add(groups.print(group));
  }
  return sum;
}

// Adds a speaker for each known voice that matches none, though enough of the speech is clearly its own.
void add_hidden_speakers(std::vector<VoicePrint>& speakers, std::span<const VoicePrint> known,
                         const VoiceGroups& groups, int most) {
  constexpr float kEnoughSeconds = 1.5F;
  const std::vector<std::optional<int>> matches = match_voices(known, speakers, kSameVoiceElsewhere);
  for (std::size_t i = 0; i < known.size() && std::ssize(speakers) < most; ++i) {
    const auto resembles = [&](const VoicePrint& speaker) {
      return similarity(speaker, known[i]) >= kSameVoiceElsewhere;
    };
    if (matches[i] || std::ranges::none_of(speakers, resembles)) continue;
    VoicePrint speech = speech_of(known[i], known, groups);
    if (speech.seconds() >= kEnoughSeconds) speakers.push_back(std::move(speech));
  }
}

}  // namespace

void VoiceClusters::add(const Snippet& snippet, const Activity& activity) {
  if (snippet.is_overlapped || snippet.seconds() < kLeastSeconds) return;
  const FrameRange longest = std::ranges::max(snippet.ranges, {}, &FrameRange::size);
  const Recent added{longest.begin + longest.size() / 2, snippet.seconds(),
                     groups_.add({snippet.embedding, snippet.seconds()})};
  std::erase_if(recent_, [&](const Recent& recent) { return recent.frame < added.frame - Segmenter::kFrames; });
  for (const Recent& recent : recent_) {
    const std::optional<float> change = activity.change_between(recent.frame, added.frame);
    const float seconds = std::min(recent.seconds, added.seconds);
    if (change) groups_.add_verdict(recent.group, added.group, {(1 - *change) * seconds, *change * seconds});
  }
  recent_.push_back(added);

  if (groups_.size() < kMostGroups) return;
  const std::vector<int> renumbered = groups_.agglomerate(&VoiceGroups::affinity, kAny, kMostGroups / 2);
  for (Recent& recent : recent_) recent.group = renumbered[recent.group];
}

std::vector<VoicePrint> VoiceClusters::speakers(SpeakerCount count, std::span<const VoicePrint> known) const {
  VoiceGroups clusters = groups_;
  clusters.agglomerate(&VoiceGroups::affinity, kSameVoice, 1);
  drop_doubtful(clusters);
  const bool are_too_few = clusters.size() < count.least;
  if (are_too_few) clusters = groups_;
  clusters.agglomerate(&VoiceGroups::cheapness, kAny, are_too_few ? count.least : count.most);

  std::vector<VoicePrint> speakers(clusters.size());
  for (int cluster = 0; cluster < clusters.size(); ++cluster) speakers[cluster] = clusters.print(cluster);
  add_hidden_speakers(speakers, known, groups_, count.most);
  speakers = reassigned(groups_, speakers);
  std::ranges::sort(speakers, std::greater(), &VoicePrint::seconds);
  return speakers;
}

}  // namespace myna::speakers
