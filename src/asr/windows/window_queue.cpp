#include "asr/windows/window_queue.h"

#include <algorithm>

namespace myna {

using Job = std::shared_ptr<WindowJob>;

Job WindowQueue::add(Window window, WindowKind kind) {
  return std::get<Job>(items_.emplace_back(recording_->make_job(std::move(window), kind)));
}

void WindowQueue::collect() {
  for (auto item = items_.begin(); item != items_.end();) {
    const Job* job = std::get_if<Job>(&*item);
    if (job == nullptr || !(*job)->done()) {
      ++item;
      continue;
    }
    for (auto& result : (*job)->take_outcome()) items_.insert(item, std::move(result));
    item = items_.erase(item);
  }
  for (; !items_.empty() && std::holds_alternative<Segment>(items_.front()); items_.pop_front()) {
    release(std::get<Segment>(std::move(items_.front())));
  }
}

// Times never go back, also where two windows overlap.
void WindowQueue::release(Segment segment) {
  const double shift = recording_->options().start_time;
  const auto settle = [shift](auto& timed, double earliest, double latest) {
    timed.start = std::clamp(timed.start + shift, earliest, latest);
    timed.end = std::clamp(timed.end + shift, timed.start, latest);
    return timed.end;
  };
  last_end_ = settle(segment, last_end_, std::max(last_end_, segment.end + shift));
  double earliest = segment.start;
  for (Word& word : segment.words) earliest = settle(word, earliest, segment.end);
  for (TimedToken& token : segment.tokens) settle(token, segment.start, segment.end);
  if (!recording_->options().word_times) segment.words.clear();
  segment.window_start += shift;
  if (!segment.language.empty() && (language_changes_.empty() || language_changes_.back().language != segment.language))
    language_changes_.push_back({segment.start, segment.language});
  segments_.push_back(std::move(segment));
}

void WindowQueue::append_waiting(std::vector<Job>& jobs, int most) const {
  for (auto item = items_.begin(); item != items_.end() && std::ssize(jobs) < most; ++item) {
    if (const Job* job = std::get_if<Job>(&*item); job != nullptr && (*job)->waiting()) jobs.push_back(*job);
  }
}

std::optional<std::int64_t> WindowQueue::first_unfinished() const {
  return items_.empty() ? std::nullopt : std::optional(std::get<Job>(items_.front())->extent().begin);
}

double WindowQueue::samples_left() const {
  double left = 0;
  for (const auto& item : items_) {
    if (const Job* job = std::get_if<Job>(&item))
      left += (1 - (*job)->progress()) * static_cast<double>((*job)->extent().length());
  }
  return left;
}

}  // namespace myna
