#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "asr/options.h"
#include "asr/transcript.h"

namespace myna {

class Ops;
class Recognizer;
class SileroVad;

struct LiveOptions {
  double phrase_pause = 0.5;        // Seconds of silence that end a phrase.
  double tentative_interval = 0.7;  // Seconds of new speech between guesses at the open phrase. 0: no guesses.
  double max_phrase = 15;           // Speech with no such pause is cut at its best break by this length.
};

struct LiveUpdate {
  std::vector<Segment> committed;        // Final: never repeated or changed.
  std::optional<std::string> tentative;  // Replaces the last guess at what follows the committed text.
};

// Captions a stream while it arrives.
class LiveCaptioner {
 public:
  LiveCaptioner(Ops& ops, const Recognizer& recognizer, const SileroVad& vad, const TranscribeOptions& options,
                const LiveOptions& live = {});
  ~LiveCaptioner();

  // Push all that has arrived before stepping: a captioner that falls behind then skips guesses to catch up.
  void push(std::span<const float> samples);
  void finish();

  bool step();  // A short piece of work. False if there was none.
  LiveUpdate take_update();
  std::vector<std::string> take_warnings();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace myna
