#include "asr/whisper/job.h"

#include <algorithm>
#include <cmath>

#include "asr/whisper/decoding/text_checks.h"
#include "asr/whisper/language_tokens.h"
#include "asr/whisper/timing/alignment.h"

namespace myna {
namespace {

constexpr int kMaxDepth = 5;  // Of jobs that come from other jobs.
constexpr int kLeastAdvance = to_samples(1);
constexpr float kForgettingTemperature = 0.5F;

// What lies between two words is often a false start or a mutter, which the model was right to leave out.
constexpr float kMutteredNoSpeech = 0.3F;
constexpr float kMutteredLogProbability = -0.6F;

}  // namespace

WhisperJob::WhisperJob(std::shared_ptr<WhisperRecordingState> recording, Window window, Role role, int depth,
                       std::optional<int> language)
    : WindowJob(std::move(window)),
      recording_(std::move(recording)),
      role_(role),
      depth_(depth),
      language_(language ? language : recording_->given_language()) {}

// Encoding is about half of the work. A search has come as far as its latest time token.
double WhisperJob::progress() const {
  if (!search_) return done() ? 1 : 0;
  return 0.5 + 0.5 * std::min(1.0, static_cast<double>(search_->samples_covered()) / window().length());
}

std::optional<Whisper::Clip> WhisperJob::prepare(const WhisperCaches& caches) {
  if (window().is_inaudible()) {
    conclude({});
    return std::nullopt;
  }
  caches_ = caches;
  audio_ = KvSequence(caches_.audio);
  return Whisper::Clip{window().samples, &audio_};
}

int WhisperJob::first_frames() const {
  const int fixed = recording_->options().audio_context;
  return fixed > 0 ? fixed : recording_->model().fitted_frames(window().length());
}

void WhisperJob::start(Ops& ops) {
  mark_started();
  if (language_ || !split_by_language(ops)) search(recording_->options().search.temperature);
}

// Whisper writes a whole window in one language, and translates or garbles the rest. So this either settles the
// window's language, or hands its parts to jobs of their own.
bool WhisperJob::split_by_language(Ops& ops) {
  const LanguageDetector& detector = recording_->language_detector();
  const std::vector<LanguageDetector::Part> parts = can_split()
                                                        ? detector.find_parts(ops, window(), audio_, caches_)
                                                        : std::vector{LanguageDetector::Part{{}, score_language(ops)}};
  if (parts.size() == 1) {
    decide_language(parts.front().scores);
    return false;
  }
  Outcome jobs;
  for (const LanguageDetector::Part& part : parts)
    jobs.emplace_back(job_for(window().slice(part.range), role_, std::nullopt));
  conclude(std::move(jobs));
  return true;
}

LanguageScores WhisperJob::score_language(Ops& ops) const {
  const std::array all{Range{0, window().length()}};
  return recording_->language_detector().score(ops, window(), audio_, all, caches_.texts).front();
}

void WhisperJob::decide_language(const LanguageScores& scores) {
  withdraw_language();
  language_ = decision_.emplace(recording_->decide_language(scores)).language;
}

void WhisperJob::withdraw_language() {
  if (const auto decision = std::exchange(decision_, std::nullopt)) recording_->withdraw_language(*decision);
}

void WhisperJob::search(float temperature) {
  const bool has_remedy = is_shortened() || can_split() ||
                          (!has_vad() && temperature < 1 && recording_->options().search.temperature_step > 0);
  const bool with_context =
      with_context_ && (has_vad() || temperature <= kForgettingTemperature || recording_->has_hints());
  search_.emplace(
      *recording_,
      SearchPlan{.opening = recording_->opening(language_.value(), with_context, recording_->rules().has_times()),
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

void WhisperJob::advance(const DecodingStep& step) {
  search_.value().advance(step);
  if (!search_->done()) return;
  const Decoded decoded = search_->best();
  latest_ = {decoded, Review(*recording_, window(), decoded)};
}

void WhisperJob::follow_up(Ops& ops) {
  if (!latest_) return;
  if (search_.value().saw_damage())
    recording_->warn("the model's output is not finite, so its weights are probably damaged");
  search_.reset();  // Aligning the text needs its pages.
  Attempt attempt = *std::exchange(latest_, std::nullopt);
  if (role_ == Role::glance) {
    attempt.review.silent = false;
    for (Run& run : attempt.review.runs) run.invented = false;
  }
  if (!is_hasty() && ((!hinted_ && try_again(ops, attempt)) || check_hints(attempt))) return;
  accept(ops, attempt);
}

// The remedies, from the one that costs the text least.
bool WhisperJob::try_again(Ops& ops, Attempt& attempt) {
  const auto& [decoded, review] = attempt;
  // Music can leave dozens of short sounds in a window, and each has had its second chance by now.
  if (depth_ > 0 && (review.all_invented() || review.silent) &&
      decoded.no_speech_probability > recording_->options().search.no_speech_threshold)
    return false;
  if (is_shortened() && review.suspect) {
    audio_.truncate(0);
    recording_->model().encode(ops, window().samples, recording_->model().config.audio_context, audio_);
    if (decision_) decide_language(score_language(ops));
    search(recording_->options().search.temperature);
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
    for (Window& part : window().split()) parts.emplace_back(job_for(std::move(part), Role::part, language_));
    conclude(std::move(parts));
    return true;
  }
  const bool really_repeated = has_vad() && decoded.ended && !review.crowded && !review.improbable;
  return review.fails_limits() && !review.silent && !review.all_invented() && !really_repeated &&
         !recording_->options().grammar && try_hotter(attempt);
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

// Speech that was passed over may be no speech at all, so its text is held to the limits.
bool WhisperJob::is_doubtful(const Attempt& attempt) const {
  if (role_ != Role::missed && role_ != Role::skipped) return false;
  const auto& [decoded, review] = attempt;
  const bool muttered =
      decoded.no_speech_probability > kMutteredNoSpeech && decoded.average_log_probability() < kMutteredLogProbability;
  return review.fails_limits() || review.crowded || (role_ == Role::skipped && muttered);
}

// Without VAD, the next window starts where this text ends, and is prompted with it.
void WhisperJob::prepare_next_window(const Attempt& attempt) {
  const auto& [decoded, review] = attempt;
  const Run& last = review.runs.back();
  // A text that ends with a lone time token has covered the window.
  if (last.last < std::ssize(decoded.tokens) || !decoded.ended)
    set_consumed(std::min(consumed(), std::max(last.time.end, kLeastAdvance)));
  if (!review.all_invented()) recording_->remember(std::span(decoded.tokens).first(last.last));
  if (decoded.temperature > kForgettingTemperature) recording_->forget();
}

void WhisperJob::accept(Ops& ops, const Attempt& attempt) {
  const Decoded& decoded = attempt.decoded;
  const Review& review = attempt.review;
  const bool ungrammatical = recording_->options().grammar && !decoded.ended;
  if (ungrammatical) recording_->warn("some speech is left out, because no sentence of the grammar came of it");
  if (review.silent || review.all_invented()) withdraw_language();  // Music must not decide the language.
  if (review.silent || is_doubtful(attempt) || ungrammatical || review.runs.empty()) return conclude({});

  const Run& last = review.runs.back();
  if (!review.missed.empty() && review.missed.back().begin > last.time.begin) set_consumed(review.missed.back().begin);
  if (!has_vad()) prepare_next_window(attempt);

  std::vector<Range> missed = review.missed;
  std::vector<Segment> segments = make_segments(ops, attempt, missed);
  if (is_hasty() || depth_ >= kMaxDepth || (depth_ > 0 && review.all_invented())) missed.clear();

  // Speech that was passed over may be in another language, so its job detects that anew.
  Outcome outcome;
  auto next = segments.begin();
  for (const Range& range : missed) {
    const SampleSpan place = window().place_phrase(range);
    for (; next != segments.end() && next->start + next->end < to_seconds(place.begin + place.end); ++next)
      outcome.emplace_back(std::move(*next));
    const bool between_runs = std::ranges::count(review.missed, range.begin, &Range::begin) > 0;
    const Role role = !between_runs ? Role::skipped : decoded.ended ? Role::missed : Role::part;
    outcome.emplace_back(job_for(window().slice(range), role, std::nullopt));
  }
  outcome.insert(outcome.end(), std::make_move_iterator(next), std::make_move_iterator(segments.end()));
  conclude(std::move(outcome));
}

std::vector<AlignedRun> WhisperJob::align(Ops& ops, const Attempt& attempt) const {
  const auto& [decoded, review] = attempt;
  const Vocabulary& vocabulary = recording_->model().vocabulary;
  std::vector<int> text;
  for (const Run& run : review.runs) {
    std::copy_if(&decoded.tokens[run.first], decoded.tokens.data() + run.last, std::back_inserter(text),
                 [&vocabulary](int token) { return vocabulary.is_text(token); });
  }
  const int frames = std::min(audio_.length(), divide_up(consumed(), WhisperConfig::kFrameSamples));
  const std::vector<Range> token_ranges =
      align_tokens(ops, recording_->model(),
                   {recording_->opening(language_.value(), false, false), text, audio_, frames}, caches_.texts);
  std::vector<AlignedRun> aligned;
  for (std::size_t first = 0; const Run& run : review.runs)
    first +=
        aligned.emplace_back(vocabulary, window(), decoded, run, std::span(token_ranges).subspan(first)).places.size();
  return aligned;
}

// Adds the speech that the alignment shows to have been passed over to `missed`, which stays in order.
std::vector<Segment> WhisperJob::make_segments(Ops& ops, const Attempt& attempt, std::vector<Range>& missed) const {
  const auto& [decoded, review] = attempt;
  const std::span<const Run> runs = review.runs;
  const SegmentMaker maker{recording_->model().vocabulary,
                           window(),
                           decoded,
                           {.language = std::string(whisper_languages()[language_.value()]),
                            .window_start = to_seconds(extent().begin),
                            .temperature = decoded.temperature,
                            .average_log_probability = decoded.average_log_probability(),
                            .compression_ratio = review.compression_ratio,
                            .no_speech_probability = decoded.no_speech_probability}};
  bool needs_words = recording_->options().word_times || std::ranges::any_of(runs, &Run::thin);
  for (std::size_t i = 1; i < window().speech.size(); ++i) needs_words |= window().pause_before(i) >= kPartingPause;
  std::vector<AlignedRun> aligned;
  if (needs_words && !is_hasty() && !review.all_invented()) aligned = align(ops, attempt);

  std::vector<Range> words;
  for (const AlignedRun& run : aligned) words.insert(words.end(), run.ranges.begin(), run.ranges.end());
  std::vector<Segment> segments;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (runs[i].invented) continue;
    if (aligned.empty()) {
      segments.push_back(maker.whole(runs[i]));
      continue;
    }
    if (runs[i].thin) std::ranges::copy(speech_between_words(window(), runs[i], words), std::back_inserter(missed));
    std::ranges::move(maker.by_words(runs[i], aligned[i], missed), std::back_inserter(segments));
  }
  std::ranges::sort(missed, {}, &Range::begin);
  return segments;
}

void WhisperJob::conclude(Outcome outcome) {
  search_.reset();
  audio_ = {};
  finish(std::move(outcome));
}

std::shared_ptr<WhisperJob> WhisperJob::job_for(Window part, Role role, std::optional<int> language) const {
  return std::make_shared<WhisperJob>(recording_, std::move(part), role, depth_ + 1, language);
}

bool WhisperJob::can_split() const {
  return has_vad() && !is_hasty() && depth_ < kMaxDepth && !recording_->options().grammar && window().can_split();
}

bool WhisperJob::is_shortened() const {
  return recording_->options().audio_context == 0 && audio_.length() < recording_->model().config.audio_context;
}

}  // namespace myna
