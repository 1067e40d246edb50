#include "asr/windows/window_job.h"

#include <algorithm>
#include <cmath>

#include "asr/decoding/text_checks.h"
#include "asr/knob.h"
#include "asr/timing/alignment.h"
#include "asr/timing/segment_maker.h"
#include "asr/whisper/languages.h"
#include "asr/windows/review.h"

namespace myna {
namespace {

constexpr int kMaxDepth = 4;  // Of jobs that come from other jobs.
constexpr int kSplittingPause = to_samples(0.15);
constexpr int kLeastAdvance = to_samples(1);
constexpr float kForgettingTemperature = 0.5F;
constexpr int kFrameSamples = WhisperConfig::kFrameSamples;

int fitted_frames(const Whisper& model, int samples) {
  const int frames = std::max<int>(knob("LEAST", 384), divide_up(samples, kFrameSamples) + knob("MARGIN", 128));
  return frames > knob("MOST", 1100) ? model.config.audio_context : round_up(frames, 64);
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

void WindowJob::start(Ops& ops, const WhisperCaches& caches) {
  if (is_inaudible(window_)) return finish({});
  caches_ = caches;
  const int fixed = steering_->options().audio_context;
  listen(ops, fixed > 0 ? fixed : fitted_frames(steering_->model(), window_.length()));
}

void WindowJob::listen(Ops& ops, int frames) {
  audio_ = KvSequence(caches_.audio);
  steering_->model().listen(ops, window_.samples, frames, audio_);
  language_ = steering_->language(ops, audio_, caches_.texts);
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
  Decoded decoded = search_->best();
  if (knob("TRACE", 0)) {
    std::string all;
    for (int t : decoded.tokens) all += steering_->model().vocabulary.spelling(t);
    const Review r(*steering_, window_, decoded);
    fmt::print(stderr, "@{:.1f} len {:.1f} ctx {} role {} T {:.1f} lp {:.2f} ns {:.2f} {}{}{}{}{}{}|{}\n",
               to_seconds(origin()), to_seconds(window_.length()), audio_.length(), int(role_), decoded.temperature,
               decoded.average_log_probability(), decoded.no_speech_probability, r.looping ? "LOOP " : "",
               r.improbable ? "IMPR " : "", r.sparse ? "SPARSE " : "", r.crowded ? "CROWD " : "",
               r.missed.empty() ? "" : "MISSED ", repeats_a_phrase(r.text) ? "REP " : "", all);
  }
  if (role_ == Role::guess || (!try_again(ops, decoded) && !check_for_echo(decoded))) accept(ops, decoded);
}

// The remedies, cheapest to the text first. If all fail, `decoded` becomes the best of the attempts.
bool WindowJob::try_again(Ops& ops, Decoded& decoded) {
  const Review review(*steering_, window_, decoded);
  const bool repeats = review.looping || repeats_a_phrase(review.text);
  const bool incomplete = review.sparse || !review.missed.empty() || review.runs.empty();

  if (is_shortened() && (repeats || incomplete || review.crowded || !decoded.ended ||
                         decoded.average_log_probability() < knob("DOUBT", -0.8))) {
    listen(ops, steering_->model().config.audio_context);
    return true;
  }
  // Earlier text makes Whisper skip speech that resembles it.
  if (with_context_ && steering_->has_hints() && has_vad() &&
      (review.runs.empty() || review.sparse || review.looping)) {
    with_context_ = false;
    search(decoded.temperature);
    return true;
  }
  // Whisper cannot count repetitions, real or imagined, but each stretch of speech on its own has few.
  if (can_split() && (repeats || review.sparse || review.runs.empty())) {
    Outcome parts;
    for (Window& part : window_.split(kSplittingPause)) parts.emplace_back(job_for(std::move(part), Role::part));
    finish(std::move(parts));
    return true;
  }
  const bool really_repeated = has_vad() && decoded.ended && !review.crowded && !review.improbable;
  if (review.silent || !review.fails_limits() || really_repeated || steering_->options().grammar) return false;

  const float step = steering_->options().search.temperature_step;
  const float hotter = decoded.temperature + step;
  failed_.push_back(std::move(decoded));
  if (step > 0 && hotter < 1.001F) {
    search(hotter);
    return true;
  }
  decoded = *std::ranges::max_element(failed_, {}, [this](const Decoded& attempt) {
    return std::pair(!Review(*steering_, window_, attempt).looping, attempt.average_log_probability());
  });
  return false;
}

// A text that quotes the prompt stands only if the model hears much the same without the prompt.
bool WindowJob::check_for_echo(Decoded& decoded) {
  const Vocabulary& vocabulary = steering_->model().vocabulary;
  const auto echo = [&](const Decoded& text) {
    return echo_of_hint(vocabulary.decode(text.tokens), steering_->hint_text());
  };
  if (echoing_) {
    if (contains_roughly(vocabulary.decode(decoded.tokens), echo(*echoing_))) decoded = *echoing_;
    return false;
  }
  if (!with_context_ || !steering_->has_hints() || steering_->options().grammar || echo(decoded).empty()) return false;
  echoing_ = std::move(decoded);
  with_context_ = false;
  failed_.clear();
  search(steering_->options().search.temperature);
  return true;
}

void WindowJob::accept(Ops& ops, const Decoded& decoded) {
  const Review review(*steering_, window_, decoded);
  const bool doubtful = role_ == Role::missed && (review.fails_limits() || review.crowded);
  if (review.silent || doubtful || review.runs.empty()) return finish({});

  if (!has_vad()) {
    // A text that ends with a lone time token has covered the window.
    const Run& last = review.runs.back();
    if (last.last < std::ssize(decoded.tokens) || !decoded.ended)
      consumed_ = std::min(consumed_, std::max(last.time.end, kLeastAdvance));
    steering_->remember(std::span(decoded.tokens).first(last.last));
    if (decoded.temperature > kForgettingTemperature) steering_->forget();
  }

  Outcome outcome;
  auto missed = review.missed.begin();
  const auto add_missed_before = [&](int position) {
    for (; missed != review.missed.end() && missed->begin < position; ++missed) {
      if (role_ != Role::guess && depth_ < kMaxDepth && knob("REDO", 1))
        outcome.emplace_back(job_for(window_.slice(*missed), Role::missed));
    }
  };
  auto segments = make_segments(ops, decoded, review.runs);
  for (std::size_t i = 0; i < segments.size(); ++i) {
    add_missed_before(review.runs[i].time.begin - to_samples(0.2));
    outcome.insert(outcome.end(), std::make_move_iterator(segments[i].begin()),
                   std::make_move_iterator(segments[i].end()));
  }
  add_missed_before(window_.length());
  finish(std::move(outcome));
}

std::vector<std::vector<Segment>> WindowJob::make_segments(Ops& ops, const Decoded& decoded,
                                                           std::span<const Run> runs) {
  const Vocabulary& vocabulary = steering_->model().vocabulary;
  const SegmentMaker maker{vocabulary,
                           window_,
                           decoded,
                           {.language = std::string(language_code(language_)),
                            .window_start = to_seconds(origin()),
                            .temperature = decoded.temperature,
                            .average_log_probability = decoded.average_log_probability(),
                            .compression_ratio = compression_ratio(vocabulary.decode(decoded.tokens)),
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
  if (role_ == Role::guess || depth_ >= kMaxDepth || steering_->options().grammar) return false;
  for (std::size_t i = 1; i < window_.speech.size(); ++i) {
    if (window_.pause_before(i) >= kSplittingPause) return true;
  }
  return false;
}

bool WindowJob::is_shortened() const {
  return steering_->options().audio_context == 0 && audio_.length() < steering_->model().config.audio_context;
}

}  // namespace myna
