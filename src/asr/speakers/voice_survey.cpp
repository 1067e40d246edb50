#include "asr/speakers/voice_survey.h"

#include <algorithm>
#include <utility>

#include "asr/windows/window.h"

namespace myna::speakers {
namespace {

constexpr int kWindowStep = Segmenter::kFrames / 3;  // Each frame is in up to three windows. A fourth gained nothing.
constexpr int kWindowsTogether = 17;

constexpr std::int64_t window_begin(int frame) { return std::int64_t{frame} * SincNet::kHop; }
constexpr std::int64_t window_end(int frame) { return window_begin(frame) + Segmenter::kWindowSamples; }

}  // namespace

void VoiceSurvey::push(std::span<const float> samples) {
  samples_.insert(samples_.end(), samples.begin(), samples.end());
}

bool VoiceSurvey::wants_audio() const {
  return pushed() < window_end(next_window_ + (kWindowsTogether - 1) * kWindowStep);
}

void VoiceSurvey::settle(double until) {
  const int wanted = to_frames(std::clamp(until, 0.0, to_seconds(pushed())));
  settled_ = std::max(settled_, std::min(wanted, frames_of_window(last_window_start()).end));
}

FrameRange VoiceSurvey::frames_of_window(int start) const {
  const auto heard = static_cast<int>(std::max<std::int64_t>(0, pushed() - first_sample(0)) / SincNet::kHop);
  return {start, std::min(start + Segmenter::kFrames, heard)};
}

// Of the window that ends with the samples so far. Zeros make up what it lacks.
int VoiceSurvey::last_window_start() const {
  return static_cast<int>(
      divide_up<std::int64_t>(std::max<std::int64_t>(0, pushed() - Segmenter::kWindowSamples), SincNet::kHop));
}

// The frames at which they start. Windows wait for each other, unless the recording is to be settled.
std::vector<int> VoiceSurvey::next_windows() const {
  const bool is_settling = cutter_.position() < settled_;
  if (wants_audio() && !is_settling) return {};
  std::vector<int> starts;
  for (int start = next_window_; window_end(start) <= pushed() && std::ssize(starts) < kWindowsTogether;
       start += kWindowStep)
    starts.push_back(start);
  const bool lacks_the_end = is_settling && wants_audio();
  if (!lacks_the_end) return starts;
  const bool is_nearly_last = starts.size() > 1 && starts.back() > last_window_start() - kWindowStep / 2;
  if (is_nearly_last) starts.pop_back();
  if (starts.empty() || starts.back() < last_window_start()) starts.push_back(last_window_start());
  return starts;
}

bool VoiceSurvey::step() {
  if (!to_embed_.empty()) {
    embed(std::move(to_embed_.front()));
    to_embed_.pop_front();
    return true;
  }
  forget_samples();
  if (cutter_.position() < settled_ && settled_ <= covered_) {
    cut_snippets(settled_);
    return true;
  }
  const bool reaches_the_end = wants_audio();
  const std::vector<int> starts = next_windows();
  if (starts.empty()) return false;
  survey_windows(starts);
  next_window_ = starts.back() + kWindowStep;
  covered_ = reaches_the_end ? frames_of_window(starts.back()).end : next_window_;
  if (settled_ <= cutter_.position() || settled_ > covered_) cut_snippets(covered_);
  return true;
}

// Every other window covers all the frames. Those between them add little to silence or to one speaker's turn.
void VoiceSurvey::survey_windows(std::span<const int> starts) {
  std::vector<int> first, between;
  for (std::size_t i = 0; i < starts.size(); ++i)
    (i % 2 == 0 || i + 1 == starts.size() ? first : between).push_back(starts[i]);
  segment(first);
  std::erase_if(between, [this](int start) { return activity_.is_plain(frames_of_window(start)); });
  if (!between.empty()) segment(between);
}

void VoiceSurvey::segment(std::span<const int> starts) {
  const std::size_t count = samples_.size();
  samples_.resize(std::max<std::size_t>(count, window_end(starts.back()) - first_kept_));
  std::vector<std::span<const float>> windows;
  for (const int start : starts)
    windows.emplace_back(&samples_[window_begin(start) - first_kept_], Segmenter::kWindowSamples);
  const std::vector<float> sets = diarizer_->segment(windows);
  samples_.resize(count);

  constexpr int kWindowValues = Segmenter::kFrames * Segmenter::kSets;
  for (std::size_t i = 0; i < starts.size(); ++i)
    activity_.add({frames_of_window(starts[i]), std::span(sets).subspan(i * kWindowValues, kWindowValues)});
}

void VoiceSurvey::cut_snippets(int end) {
  cutter_.advance(activity_, end);
  if (end == settled_) cutter_.close();
  std::ranges::move(cutter_.take(), std::back_inserter(to_embed_));
}

void VoiceSurvey::embed(Snippet snippet) {
  std::vector<float> speech;
  for (const auto [begin, end] : snippet.ranges) {
    speech.insert(speech.end(), samples_.begin() + (first_sample(begin) - first_kept_),
                  samples_.begin() + (first_sample(end) - first_kept_));
  }
  snippet.embedding = diarizer_->embed(std::move(speech));
  clusters_.add(snippet, activity_);
  snippets_.push_back(std::move(snippet));
}

void VoiceSurvey::forget_samples() {
  const std::int64_t needed = window_begin(std::min({next_window_, last_window_start(), cutter_.first_open_frame()}));
  samples_.erase(samples_.begin(), samples_.begin() + (needed - first_kept_));
  first_kept_ = needed;
}

std::vector<FrameTurn> VoiceSurvey::take_turns(std::span<const VoicePrint> voices) {
  std::vector<FrameTurn> turns = label_frames(activity_, snippets_, voices, {labelled_, settled_});
  labelled_ = settled_;
  activity_.forget_before(labelled_);
  std::erase_if(snippets_,
                [&](const Snippet& snippet) { return snippet.ranges.back().end < labelled_ - Segmenter::kFrames; });
  return turns;
}

}  // namespace myna::speakers
