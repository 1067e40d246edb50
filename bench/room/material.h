#pragma once

#include <optional>
#include <string>
#include <vector>

#include "room/acoustics.h"
#include "room/sources.h"
#include "runtime/loaded_models.h"

namespace myna::room {

struct Clip {
  std::string text;
  Sound sound;
  int onset = 0, end = 0;  // Of its speech, in samples.
  int pause = 0;           // Where a hesitation was put in.
};

// The recordings that trials draw on.
struct Material {
  Material(const Sources& sources, LoadedRecognizer& recognizer, LoadedSpeechModel& voice,
           LoadedSpeechModel& other_voice);

  std::vector<Clip> replies;       // Synthesized.
  std::vector<Clip> commands;      // "Stop" and the like, in another synthetic voice.
  std::vector<Clip> sentences;     // Read by native and other speakers.
  std::vector<Clip> backchannels;  // From meetings.
  std::vector<Clip> coughs;        // With laughs and sneezes.
  std::vector<Sound> noises;
};

// The sentence with a pause between two of its words, as the recogniser times them. Empty if it has too few words.
std::optional<Clip> with_hesitation(Clip sentence, double seconds, Transcriber& transcriber, Random& random);

}  // namespace myna::room
