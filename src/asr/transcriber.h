#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "asr/options.h"
#include "asr/transcript.h"

namespace myna {

class Ops;
class Recognizer;
class SileroVad;

// One recording on its way through a Transcriber: samples go in, and segments come out in order.
// Dropping the last reference cancels its work.
class Recording {
 public:
  virtual ~Recording() = default;

  virtual void push(std::span<const float> samples) = 0;  // Mono, at kSpeechRate.
  virtual void finish() = 0;                              // No more samples will come.

  virtual std::vector<Segment> take_segments() = 0;  // Those that became final since the last call.
  virtual bool done() const = 0;                     // Finished, and every segment is final.

  // No segment that is still to come starts within this many seconds of the pushed audio.
  virtual double settled() const = 0;

  // How much of the work is done, in seconds of pushed audio. It counts windows that are partly decoded, so it moves
  // evenly and runs ahead of settled(). It never goes back.
  virtual double progress() const = 0;

  virtual std::string language() const = 0;        // The main language so far, as an ISO code. Empty until it is known.
  virtual float language_probability() const = 0;  // 1 if it was given.

  // The language of the first final segment, and every change since.
  virtual std::vector<LanguageChange> language_changes() const = 0;

  virtual std::vector<std::string> take_warnings() = 0;
};

// Transcribes any number of recordings, whose windows it decodes together as one batch.
class Transcriber {
 public:
  // All three outlive the transcriber. `vad` may be null if no recording uses it.
  Transcriber(Ops& ops, const Recognizer& recognizer, const SileroVad* vad);
  ~Transcriber();

  // A stored recording's samples come as fast as they are wanted, so it pays to wait for enough to fill a GPU or many
  // cores.
  enum class Source : std::uint8_t { live, stored };

  // Throws if the options are invalid or do not suit the model.
  std::shared_ptr<Recording> open(const TranscribeOptions& options, Source source = Source::live);

  // One quick attempt at a moment of speech, which needs no VAD and is already finished. Its text is kept however
  // doubtful it is. The samples fit in a window.
  std::shared_ptr<Recording> glance(const TranscribeOptions& options, std::span<const float> samples);

  // Whether the batch has room, or else the VAD, if it runs ahead in the background. Pushing only while this holds
  // keeps memory flat.
  bool wants_audio() const;

  // How many samples can be pushed between two steps without making a long pause.
  int samples_of_a_step() const;

  // Does a short piece of work: encodes a window (on a GPU or many cores, several), or decodes one token of each. False
  // if there was none.
  bool step();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace myna
