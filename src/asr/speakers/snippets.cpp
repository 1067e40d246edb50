#include "asr/speakers/snippets.h"

#include <algorithm>
#include <utility>

namespace myna::speakers {
namespace {

constexpr int kUsual = to_frames(2.5);
constexpr int kEnough = to_frames(1.2);  // To tell most voices apart.
constexpr int kLeast = to_frames(0.25);  // To be worth embedding.
constexpr int kLongestPause = to_frames(2);

// The share of the windows that must hear another speaker. It is low, since a cut too many does little harm.
constexpr float kChange = 0.3F;

// Removes the snippet's first frames, and returns them as a snippet.
Snippet take_front(Snippet& snippet, int frames) {
  Snippet front{.is_overlapped = snippet.is_overlapped};
  while (frames > 0) {
    FrameRange& range = snippet.ranges.front();
    const int count = std::min(frames, range.size());
    front.ranges.push_back({range.begin, range.begin + count});
    range.begin += count;
    frames -= count;
    if (range.size() == 0) snippet.ranges.erase(snippet.ranges.begin());
  }
  return front;
}

}  // namespace

int Snippet::frames() const {
  int count = 0;
  for (const FrameRange range : ranges) count += range.size();
  return count;
}

void SnippetCutter::advance(const Activity& activity, int end) {
  for (; position_ < end; ++position_) {
    const int speakers = activity.speakers_at(position_);
    if (speakers != 2) close(overlapped_);
    if (!alone_.ranges.empty() && position_ - alone_.ranges.back().end > kLongestPause) close(alone_);
    if (speakers == 1 && !continues(activity, alone_)) close(alone_);
    if (speakers > 0) extend(speakers == 1 ? alone_ : overlapped_);
  }
}

// The segmenter can take two like voices for one, and they would mostly change at a pause. So only a snippet that is
// too short to tell much goes on after a pause.
bool SnippetCutter::continues(const Activity& activity, const Snippet& snippet) const {
  if (snippet.ranges.empty()) return true;
  const int end = snippet.ranges.back().end;
  return (end == position_ || snippet.frames() < kEnough) &&
         activity.change_between(end - 1, position_).value_or(1) < kChange;
}

// A long stretch is cut only once its rest is long enough to be a snippet too.
void SnippetCutter::extend(Snippet& snippet) {
  if (snippet.ranges.empty() || snippet.ranges.back().end != position_)
    snippet.ranges.push_back({position_, position_});
  ++snippet.ranges.back().end;
  if (snippet.frames() == kUsual + kEnough) closed_.push_back(take_front(snippet, kUsual));
}

void SnippetCutter::close(Snippet& snippet) {
  if (snippet.frames() >= kLeast) closed_.push_back(snippet);
  snippet.ranges.clear();
}

void SnippetCutter::close() {
  close(alone_);
  close(overlapped_);
}

std::vector<Snippet> SnippetCutter::take() { return std::exchange(closed_, {}); }

int SnippetCutter::first_open_frame() const {
  const auto start = [&](const Snippet& snippet) {
    return snippet.ranges.empty() ? position_ : snippet.ranges[0].begin;
  };
  return std::min(start(alone_), start(overlapped_));
}

}  // namespace myna::speakers
