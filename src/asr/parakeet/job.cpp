#include "asr/parakeet/job.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "asr/compression_ratio.h"

namespace myna {
namespace {

constexpr int kSilencePadding = to_samples(1);  // At each end.

// Digital silence would dominate the spectrogram's deviation, so faint noise covers everything. `share` is the noise's
// peak against the level of `sound`.
void add_noise(std::span<float> samples, std::span<const float> sound, float share) {
  const float energy = std::inner_product(sound.begin(), sound.end(), sound.begin(), 0.0F);
  const float peak = share * std::sqrt(energy / static_cast<float>(sound.size()));
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a window must always give the same text.
  for (float& sample : samples) sample += peak * (static_cast<float>(random()) * 0x1p-30F - 1);
}

std::vector<float> amid_silence(std::span<const float> samples) {
  constexpr float kNoiseShare = 0.09F;  // This puts the noise 26 dB below the samples.
  std::vector<float> padded(samples.size() + std::size_t{2} * kSilencePadding);
  std::ranges::copy(samples, padded.begin() + kSilencePadding);
  add_noise(padded, samples, kNoiseShare);
  return padded;
}

std::vector<float> doubled(std::span<const float> samples) {
  constexpr float kNoiseShare = 0.02F;  // This puts the noise 39 dB below the samples.
  std::vector<float> twice(samples.begin(), samples.end());
  twice.insert(twice.end(), samples.begin(), samples.end());
  add_noise(twice, samples, kNoiseShare);
  return twice;
}

}  // namespace

ParakeetJob::ParakeetJob(std::shared_ptr<ParakeetRecordingState> recording, Window window, WindowKind kind, int depth)
    : WindowJob(std::move(window)), recording_(std::move(recording)), kind_(kind), depth_(depth) {}

double ParakeetJob::progress() const {
  constexpr double kEncoderShare = 0.9;
  return search_ ? std::lerp(kEncoderShare, 1.0, search_->progress()) : 0;
}

// A hearing amid silence is greedy, which finds a word less readily than a beam does. A hotword starts out behind
// several alignments of the likelier text, so it needs the widest beam to survive until its bonus has grown.
int ParakeetJob::width() const {
  if (hearing_ == Hearing::amid_silence) return 1;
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

void ParakeetJob::advance(std::span<const LogitSummary> answers) { search_.value().advance(answers); }

void ParakeetJob::follow_up() {
  if (search_.value().done()) conclude(search_->best());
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
  if (hearing_ == Hearing::doubled) tokens = first_of_two(tokens, vocabulary);
  const std::vector<EmittedWord> all = words_of(tokens, vocabulary);
  if (hearing_ == Hearing::doubled) return finish(all.empty() ? Outcome() : outcome_of(all, tokens));
  if (hearing_ == Hearing::amid_silence) return finish(all.empty() ? hear_doubled() : std::move(unconfirmed_));
  const bool is_cut = !recording_->options().vad && window().length() == recording_->window_capacity();
  const std::span<const EmittedWord> words = is_cut ? before_the_cut(all) : all;
  if (words.empty()) return finish(parts());

  Outcome outcome = outcome_of(words, tokens);
  if (!is_doubtful(all)) return finish(std::move(outcome));
  // A part of another window has already been heard once as nothing, so it must pass the stricter test.
  finish(kind_ != WindowKind::complete || depth_ > 0 ? hear_doubled() : hear_amid_silence(std::move(outcome)));
}

// The model sometimes passes over a whole utterance, above all that of a second, quieter speaker. Alone, it is heard.
bool ParakeetJob::is_missed(Range gap) const {
  constexpr int kLeastSpeech = to_samples(1.5);
  return may_have_children() && window().speech_within(gap) >= kLeastSpeech;
}

bool ParakeetJob::may_have_children() const {
  constexpr int kMaxDepth = 2;
  return kind_ == WindowKind::complete && hearing_ == Hearing::plain && depth_ < kMaxDepth;
}

std::shared_ptr<ParakeetJob> ParakeetJob::job_for(Window part) const {
  return std::make_shared<ParakeetJob>(recording_, std::move(part), kind_, depth_ + 1);
}

// The jobs for a window that gave no text at all. Long speech is split, and short speech is doubled.
WindowJob::Outcome ParakeetJob::parts() const {
  if (!recording_->options().vad) return {};
  if (!is_missed({0, window().length()}) || !window().can_split()) return hear_doubled();
  Outcome outcome;
  for (Window& part : window().split()) outcome.emplace_back(job_for(std::move(part)));
  return outcome;
}

// The segments of the words, and between them a job for each gap that holds missed speech.
WindowJob::Outcome ParakeetJob::outcome_of(std::span<const EmittedWord> words,
                                           std::span<const EmittedToken> tokens) const {
  std::string text;
  for (const EmittedWord& word : words) text += word.text;
  float log_probability = 0;
  for (const EmittedToken& token : tokens) log_probability += token.log_probability;
  const Segment blank{.language = recording_->note_language(text),
                      .window_start = to_seconds(extent().begin),
                      .average_log_probability = log_probability / static_cast<float>(tokens.size()),
                      .compression_ratio = compression_ratio(text)};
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
  return words.size() <= kMostWords && window().length() + 2 * kSilencePadding <= recording_->window_capacity() &&
         std::ranges::none_of(words, [](const EmittedWord& word) { return word.probability >= kSureProbability; });
}

WindowJob::Outcome ParakeetJob::hear_amid_silence(Outcome segments) const {
  auto job = job_for(window());
  job->hearing_ = Hearing::amid_silence;
  job->altered_ = amid_silence(window().samples);
  job->unconfirmed_ = std::move(segments);
  return {job};
}

// The model was trained on sentences, and often overlooks or doubts a lone word. When it hears the sound twice in a row
// it becomes sure of a real word, but not of what it makes up for a noise.
WindowJob::Outcome ParakeetJob::hear_doubled() const {
  constexpr int kMostSpeech = to_samples(2.5);
  constexpr int kMargin = to_samples(0.15);
  const Range spoken{std::max(0, window().speech.front().begin - kMargin),
                     std::min(window().length(), window().speech.back().end + kMargin)};
  if (kind_ != WindowKind::complete || window().speech_within(spoken) > kMostSpeech ||
      2 * spoken.length() > recording_->window_capacity())
    return {};
  auto job = job_for(window().slice(spoken));
  job->hearing_ = Hearing::doubled;
  job->altered_ = doubled(job->window().samples);
  return {job};
}

}  // namespace myna
