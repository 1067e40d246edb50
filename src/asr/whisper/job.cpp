#include "asr/whisper/job.h"

#include <algorithm>
#include <cmath>

#include "asr/whisper/decoding/text_checks.h"
#include "asr/whisper/language_tokens.h"
#include "asr/whisper/timing/alignment.h"
#include "asr/whisper/timing/segment_maker.h"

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

WhisperJob::WhisperJob(std::shared_ptr<WhisperRecordingState> recording, Window window, Role role, int depth)
    : WindowJob(std::move(window)), recording_(std::move(recording)), role_(role), depth_(depth) {}

std::optional<Whisper::Clip> WhisperJob::prepare(const WhisperCaches& caches) {
  if (is_inaudible(window())) {
    conclude({});
    return std::nullopt;
  }
  caches_ = caches;
  audio_ = KvSequence(caches_.audio);
  return Whisper::Clip{window().samples, &audio_};
}

int WhisperJob::first_frames() const {
  const int fixed = recording_->options().audio_context;
  return fixed > 0 ? fixed : fitted_frames(recording_->model(), window().length());
}

void WhisperJob::start(Ops& ops) {
  mark_started();
  language_ = recording_->detect_language(ops, audio_, to_seconds(window().speech_within({0, window().length()})),
                                          caches_.texts);
  search(recording_->options().search.temperature);
}

void WhisperJob::search(float temperature) {
  const bool has_remedy = is_shortened() || can_split() ||
                          (!has_vad() && temperature < 1 && recording_->options().search.temperature_step > 0);
  const bool with_context =
      with_context_ && (has_vad() || temperature <= kForgettingTemperature || recording_->has_hints());
  search_.emplace(*recording_,
                  SearchPlan{.opening = recording_->opening(language_, with_context, recording_->rules().has_times()),
                             .window_samples = window().length(),
                             .temperature = temperature,
                             .seed = recording_->options().search.seed + extent().begin + failed_.size(),
                             .loops_from = has_remedy ? 0 : too_many_tokens(window())},
                  caches_.texts);
}

void WhisperJob::ask(Ops& ops, DecodingStep& step) {
  search_.value().ask(ops, step);
  step.batch().add_audio(audio_);
}

void WhisperJob::advance(Ops& ops, const DecodingStep& step) {
  search_.value().advance(step);
  if (!search_->done()) return;
  const Decoded decoded = search_->best();
  Attempt attempt{decoded, Review(*recording_, window(), decoded)};
  if (role_ != Role::guess && ((!hinted_ && try_again(ops, attempt)) || check_hints(attempt))) return;
  accept(ops, attempt);
}

// The remedies, from the one that costs the text least.
bool WhisperJob::try_again(Ops& ops, Attempt& attempt) {
  const auto& [decoded, review] = attempt;
  if (is_shortened() && review.suspect) {
    audio_.truncate(0);
    recording_->model().encode(ops, window().samples, recording_->model().config.audio_context, audio_);
    start(ops);
    return true;
  }
  if (with_context_ && recording_->has_hints() && has_vad() && (review.lacks_text() || review.looping)) {
    with_context_ = false;
    search(decoded.temperature);
    return true;
  }
  // Whisper cannot count repetitions, real or imagined, but a short stretch of speech has few.
  if (can_split() && (review.repeats() || review.loses_speech)) {
    Outcome parts;
    for (Window& part : window().split()) parts.emplace_back(job_for(std::move(part), Role::part));
    conclude(std::move(parts));
    return true;
  }
  const bool really_repeated = has_vad() && decoded.ended && !review.crowded && !review.improbable;
  return review.fails_limits() && !review.silent && !really_repeated && !recording_->options().grammar &&
         try_hotter(attempt);
}

// When no higher temperature is left, `attempt` becomes the best of them all.
bool WhisperJob::try_hotter(Attempt& attempt) {
  const float step = recording_->options().search.temperature_step;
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
bool WhisperJob::check_hints(Attempt& attempt) {
  if (hinted_) {
    const std::string plain = attempt.review.silent ? "" : attempt.review.text;
    if (!hint_has_misled(recording_->hint_text(), hinted_->review.text, plain)) attempt = *hinted_;
    return false;
  }
  if (!with_context_ || !recording_->has_hints() || recording_->options().grammar) return false;
  hinted_ = std::move(attempt);
  with_context_ = false;
  failed_.clear();
  search(recording_->options().search.temperature);
  return true;
}

void WhisperJob::accept(Ops& ops, const Attempt& attempt) {
  const Decoded& decoded = attempt.decoded;
  const Review& review = attempt.review;
  const bool doubtful = role_ == Role::missed && (review.fails_limits() || review.crowded);
  const bool ungrammatical = recording_->options().grammar && !decoded.ended;
  if (ungrammatical) recording_->warn("some speech is left out, because no sentence of the grammar came of it");
  if (review.silent || doubtful || ungrammatical || review.runs.empty()) return conclude({});

  const Run& last = review.runs.back();
  if (!review.missed.empty() && review.missed.back().begin > last.time.begin) set_consumed(review.missed.back().begin);
  if (!has_vad()) {
    // A text that ends with a lone time token has covered the window.
    if (last.last < std::ssize(decoded.tokens) || !decoded.ended)
      set_consumed(std::min(consumed(), std::max(last.time.end, kLeastAdvance)));
    recording_->remember(std::span(decoded.tokens).first(last.last));
    if (decoded.temperature > kForgettingTemperature) recording_->forget();
  }

  Outcome outcome;
  auto missed = review.missed.begin();
  const auto add_missed_before = [&](int position) {
    for (; missed != review.missed.end() && missed->begin < position; ++missed) {
      if (role_ != Role::guess && depth_ < kMaxDepth)
        outcome.emplace_back(job_for(window().slice(*missed), decoded.ended ? Role::missed : Role::part));
    }
  };
  auto segments = make_segments(ops, attempt);
  for (std::size_t i = 0; i < segments.size(); ++i) {
    add_missed_before(review.runs[i].time.begin - to_samples(0.2));
    outcome.insert(outcome.end(), std::make_move_iterator(segments[i].begin()),
                   std::make_move_iterator(segments[i].end()));
  }
  add_missed_before(window().length());
  conclude(std::move(outcome));
}

std::vector<std::vector<Segment>> WhisperJob::make_segments(Ops& ops, const Attempt& attempt) {
  const Decoded& decoded = attempt.decoded;
  const std::span<const Run> runs = attempt.review.runs;
  const Vocabulary& vocabulary = recording_->model().vocabulary;
  const SegmentMaker maker{vocabulary,
                           window(),
                           decoded,
                           {.language = std::string(whisper_languages()[language_]),
                            .window_start = to_seconds(extent().begin),
                            .temperature = decoded.temperature,
                            .average_log_probability = decoded.average_log_probability(),
                            .compression_ratio = attempt.review.compression_ratio,
                            .no_speech_probability = decoded.no_speech_probability}};
  bool spans_a_pause = false;
  for (std::size_t i = 1; i < window().speech.size(); ++i) spans_a_pause |= window().pause_before(i) >= kPartingPause;

  std::vector<std::vector<Segment>> segments;
  if (role_ == Role::guess || !(recording_->options().word_times || spans_a_pause)) {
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
  const int frames = std::min(audio_.length(), divide_up(consumed(), kFrameSamples));
  const std::vector<int> token_frames = align_tokens(
      ops, recording_->model(), {recording_->opening(language_, false, false), text, audio_, frames}, caches_.texts);
  for (std::size_t i = 0; i < runs.size(); ++i)
    segments.push_back(maker.by_words(runs[i], std::span(token_frames).subspan(firsts[i])));
  return segments;
}

void WhisperJob::conclude(Outcome outcome) {
  search_.reset();
  audio_ = {};
  finish(std::move(outcome));
}

std::shared_ptr<WhisperJob> WhisperJob::job_for(Window part, Role role) const {
  return std::make_shared<WhisperJob>(recording_, std::move(part), role, depth_ + 1);
}

bool WhisperJob::can_split() const {
  return has_vad() && role_ != Role::guess && depth_ < kMaxDepth && !recording_->options().grammar &&
         window().can_split();
}

bool WhisperJob::is_shortened() const {
  return recording_->options().audio_context == 0 && audio_.length() < recording_->model().config.audio_context;
}

}  // namespace myna
