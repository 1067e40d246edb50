#include "asr/whisper/batch.h"

#include <algorithm>
#include <map>

namespace myna {
namespace {

constexpr int kUsualSearchWidth = 5;

// One window's rows are too few to fill a GPU. More than this many gain little, and make a step long.
constexpr int kWindowsOfAPass = 4;

// A CPU encodes a window for every so many threads at once, which leaves each thread enough rows.
constexpr int kThreadsOfAWindow = 8;

// Bounds a step's temporaries when many windows start with a long prompt.
constexpr int kRowsPerStep = 256;

// A step reads the decoder's weights once and every window's keys and values. Beyond this much of the latter, a
// larger batch saves a CPU little time and only costs memory.
std::size_t windows_for_a_cpu(const Ops& ops, const Whisper& model) {
  constexpr std::size_t kAudioCacheBytes = std::size_t{160} << 20;
  constexpr std::size_t kLeast = 4, kMost = 16;
  return std::clamp(kAudioCacheBytes / ops.cache_bytes(model.audio_cache_shape(1)), kLeast, kMost);
}

// A GPU's caches take their memory at once, so most of it is left to other models.
std::size_t windows_for_a_gpu(const Ops& ops, const Whisper& model) {
  constexpr std::size_t kEncoderCopies = 32;  // Its temporaries, in multiples of its output, with the arenas' slack.
  const std::size_t encoder_bytes = kEncoderCopies * sizeof(float) * model.config.audio_context * model.config.width;
  const std::size_t cache_bytes =
      ops.cache_bytes(model.audio_cache_shape(1)) + ops.cache_bytes(model.text_cache_shape(kUsualSearchWidth));
  const std::size_t room = ops.free_memory() / 3;
  const std::size_t of_a_pass = std::min<std::size_t>(kWindowsOfAPass, room / (encoder_bytes + cache_bytes));
  return of_a_pass < kWindowsOfAPass
             ? std::max<std::size_t>(1, of_a_pass)
             : std::min(room - of_a_pass * encoder_bytes, ops.device().largest_allocation) / cache_bytes;
}

int windows_that_fit(const Ops& ops, const Whisper& model, std::size_t most) {
  return static_cast<int>(
      std::min(most, (ops.device().prefers_large_passes ? windows_for_a_gpu : windows_for_a_cpu)(ops, model)));
}

}  // namespace

// The audio cache has a spare window, in which stretches are encoded to detect their language.
WhisperBatch::WhisperBatch(Ops& ops, const Whisper& model, int most_windows)
    : ops_(ops),
      model_(model),
      threads_(ops.device().host_threads),
      most_ahead_(ops.device().prefers_large_passes
                      ? 0
                      : std::clamp(threads_.size() / kThreadsOfAWindow, 1, kWindowsOfAPass) - 1),
      max_windows_(windows_that_fit(ops, model, most_windows)),
      max_texts_(std::max(max_windows_ * kUsualSearchWidth, SearchOptions::kMaxWidth)),
      caches_{std::make_shared<KvCache>(ops, model.audio_cache_shape(max_windows_ + most_ahead_ + 1)),
              std::make_shared<KvCache>(ops, model.text_cache_shape(max_texts_))} {}

int WhisperBatch::free_places() const {
  return max_windows_ - static_cast<int>(std::ranges::count(jobs_, false, &std::weak_ptr<WhisperJob>::expired));
}

// A GPU waits until it has room for a whole pass, or until a quarter of a small batch's places are free.
int WhisperBatch::wanted_windows() const {
  const int free = free_places();
  if (!ops_.device().prefers_large_passes) return free > 0 ? 1 + most_ahead_ : 0;
  return free >= std::min(kWindowsOfAPass, max_windows_ / 4) ? std::min(free, kWindowsOfAPass) : 0;
}

std::vector<std::shared_ptr<WhisperJob>> WhisperBatch::jobs_that_fit(
    std::span<const std::shared_ptr<WindowJob>> waiting) const {
  int texts = 0;
  for (const auto& other : jobs_) {
    if (const auto alive = other.lock()) texts += alive->width();
  }
  const int most = ops_.device().prefers_large_passes ? wanted_windows() : std::min(free_places(), 1);
  std::vector<std::shared_ptr<WhisperJob>> jobs;
  for (const auto& next : waiting.first(std::min<std::size_t>(waiting.size(), most))) {
    auto job = std::static_pointer_cast<WhisperJob>(next);
    texts += job->width();
    if (texts > max_texts_) break;
    jobs.push_back(std::move(job));
  }
  return jobs;
}

// A CPU starts its windows one at a time whatever its threads, because the order in which they start and finish can
// sway a doubtful language. So the other windows of a pass go on waiting, with their audio encoded.
std::vector<std::shared_ptr<WhisperJob>> WhisperBatch::jobs_to_encode_ahead(
    std::span<const std::shared_ptr<WindowJob>> waiting) {
  std::erase_if(ahead_, [](const auto& job) { return job.expired() || !job.lock()->waiting(); });
  std::vector<std::shared_ptr<WhisperJob>> jobs;
  for (const auto& next : waiting) {
    auto job = std::static_pointer_cast<WhisperJob>(next);
    if (job->is_encoded() || std::ssize(ahead_) == most_ahead_) continue;
    ahead_.push_back(job);
    jobs.push_back(std::move(job));
  }
  return jobs;
}

void WhisperBatch::encode(std::span<const std::shared_ptr<WhisperJob>> jobs) {
  std::map<int, std::vector<Whisper::Clip>> by_frames;
  for (const auto& job : jobs) {
    if (const auto clip = job->prepare(caches_)) by_frames[job->first_frames()].push_back(*clip);
  }
  for (const auto& [frames, clips] : by_frames) model_.encode(ops_, clips, frames);
  for (const auto& job : jobs) job->mark_encoded();
}

bool WhisperBatch::admit(std::span<const std::shared_ptr<WindowJob>> waiting) {
  const std::vector<std::shared_ptr<WhisperJob>> jobs = jobs_that_fit(waiting);
  if (!jobs.empty() && !jobs.front()->is_encoded()) {
    std::vector<std::shared_ptr<WhisperJob>> pass = jobs_to_encode_ahead(waiting.subspan(jobs.size()));
    pass.insert(pass.begin(), jobs.begin(), jobs.end());
    encode(pass);
  }
  for (const auto& job : jobs) {
    if (job->done()) continue;
    job->start(ops_);
    jobs_.push_back(job);
  }
  return !jobs.empty();
}

bool WhisperBatch::step() {
  // Within this many rows, no window's text depends on the others. A longer prompt gets a step to itself.
  const int most_rows = std::min(kRowsPerStep, ops_.device().independent_rows);
  step_.clear();
  std::vector<std::shared_ptr<WhisperJob>> stepping, passed_over;
  for (const auto& weak : jobs_) {
    const auto job = weak.lock();
    if (!job || job->done()) continue;
    const bool fits = stepping.empty() || step_.batch().rows() + job->next_rows() <= most_rows;
    if (fits) job->ask(ops_, step_);
    (fits ? stepping : passed_over).push_back(job);
  }
  if (!stepping.empty()) step_.run(ops_, model_.decoder);
  const bool share_a_matcher = std::ranges::any_of(stepping, &WhisperJob::follows_grammar);
  (share_a_matcher ? ThreadPool(1) : threads_)
      .for_each(static_cast<int>(stepping.size()), [&](int job, int /*thread*/) { stepping[job]->advance(step_); });
  for (const auto& job : stepping) job->follow_up(ops_);

  jobs_.assign(passed_over.begin(), passed_over.end());  // They go first next time.
  std::ranges::copy_if(stepping, std::back_inserter(jobs_), [](const auto& job) { return !job->done(); });
  return !stepping.empty();
}

}  // namespace myna
