#include "asr/vad/background_vad.h"

#include <deque>
#include <exception>
#include <optional>

#include "asr/vad/voice_tracker.h"
#include "core/threads/workers.h"
#include "ops/cpu/cpu_ops.h"

namespace myna {

struct BackgroundVad::Stream {
  float threshold = 0;
  std::optional<VoiceTracker> tracker;  // Only the thread uses it.
  std::deque<Block> submitted, tracked;
  std::exception_ptr failure;
};

BackgroundVad::BackgroundVad(const SileroVad& vad)
    : vad_(vad),
      ops_(make_cpu_ops({.threads = vad.background_threads()})),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::shared_ptr<BackgroundVad::Stream> BackgroundVad::open(float threshold) {
  auto stream = std::make_shared<Stream>();
  stream->threshold = threshold;
  const std::scoped_lock lock(mutex_);
  std::erase_if(streams_, [](const auto& other) { return other.expired(); });
  streams_.push_front(stream);
  return stream;
}

void BackgroundVad::submit(Stream& stream, std::vector<float> samples) {
  const std::scoped_lock lock(mutex_);
  stream.submitted.push_back({std::move(samples)});
  has_work_.notify_one();
}

BackgroundVad::Block BackgroundVad::take(Stream& stream) {
  std::unique_lock lock(mutex_);
  has_result_.wait(lock, [&] { return !stream.tracked.empty() || stream.failure; });
  if (stream.tracked.empty()) std::rethrow_exception(stream.failure);
  Block block = std::move(stream.tracked.front());
  stream.tracked.pop_front();
  return block;
}

void BackgroundVad::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    std::shared_ptr<Stream> stream;
    if (!has_work_.wait(lock, stop, [&] { return (stream = next_in_turn()) != nullptr; })) return;
    Block block = std::move(stream->submitted.front());
    stream->submitted.pop_front();
    try {
      lock.unlock();
      block.probabilities = track(*stream, block.samples);
      lock.lock();
      stream->tracked.push_back(std::move(block));
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      stream->failure = std::current_exception();
    }
    has_result_.notify_all();
  }
}

// The first stream that has work. It goes to the back of the list.
std::shared_ptr<BackgroundVad::Stream> BackgroundVad::next_in_turn() {
  for (auto entry = streams_.begin(); entry != streams_.end(); ++entry) {
    std::shared_ptr<Stream> stream = entry->lock();
    if (!stream || stream->submitted.empty() || stream->failure) continue;
    streams_.splice(streams_.end(), streams_, entry);
    return stream;
  }
  return nullptr;
}

std::vector<float> BackgroundVad::track(Stream& stream, std::span<const float> samples) {
  std::optional<ReservedCore> core;
  if (vad_.shares_cores_with_models()) core.emplace();
  if (!stream.tracker) stream.tracker.emplace(*ops_, vad_, stream.threshold);
  return samples.empty() ? stream.tracker->finish() : stream.tracker->push(samples);
}

}  // namespace myna
