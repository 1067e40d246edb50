#include "asr/speakers/labelling.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <optional>

namespace myna::speakers {
namespace {

constexpr int kLocals = Segmenter::kSpeakers;

// A snippet's likeness to a voice counts as so many times all the windows' votes, for each of its seconds and at most.
// So one that is clearly a certain voice's outvotes windows that have taken two voices for one.
constexpr float kSnippetVotes = 1.5F, kMostSnippetVotes = 3;

using Scores = std::vector<float>;            // One for each voice.
using Assignment = std::array<int, kLocals>;  // Each local speaker's voice.

// Enough voices that each local speaker can have one of its own, best first.
std::vector<int> best_voices(const Scores& scores) {
  std::vector<int> voices(scores.size());
  std::iota(voices.begin(), voices.end(), 0);
  std::ranges::sort(voices, std::greater(), [&](int voice) { return scores[voice]; });
  voices.resize(std::min<std::size_t>(kLocals, voices.size()));
  return voices;
}

// How like each voice the snippet is that a frame lies in.
class Likeness {
 public:
  struct Stretch : FrameRange {
    bool is_overlapped;
    float seconds;  // Of its whole snippet.
    Scores scores;
  };

  Likeness(std::span<const Snippet> snippets, std::span<const VoicePrint> voices) {
    for (const Snippet& snippet : snippets) {
      const VoicePrint print(snippet.embedding, snippet.seconds());
      Scores scores;
      for (const VoicePrint& voice : voices) scores.push_back(similarity(voice, print));
      for (const FrameRange range : snippet.ranges)
        stretches_.push_back({range, snippet.is_overlapped, snippet.seconds(), scores});
    }
    std::ranges::sort(stretches_, {}, &Stretch::begin);
  }

  const Stretch* at(int frame) const {
    const auto found = std::ranges::upper_bound(stretches_, frame, {}, &Stretch::end);
    return found != stretches_.end() && found->begin <= frame ? &*found : nullptr;
  }

 private:
  std::vector<Stretch> stretches_;
};

// What one window tells of its local speakers.
struct LocalSpeakers {
  LocalSpeakers(const WindowActivity& window, const Likeness& likeness, int voices) {
    constexpr float kOverlapWeight = 0.3F;  // The embedding of two voices at once tells less of either.
    scores.fill(Scores(voices));
    for (int frame = window.frames().begin; frame < window.frames().end; ++frame) {
      const Likeness::Stretch* stretch = likeness.at(frame);
      for (int local = 0; local < kLocals; ++local) {
        if (window.of(local, frame) < 0.5F) continue;
        if (window.of((local + 1) % kLocals, frame) >= 0.5F) together[local] += 1;
        if (stretch == nullptr) continue;
        const float weight = stretch->is_overlapped ? kOverlapWeight : 1;
        for (int voice = 0; voice < voices; ++voice) scores[local][voice] += weight * stretch->scores[voice];
      }
    }
  }

  // Two of them may be the same voice, since the segmenter sometimes splits one. But each frame in which they then talk
  // at once costs as much as a perfect likeness.
  float worth(const Assignment& choice) const {
    float total = 0;
    for (int local = 0; local < kLocals; ++local) {
      total += scores[local][choice[local]];
      if (choice[local] == choice[(local + 1) % kLocals]) total -= together[local];
    }
    return total;
  }

  Assignment best_assignment() const {
    Assignment best{};
    for (const int first : best_voices(scores[0])) {
      for (const int second : best_voices(scores[1])) {
        for (const int third : best_voices(scores[2])) {
          if (worth({first, second, third}) > worth(best)) best = {first, second, third};
        }
      }
    }
    return best;
  }

  std::array<Scores, kLocals> scores;     // Summed over the frames in which each talks.
  std::array<float, kLocals> together{};  // The frames in which each talks at once with the next.
};

// Joins frames into turns, across short pauses.
class TurnJoiner {
 public:
  explicit TurnJoiner(int voices) : last_of_(voices) {}

  void add(int frame, int voice) {
    constexpr int kLongestPause = to_frames(0.4);
    std::optional<std::size_t>& last = last_of_[voice];
    if (!last || frame - turns_[*last].end > kLongestPause) {
      last = turns_.size();
      turns_.push_back({{frame, frame}, voice});
    }
    turns_[*last].end = frame + 1;
  }

  std::vector<FrameTurn> take() {
    constexpr int kShortest = to_frames(0.1);
    std::erase_if(turns_, [](const FrameTurn& turn) { return turn.size() < kShortest; });
    return std::move(turns_);
  }

 private:
  std::vector<FrameTurn> turns_;
  std::vector<std::optional<std::size_t>> last_of_;
};

}  // namespace

std::vector<FrameTurn> label_frames(const Activity& activity, std::span<const Snippet> snippets,
                                    std::span<const VoicePrint> voices, FrameRange frames) {
  const int count = std::max(1, static_cast<int>(voices.size()));
  const Likeness likeness(voices.empty() ? std::span<const Snippet>() : snippets, voices);
  std::vector<Assignment> assignments;
  for (const WindowActivity& window : activity.windows())
    assignments.push_back(LocalSpeakers(window, likeness, count).best_assignment());

  TurnJoiner joiner(count);
  Scores votes(count);
  for (int frame = frames.begin; frame < frames.end; ++frame) {
    const int speakers = activity.speakers_at(frame);
    if (speakers == 0) continue;
    std::ranges::fill(votes, 0.0F);
    float total = 0;
    for (const WindowActivity& window : activity.covering(frame)) {
      const Assignment& assignment = assignments[&window - activity.windows().data()];
      for (int local = 0; local < kLocals; ++local)
        votes[assignment[local]] += window.weight(frame) * window.of(local, frame);
      total += window.weight(frame);
    }
    if (const Likeness::Stretch* stretch = likeness.at(frame); stretch != nullptr && !stretch->is_overlapped) {
      const float weight = total * std::min(kSnippetVotes * stretch->seconds, kMostSnippetVotes);
      for (int voice = 0; voice < count; ++voice) votes[voice] += weight * stretch->scores[voice];
    }
    for (int i = 0; i < std::min(speakers, count); ++i) {
      const auto winner = std::ranges::max_element(votes);
      joiner.add(frame, static_cast<int>(winner - votes.begin()));
      *winner = std::numeric_limits<float>::lowest();
    }
  }
  return joiner.take();
}

}  // namespace myna::speakers
