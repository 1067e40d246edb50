#include "asr/windows/window_batch.h"

#include <algorithm>

namespace myna {
namespace {

// A step reads the decoder's weights once and every window's keys and values. Beyond this much of the latter, a
// larger batch saves little time and only costs memory.
constexpr std::size_t kAudioCacheBytes = std::size_t{160} << 20;
constexpr int kLeastWindows = 4;
constexpr int kMostWindows = 16;
constexpr int kUsualSearchWidth = 5;

// Bounds a step's temporaries when many windows start with a long prompt.
constexpr int kRowsPerStep = 256;

int windows_that_fit(const Ops& ops, const Whisper& model) {
  const auto fitting = static_cast<int>(kAudioCacheBytes / ops.cache_bytes(model.audio_cache_shape(1)));
  return std::clamp(fitting, kLeastWindows, kMostWindows);
}

}  // namespace

WindowBatch::WindowBatch(Ops& ops, const Whisper& model)
    : ops_(ops),
      model_(model),
      max_windows_(windows_that_fit(ops, model)),
      max_texts_(std::max(max_windows_ * kUsualSearchWidth, TranscribeOptions::kMaxSearchWidth)),
      caches_{std::make_shared<KvCache>(ops, model.audio_cache_shape(max_windows_)),
              std::make_shared<KvCache>(ops, model.text_cache_shape(max_texts_))} {}

int WindowBatch::free_places() const {
  return max_windows_ - static_cast<int>(std::ranges::count(jobs_, false, &std::weak_ptr<WindowJob>::expired));
}

bool WindowBatch::has_room(const WindowJob& job) const {
  int texts = job.width();
  for (const auto& other : jobs_) {
    if (const auto alive = other.lock()) texts += alive->width();
  }
  return free_places() > 0 && texts <= max_texts_;
}

void WindowBatch::admit(const std::shared_ptr<WindowJob>& job) {
  job->start(ops_, caches_);
  if (!job->done()) jobs_.push_back(job);
}

bool WindowBatch::step() {
  step_.clear();
  std::vector<std::shared_ptr<WindowJob>> stepping;
  for (const auto& weak : jobs_) {
    const auto job = weak.lock();
    if (!job || step_.batch().rows() >= kRowsPerStep) continue;
    job->ask(ops_, step_);
    stepping.push_back(job);
  }
  if (!stepping.empty()) step_.run(ops_, model_.decoder);
  for (const auto& job : stepping) job->advance(ops_, step_);
  std::erase_if(jobs_, [](const auto& weak) { return weak.expired() || weak.lock()->done(); });
  return !stepping.empty();
}

}  // namespace myna
