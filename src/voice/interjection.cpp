#include "voice/interjection.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "text/spoken_words.h"
#include "voice/turn_transcript.h"

namespace myna::voice {
namespace {

// The VAD's probabilities. It is seldom this sure of a cough for more than a moment.
constexpr float kLikelySpeech = 0.5F, kClearSpeech = 0.75F, kCertainSpeech = 0.9F;

// In frames of clear speech. A reply should stop within half a second, but a shorter sound is seldom heard right.
constexpr int kShortestWord = 3, kFirstLook = 8, kSustained = 9;
constexpr int kMurkyFirstLook = 6;  // Enough if frames of likely speech make up the rest, as they do over an echo.
constexpr int kShortestInterval = 3, kLongestInterval = 32;  // Between looks.
constexpr int kGoingOn = 3;                                  // The last frames, which must be certain.

// A recogniser writes words for any sound, but is seldom sure of them. Below the first of these, even "Yeah" or "Thank
// you" is only what it writes when it has no idea.
constexpr float kLeastConfidence = 0.04F, kConfidenceToStop = 0.15F, kConfidenceToInterrupt = 0.6F;

Note kind_of_note(std::string_view note) {
  constexpr auto kCoughs = std::to_array<std::string_view>(
      {"cough", "laugh", "sneez", "sigh", "gasp", "sniff", "chuckl", "giggl", "throat", "breath", "groan",
       "grunt", "hust",  "lach",  "risa", "rire", "tos",   "touss",  "смех",  "кашл",   "笑",     "咳"});
  const std::vector<std::string> words = spoken_words(note);
  for (const std::string& word : words) {
    if (word.starts_with("blank") || word == "silence") return Note::none;
    if (std::ranges::any_of(kCoughs, [&](std::string_view stem) { return word.starts_with(stem); })) return Note::cough;
  }
  return Note::unclear;
}

// That of the first token outside any note.
float first_word_probability(const Segment& segment) {
  std::string text;
  for (const TimedToken& token : segment.tokens) {
    if (token.special) continue;
    text += token.bytes;
    if (!read_glance(text).words.empty()) return token.probability;
  }
  return 0;
}

}  // namespace

bool is_credible(const Glance& glance) { return !is_only_noise(glance.words) && glance.confidence >= kLeastConfidence; }

Glance read_glance(std::string_view text) {
  Glance glance;
  std::string said;
  for (std::size_t open = 0; (open = text.find_first_of("([*")) != std::string_view::npos;) {
    const std::size_t close = std::min(text.find_first_of(")]*", open + 1), text.size() - 1);
    glance.note = std::max(glance.note, kind_of_note(text.substr(open, close + 1 - open)));
    said.append(text.substr(0, open)) += ' ';
    text.remove_prefix(close + 1);
  }
  glance.words = spoken_words(said.append(text));
  return glance;
}

Intent intent_of(const Glance& glance, std::span<const std::string> reply, bool is_sustained) {
  if (glance.words.empty() && glance.note == Note::unclear) return is_sustained ? Intent::interruption : Intent::none;
  if (is_only_noise(glance.words)) return Intent::none;
  std::vector<std::string> words = without_small_words(glance.words, glance.language, glance.ending);
  if (words.empty() && glance.confidence >= kLeastConfidence) return Intent::backchannel;
  if (words.empty()) return is_sustained ? Intent::interruption : Intent::none;

  // An echo is often misheard in part. The user may also come in after it.
  constexpr int kLastWords = 3;
  const auto is_new = [&](const std::string& word) { return std::ranges::count(reply, word) == 0; };
  const bool is_repeated = 3 * std::ranges::count_if(words, is_new) <= std::ssize(words);
  const bool ends_anew = words.size() > kLastWords && std::all_of(words.end() - kLastWords, words.end(), is_new);
  std::erase_if(words, std::not_fn(is_new));
  const bool says_stop = asks_to_stop(words, glance.language);
  if (is_repeated && !ends_anew && !says_stop) return Intent::repetition;

  const bool is_sure = glance.confidence >= (says_stop ? kConfidenceToStop : kConfidenceToInterrupt);
  return is_sustained || is_sure ? Intent::interruption : Intent::none;
}

void Interjection::hear(float speech) {
  certain_in_a_row_ = speech >= kCertainSpeech ? certain_in_a_row_ + 1 : 0;
  has_been_certain_ |= certain_in_a_row_ >= kSustained;
  if (speech >= (voiced_ < kMurkyFirstLook ? kLikelySpeech : kClearSpeech)) ++unseen_;
  if (speech >= kClearSpeech) ++voiced_;
}

// Sound that arrives in a burst may be looked at only after its end. Without any words, the VAD must have had no doubt.
bool Interjection::is_sustained() const {
  return has_been_certain_ || (!glance_.words.empty() && voiced_ >= kSustained && certain_in_a_row_ >= kGoingOn);
}

bool Interjection::is_due(Ending ending, bool is_behind) const {
  if (is_looking()) return false;
  if (ending == Ending::whole) return voiced_ >= kShortestWord && (unseen_ > 0 || ending_ == Ending::cut_off);
  if (voiced_ < kFirstLook) return voiced_ >= kMurkyFirstLook && unseen_ >= kFirstLook;
  // The longer a sound has meant nothing, the less likely the next moment is to change that.
  const int interval = is_behind ? kLongestInterval : std::clamp(voiced_ / 4, kShortestInterval, kLongestInterval);
  return unseen_ >= interval;
}

void Interjection::look(Transcriber& transcriber, TranscribeOptions options, std::span<const float> samples,
                        Ending ending) {
  options.prompt = options.hotwords = "";  // A recogniser that hears no words tends to repeat its hints.
  options.suppress_non_speech = false;     // Kept from writing "(coughs)", it would invent words instead.
  recording_ = transcriber.glance(hasty(std::move(options)), samples);
  unseen_ = 0;
  ending_ = ending;
}

bool Interjection::collect() {
  if (!is_looking() || !recording_->done()) return false;
  std::string text;
  float confidence = 0;
  for (const Segment& segment : recording_->take_segments()) {
    text += segment.text;
    confidence = std::max(confidence, first_word_probability(segment) * (1 - segment.no_speech_probability));
  }
  Glance read = read_glance(text);
  glance_ = {std::move(read.words), recording_->language(), confidence, ending_, read.note};
  recording_.reset();
  if (glance_.note == Note::cough && glance_.words.empty()) {  // None of the sound so far was speech.
    voiced_ = certain_in_a_row_ = 0;
    has_been_certain_ = false;
  }
  return true;
}

}  // namespace myna::voice
