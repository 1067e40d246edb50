#include "asr/parakeet/batch.h"

#include <algorithm>
#include <numeric>

namespace myna {
namespace {

constexpr int kMaxFrames = ParakeetConfig::kMaxFrames;

// More windows would hardly speed up a CPU's search, and would hold the first text back while they are encoded.
constexpr int kWindowsOnACpu = 8;
constexpr int kWindowsOnAGpu = 16;

// One full window keeps a few threads busy, so for them a pass only gathers short ones. That keeps a step short and
// memory small.
int pass_frames(const ThreadPool& threads) {
  constexpr int kLeast = 512;
  constexpr int kOfAThread = 96;
  return std::max(kLeast, kOfAThread * threads.size());
}

// Within this many rows, a GPU gives each text the same logits whatever the others are.
constexpr int kMaxTexts = 128;

bool is_free(const std::weak_ptr<ParakeetJob>& slot) {
  const auto job = slot.lock();
  return !job || job->done();
}

}  // namespace

ParakeetBatch::ParakeetBatch(Ops& ops, const Parakeet& model, int most_windows)
    : ops_(ops),
      model_(model),
      threads_(ops.device().host_threads),
      slots_(std::min(most_windows, ops.device().prefers_large_passes ? kWindowsOnAGpu : kWindowsOnACpu)),
      frames_(ops.zeros(static_cast<int>(slots_.size()) * kMaxFrames, model.config().prediction_width)),
      states_(ops.zeros(1 + kMaxTexts, model.transducer().empty_text().columns)) {
  ops.copy(model.transducer().empty_text(), states_.slice_rows(TransducerStep::kEmptyText, 1));
}

// It waits until half of the slots are free and then fills them all, so that windows are searched together.
int ParakeetBatch::wanted_windows() const {
  const auto free = static_cast<int>(std::ranges::count_if(slots_, is_free));
  if (!is_filling_ && 2 * free < std::ssize(slots_)) return 0;
  // Beyond one pass, asking for more would only make a CPU wait for the VAD.
  return ops_.device().prefers_large_passes
             ? free
             : std::min(free, std::max(kWindowsOnACpu / 2, pass_frames(threads_) / kMaxFrames));
}

std::vector<std::shared_ptr<ParakeetJob>> ParakeetBatch::running() const {
  std::vector<std::shared_ptr<ParakeetJob>> jobs;
  for (const auto& slot : slots_) {
    if (!is_free(slot)) jobs.push_back(slot.lock());
  }
  return jobs;
}

bool ParakeetBatch::admit(std::span<const std::shared_ptr<WindowJob>> waiting) {
  int texts = 0;
  for (const auto& job : running()) texts += job->width();
  int frames = 0;
  bool took_any = false;
  std::vector<std::shared_ptr<ParakeetJob>> jobs;
  for (const auto& next : waiting.first(std::min<std::size_t>(waiting.size(), wanted_windows()))) {
    auto job = std::static_pointer_cast<ParakeetJob>(next);
    if (!job->skip_if_silent()) {
      texts += job->width();
      frames += Parakeet::frames_of(job->samples());
      if (texts > kMaxTexts || (!ops_.device().prefers_large_passes && frames > pass_frames(threads_))) break;
      jobs.push_back(std::move(job));
    }
    took_any = true;
  }
  if (!jobs.empty()) encode(jobs);
  is_filling_ |= took_any && !ops_.device().prefers_large_passes;
  return took_any;
}

void ParakeetBatch::encode(std::span<const std::shared_ptr<ParakeetJob>> jobs) {
  const ScratchScope scratch(ops_);
  std::vector<std::span<const float>> clips;
  for (const auto& job : jobs) clips.push_back(job->samples());
  const Tensor encoded = model_.transducer().project_frames(ops_, model_.encode(ops_, clips));
  for (int first = 0; const auto& job : jobs) {
    const auto slot = std::ranges::find_if(slots_, is_free);
    const RowRange place{static_cast<int>(slot - slots_.begin()) * kMaxFrames, Parakeet::frames_of(job->samples())};
    ops_.copy(encoded.slice_rows(first, place.rows), frames_.slice_rows(place.first_row, place.rows));
    job->start(place);
    *slot = job;
    first += place.rows;
  }
}

bool ParakeetBatch::step() {
  is_filling_ = false;
  const std::vector<std::shared_ptr<ParakeetJob>> jobs = running();
  if (jobs.empty()) return false;
  TransducerStep step;
  for (const auto& job : jobs) job->ask(step);

  const ScratchScope scratch(ops_);
  update_states(step.texts);
  const Transducer& transducer = model_.transducer();
  const Tensor logits =
      transducer.logits(ops_, ops_.gather_rows(frames_, ops_.upload_table(step.logit_frames)),
                        ops_.gather_rows(transducer.predictions(states_), ops_.upload_table(step.logit_texts)));
  ops_.download_table(ops_.summarize(logits, ops_.upload_table(step.queries), ops_.upload_table(step.masks)), answers_);
  threads_.for_each(static_cast<int>(jobs.size()), [&](int job, int /*thread*/) { jobs[job]->advance(answers_); });
  for (const auto& job : jobs) job->follow_up();
  return true;
}

// Only the texts that have grown go through the prediction network. They are gathered first, so that they lie together.
void ParakeetBatch::update_states(std::span<const TransducerStep::Text> texts) {
  if (texts.empty()) return;
  std::vector<int> order(texts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partition(order, [&](int index) { return texts[index].second != TransducerStep::kNoToken; });
  std::vector<int> sources;
  std::vector<int> tokens;
  std::vector<int> places(texts.size());
  for (const int index : order) {
    const auto [row, token] = texts[index];
    places[index] = static_cast<int>(sources.size());
    sources.push_back(row);
    if (token != TransducerStep::kNoToken) tokens.push_back(token);
  }
  const Tensor gathered = ops_.gather_rows(states_, ops_.upload_table(sources));
  if (!tokens.empty())
    model_.transducer().append(ops_, gathered.slice_rows(0, static_cast<int>(tokens.size())),
                               ops_.upload_table(tokens));
  ops_.copy(ops_.gather_rows(gathered, ops_.upload_table(places)),
            states_.slice_rows(TransducerStep::kEmptyText + 1, gathered.rows));
}

}  // namespace myna
