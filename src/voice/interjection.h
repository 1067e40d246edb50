#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asr/transcriber.h"
#include "voice/small_words.h"

namespace myna::voice {

enum class Intent : std::uint8_t {
  none,         // A cough or a laugh, or too little to tell.
  backchannel,  // "Yeah" or "mm-hm".
  repetition,   // The reply's own words, which are most likely its echo.
  interruption,
};

// What Whisper writes in brackets, as subtitles do, for sound in which it hears no words.
enum class Note : std::uint8_t {
  none,
  unclear,  // Such as "[inaudible]" or "[Music]", which it also writes for the first moment of a sentence.
  cough,    // Or a laugh, a sneeze or the like.
};

// What a quick look at some speech made of it.
struct Glance {
  std::vector<std::string> words;  // As `spoken_words` gives them.
  std::string language;
  float confidence = 1;  // That it is speech, and starts with that word.
  Ending ending = Ending::whole;
  Note note = Note::none;
};

bool is_credible(const Glance& glance);  // It has words, and they are no mere guess at a noise.

Glance read_glance(std::string_view text);  // Its words and its note.

// `reply` has the words that could have echoed meanwhile. `is_sustained` says that a clear voice has lasted longer than
// most backchannels do, and goes on.
Intent intent_of(const Glance& glance, std::span<const std::string> reply, bool is_sustained);

// Sound during a reply, which is looked at again and again until it shows what it means.
class Interjection {
 public:
  explicit Interjection(std::int64_t onset) : onset_(onset) {}

  std::int64_t onset() const { return onset_; }  // In samples.
  void hear(float speech);                       // The VAD's probability for the next frame.

  // Enough speech has come that no look has seen. A listener that is behind the speaker looks less often.
  bool is_due(Ending ending, bool is_behind) const;
  void look(Transcriber& transcriber, TranscribeOptions options, std::span<const float> samples, Ending ending);

  bool is_looking() const { return recording_ != nullptr; }
  bool collect();  // True if the transcriber has just finished the look.
  const Glance& glance() const { return glance_; }
  bool is_sustained() const;

 private:
  std::int64_t onset_;
  int voiced_ = 0;  // Frames that are clearly speech.
  int certain_in_a_row_ = 0;
  bool has_been_certain_ = false;    // For as long as a word takes.
  int unseen_ = 0;                   // Those since the last look.
  Ending ending_ = Ending::cut_off;  // Of that look.
  std::shared_ptr<Recording> recording_;
  Glance glance_;
};

}  // namespace myna::voice
