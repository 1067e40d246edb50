#include "asr/parakeet/job.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "asr/compression_ratio.h"

namespace myna {
namespace {

constexpr int kSecondHearingPadding = to_samples(1);  // At each end.

// Digital silence would dominate the spectrogram's deviation, so faint noise covers everything.
std::vector<float> in_near_silence(std::span<const float> samples) {
  constexpr float kNoiseShare = 0.09F;  // The noise's peak against the samples' level, which puts it 26 dB below them.
  const float energy = std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0F);
  const float peak = kNoiseShare * std::sqrt(energy / static_cast<float>(samples.size()));
  std::vector<float> padded(samples.size() + std::size_t{2} * kSecondHearingPadding);
  std::ranges::copy(samples, padded.begin() + kSecondHearingPadding);
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a window must always give the same text.
  for (float& sample : padded) sample += peak * (static_cast<float>(random()) * 0x1p-30F - 1);
  return padded;
}

}  // namespace

ParakeetJob::ParakeetJob(std::shared_ptr<ParakeetRecordingState> recording, Window window, WindowKind kind, int depth)
    : WindowJob(std::move(window)), recording_(std::move(recording)), kind_(kind), depth_(depth) {}

double ParakeetJob::progress() const {
  constexpr double kEncoderShare = 0.9;
  return search_ ? std::lerp(kEncoderShare, 1.0, search_->progress()) : 0;
}

// A second hearing is greedy, which finds a word less readily than a beam does. A hotword starts out behind several
// alignments of the likelier text, so it needs the widest beam to survive until its bonus has grown.
int ParakeetJob::width() const {
  if (!padded_.empty()) return 1;
  return recording_->bias().hotwords.empty() ? recording_->options().search.beam_size : SearchOptions::kMaxWidth;
}

bool ParakeetJob::skip_if_silent() {
  if (window().length() < ParakeetFeatures::kLeastSamples || window().is_inaudible()) finish({});
  return done();
}

void ParakeetJob::start(RowRange frames) {
  mark_started();
  search_.emplace(recording_->model().config(), recording_->bias(), frames, width());
}

void ParakeetJob::advance(std::span<const LogitSummary> answers) {
  search_.value().advance(answers);
  if (search_->done()) conclude(search_->best());
}

// Without VAD a full window may end inside a word. The next one then starts at this one's last sentence, or else at the
// last word that is safely before the end.
std::span<const EmittedWord> ParakeetJob::before_the_cut(std::span<const EmittedWord> words) {
  constexpr int kUnsafeEnd = to_samples(2);
  const int safe_end = window().length() - kUnsafeEnd;
  const int earliest = window().length() / 2;
  std::size_t count =
      std::ranges::find_if(words, [&](const EmittedWord& word) { return word.samples.end > safe_end; }) - words.begin();
  for (std::size_t fewer = count; fewer > 0 && words[fewer - 1].samples.end > earliest; --fewer) {
    if (!words[fewer - 1].ends_sentence) continue;
    count = fewer;
    break;
  }
  const int pause_end = count < words.size() ? std::min(words[count].samples.begin, safe_end) : safe_end;
  const int pause_begin = std::max(count > 0 ? words[count - 1].samples.end : 0, pause_end - kUnsafeEnd / 2);
  set_consumed(std::max(std::midpoint(pause_begin, pause_end), kUnsafeEnd));
  return words.first(count);
}

void ParakeetJob::conclude(std::span<const EmittedToken> tokens) {
  const ParakeetVocabulary& vocabulary = recording_->model().vocabulary();
  const std::vector<EmittedWord> all = words_of(tokens, vocabulary);
  if (!padded_.empty()) return finish(all.empty() ? Outcome() : std::move(unconfirmed_));
  const bool is_cut = !recording_->options().vad && window().length() == recording_->window_capacity();
  const std::span<const EmittedWord> words = is_cut ? before_the_cut(all) : all;
  if (words.empty()) return finish(parts());

  std::string text;
  for (const EmittedWord& word : words) text += word.text;
  float log_probability = 0;
  for (const EmittedToken& token : tokens) log_probability += token.log_probability;
  Outcome outcome = outcome_of(words, {.language = recording_->note_language(text),
                                       .window_start = to_seconds(extent().begin),
                                       .average_log_probability = log_probability / static_cast<float>(tokens.size()),
                                       .compression_ratio = compression_ratio(text)});
  if (!is_doubtful(all)) return finish(std::move(outcome));
  // A part of another window has already been heard once as nothing.
  finish(kind_ == WindowKind::guess || depth_ > 0 ? Outcome() : Outcome{second_hearing(std::move(outcome))});
}

// The model sometimes passes over a whole utterance, above all that of a second, quieter speaker. Alone, it is heard.
bool ParakeetJob::is_missed(Range gap) const {
  constexpr int kLeastSpeech = to_samples(1.5);
  return may_have_children() && window().speech_within(gap) >= kLeastSpeech;
}

bool ParakeetJob::may_have_children() const {
  constexpr int kMaxDepth = 2;
  return kind_ == WindowKind::complete && depth_ < kMaxDepth;
}

std::shared_ptr<ParakeetJob> ParakeetJob::job_for(Window part) const {
  return std::make_shared<ParakeetJob>(recording_, std::move(part), kind_, depth_ + 1);
}

// The jobs for a window that gave no text at all. Long speech is split, and a lone word, which the model may overlook
// amid silence, is cut out closely.
WindowJob::Outcome ParakeetJob::parts() const {
  constexpr int kLeastWord = to_samples(0.4);
  Outcome outcome;
  if (!recording_->options().vad || !may_have_children()) return outcome;
  const Range spoken{window().speech.front().begin, window().speech.back().end};
  if (is_missed(spoken) && window().can_split()) {
    for (Window& part : window().split()) outcome.emplace_back(job_for(std::move(part)));
  } else if (depth_ == 0 && window().speech_within(spoken) >= kLeastWord && spoken.length() < window().length()) {
    outcome.emplace_back(job_for(window().slice(spoken)));
  }
  return outcome;
}

// The segments of the words, and between them a job for each gap that holds missed speech.
WindowJob::Outcome ParakeetJob::outcome_of(std::span<const EmittedWord> words, const Segment& blank) const {
  Outcome outcome;
  std::size_t written = 0;
  for (std::size_t next = 0; next <= words.size(); ++next) {
    const Range gap{next == 0 ? 0 : words[next - 1].samples.end,
                    next == words.size() ? consumed() : words[next].samples.begin};
    const bool missed = is_missed(gap);
    if (!missed && next < words.size()) continue;
    for (Segment& segment :
         segments_of(words.subspan(written, next - written), recording_->model().vocabulary(), window(), blank))
      outcome.emplace_back(std::move(segment));
    written = next;
    if (missed) outcome.emplace_back(job_for(window().slice(gap)));
  }
  return outcome;
}

// The model takes a closely cut sneeze or bark for a short reply, such as "Yeah.". With silence round the sound it
// writes nothing, whereas it still hears a real word.
bool ParakeetJob::is_doubtful(std::span<const EmittedWord> words) const {
  constexpr std::size_t kMostWords = 3;
  constexpr float kSure = 0.9F;
  return words.size() <= kMostWords && window().length() + 2 * kSecondHearingPadding <= recording_->window_capacity() &&
         std::ranges::none_of(words, [](const EmittedWord& word) { return word.probability >= kSure; });
}

std::shared_ptr<ParakeetJob> ParakeetJob::second_hearing(Outcome segments) const {
  auto job = job_for(window());
  job->padded_ = in_near_silence(window().samples);
  job->unconfirmed_ = std::move(segments);
  return job;
}

}  // namespace myna
