#include "asr/windows/window_job.h"

#include <algorithm>
#include <cmath>

#include "asr/decoding/text_checks.h"
#include "asr/timing/alignment.h"
#include "asr/timing/segment_maker.h"
#include "asr/whisper/languages.h"

namespace myna {
namespace {

constexpr int kMaxDepth = 5;  // Of jobs that come from other jobs.
constexpr int kLeastAdvance = to_samples(1);
constexpr float kForgettingTemperature = 0.5F;
constexpr int kFrameSamples = WhisperConfig::kFrameSamples;

// A short context is safe only with some silence after the speech, and nearly a whole window saves too little.
int fitted_frames(const Whisper& model, int samples) {
  constexpr int kLeast = 384;
  constexpr int kMargin = 128;
  constexpr int kMost = 1100;
  const int frames = std::max(kLeast, divide_up(samples, kFrameSamples) + kMargin);
  return frames > kMost ? model.config.audio_context : round_up(frames, 64);
}

bool is_inaudible(const Window& window) {
  return std::ranges::all_of(window.samples, [](float sample) { return std::abs(sample) < 1e-4F; });
}

}  // namespace

WindowJob::WindowJob(std::shared_ptr<Steering> steering, Window window, Role role, int depth)
    : steering_(std::move(steering)),
      window_(std::move(window)),
      role_(role),
      depth_(depth),
      consumed_(window_.length()) {}

std::optional<Whisper::Clip> WindowJob::prepare(const WhisperCaches& caches) {
  if (is_inaudible(window_)) {
    finish({});
    return std::nullopt;
  }
  caches_ = caches;
  audio_ = KvSequence(caches_.audio);
  return Whisper::Clip{window_.samples, &audio_};
}

int WindowJob::first_frames() const {
  const int fixed = steering_->options().audio_context;
  return fixed > 0 ? fixed : fitted_frames(steering_->model(), window_.length());
}

void WindowJob::start(Ops& ops) {
  language_ = steering_->language(ops, audio_, to_seconds(window_.speech_within({0, window_.length()})), caches_.texts);
  search(steering_->options().search.temperature);
}

void WindowJob::search(float temperature) {
  const bool has_remedy = is_shortened() || can_split() ||
                          (!has_vad() && temperature < 1 && steering_->options().search.temperature_step > 0);
  const bool with_context =
      with_context_ && (has_vad() || temperature <= kForgettingTemperature || steering_->has_hints());
  search_.emplace(*steering_,
                  SearchPlan{.opening = steering_->opening(language_, with_context, steering_->rules().has_times()),
                             .window_samples = window_.length(),
                             .temperature = temperature,
                             .seed = steering_->options().search.seed + origin() + failed_.size(),
                             .loops_from = has_remedy ? 0 : too_many_tokens(window_)},
                  caches_.texts);
}

void WindowJob::ask(Ops& ops, DecodingStep& step) {
  search_.value().ask(ops, step);
  step.batch().add_audio(audio_);
}

void WindowJob::advance(Ops& ops, const DecodingStep& step) {
  search_.value().advance(step);
  if (!search_->done()) return;
  const Decoded decoded = search_->best();
  Attempt attempt{decoded, Review(*steering_, window_, decoded)};
  if (role_ != Role::guess && ((!hinted_ && try_again(ops, attempt)) || check_hints(attempt))) return;
  accept(ops, attempt);
}

// The remedies, from the one that costs the text least.
bool WindowJob::try_again(Ops& ops, Attempt& attempt) {
  const auto& [decoded, review] = attempt;
  if (is_shortened() && review.suspect) {
    audio_.truncate(0);
    steering_->model().listen(ops, window_.samples, steering_->model().config.audio_context, audio_);
    start(ops);
    return true;
  }
  if (with_context_ && steering_->has_hints() && has_vad() && (review.lacks_text() || review.looping)) {
    with_context_ = false;
    search(decoded.temperature);
    return true;
  }
  // Whisper cannot count repetitions, real or imagined, but a short stretch of speech has few.
  if (can_split() && (review.repeats() || review.loses_speech)) {
    Outcome parts;
    for (Window& part : window_.split()) parts.emplace_back(job_for(std::move(part), Role::part));
    finish(std::move(parts));
    return true;
  }
  const bool really_repeated = has_vad() && decoded.ended && !review.crowded && !review.improbable;
  return review.fails_limits() && !review.silent && !really_repeated && !steering_->options().grammar &&
         try_hotter(attempt);
}

// When no higher temperature is left, `attempt` becomes the best of them all.
bool WindowJob::try_hotter(Attempt& attempt) {
  const float step = steering_->options().search.temperature_step;
  const float hotter = attempt.decoded.temperature + step;
  failed_.push_back(std::move(attempt));
  if (step > 0 && hotter < 1.001F) {
    search(hotter);
    return true;
  }
  attempt = *std::ranges::max_element(failed_, {}, [](const Attempt& failed) {
    return std::pair(!failed.review.looping, failed.decoded.average_log_probability());
  });
  return false;
}

// A text decoded with hints stands only if it bears comparison with one decoded without.
bool WindowJob::check_hints(Attempt& attempt) {
  if (hinted_) {
    const std::string plain = attempt.review.silent ? "" : attempt.review.text;
    if (!hint_has_misled(steering_->hint_text(), hinted_->review.text, plain)) attempt = *hinted_;
    return false;
  }
  if (!with_context_ || !steering_->has_hints() || steering_->options().grammar) return false;
  hinted_ = std::move(attempt);
  with_context_ = false;
  failed_.clear();
  search(steering_->options().search.temperature);
  return true;
}

void WindowJob::accept(Ops& ops, const Attempt& attempt) {
  const Decoded& decoded = attempt.decoded;
  const Review& review = attempt.review;
  const bool doubtful = role_ == Role::missed && (review.fails_limits() || review.crowded);
  const bool ungrammatical = steering_->options().grammar && !decoded.ended;
  if (ungrammatical) steering_->warn("some speech is left out, because no sentence of the grammar came of it");
  if (review.silent || doubtful || ungrammatical || review.runs.empty()) return finish({});

  const Run& last = review.runs.back();
  if (!review.missed.empty() && review.missed.back().begin > last.time.begin) consumed_ = review.missed.back().begin;
  if (!has_vad()) {
    // A text that ends with a lone time token has covered the window.
    if (last.last < std::ssize(decoded.tokens) || !decoded.ended)
      consumed_ = std::min(consumed_, std::max(last.time.end, kLeastAdvance));
    steering_->remember(std::span(decoded.tokens).first(last.last));
    if (decoded.temperature > kForgettingTemperature) steering_->forget();
  }

  Outcome outcome;
  auto missed = review.missed.begin();
  const auto add_missed_before = [&](int position) {
    for (; missed != review.missed.end() && missed->begin < position; ++missed) {
      if (role_ != Role::guess && depth_ < kMaxDepth)
        outcome.emplace_back(job_for(window_.slice(*missed), decoded.ended ? Role::missed : Role::part));
    }
  };
  auto segments = make_segments(ops, attempt);
  for (std::size_t i = 0; i < segments.size(); ++i) {
    add_missed_before(review.runs[i].time.begin - to_samples(0.2));
    outcome.insert(outcome.end(), std::make_move_iterator(segments[i].begin()),
                   std::make_move_iterator(segments[i].end()));
  }
  add_missed_before(window_.length());
  finish(std::move(outcome));
}

std::vector<std::vector<Segment>> WindowJob::make_segments(Ops& ops, const Attempt& attempt) {
  const Decoded& decoded = attempt.decoded;
  const std::span<const Run> runs = attempt.review.runs;
  const Vocabulary& vocabulary = steering_->model().vocabulary;
  const SegmentMaker maker{vocabulary,
                           window_,
                           decoded,
                           {.language = std::string(language_code(language_)),
                            .window_start = to_seconds(origin()),
                            .temperature = decoded.temperature,
                            .average_log_probability = decoded.average_log_probability(),
                            .compression_ratio = attempt.review.compression_ratio,
                            .no_speech_probability = decoded.no_speech_probability}};
  bool spans_a_pause = false;
  for (std::size_t i = 1; i < window_.speech.size(); ++i) spans_a_pause |= window_.pause_before(i) >= kPartingPause;

  std::vector<std::vector<Segment>> segments;
  if (role_ == Role::guess || !(steering_->options().word_times || spans_a_pause)) {
    for (const Run& run : runs) segments.push_back({maker.whole(run)});
    return segments;
  }
  std::vector<int> text;
  std::vector<std::size_t> firsts;
  for (const Run& run : runs) {
    firsts.push_back(text.size());
    std::copy_if(&decoded.tokens[run.first], decoded.tokens.data() + run.last, std::back_inserter(text),
                 [&](int token) { return vocabulary.is_text(token); });
  }
  const int frames = std::min(audio_.length(), divide_up(consumed_, kFrameSamples));
  const std::vector<int> token_frames = align_tokens(
      ops, steering_->model(), {steering_->opening(language_, false, false), text, audio_, frames}, caches_.texts);
  for (std::size_t i = 0; i < runs.size(); ++i)
    segments.push_back(maker.by_words(runs[i], std::span(token_frames).subspan(firsts[i])));
  return segments;
}

void WindowJob::finish(Outcome outcome) {
  outcome_ = std::move(outcome);
  search_.reset();
  audio_ = {};
  window_.samples = std::vector<float>();
}

std::shared_ptr<WindowJob> WindowJob::job_for(Window part, Role role) const {
  return std::make_shared<WindowJob>(steering_, std::move(part), role, depth_ + 1);
}

bool WindowJob::can_split() const {
  return has_vad() && role_ != Role::guess && depth_ < kMaxDepth && !steering_->options().grammar &&
         window_.can_split();
}

bool WindowJob::is_shortened() const {
  return steering_->options().audio_context == 0 && audio_.length() < steering_->model().config.audio_context;
}

}  // namespace myna
