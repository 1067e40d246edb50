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

// Durations are in seconds.
struct LiveOptions {
  double phrase_pause = 0.5;
  double guess_interval = 0.7;
  double max_phrase = 15;
};

inline constexpr std::tuple kLiveFields{
    field("phrase_pause", &LiveOptions::phrase_pause, rule::Seconds{0.001, 30}, "The silence that ends a phrase"),
    field("guess_interval", &LiveOptions::guess_interval, rule::Seconds{0, 30},
          "New speech between guesses at the open phrase; 0 means no guesses"),
    field("max_phrase", &LiveOptions::max_phrase, rule::Seconds{1, 30},
          "Speech with no such pause is cut at its best break by this length")};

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
