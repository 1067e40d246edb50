#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "asr/options.h"
#include "asr/recording_state.h"
#include "asr/windows/window_job.h"

namespace myna {

class Ops;

// What a recogniser can do. RecordingState refuses options that ask for more.
struct RecognizerAbilities {
  std::vector<std::string> languages;  // ISO 639 codes, as language_code_of gives them.
  bool translation = false;            // Into English.
  bool prompt = false;
  bool hotwords = false;
  bool grammar = false;
  bool speaker_turns = false;
  double longest_window = 30;  // Seconds of audio that it encodes at once.
};

// The windows that a recogniser is decoding together. They may belong to different recordings, and others join
// whenever there is room. A window's result must not depend on the rest of the batch.
class WindowBatch {
 public:
  virtual ~WindowBatch() = default;

  // How many windows it would encode together now. Zero means that it is full.
  virtual int wanted_windows() const = 0;

  // Starts and encodes as many of these waiting jobs as there is room for, from the first on, and returns whether it
  // took any. They all come from this recogniser's recordings, so it may cast them to its own type. It holds them by
  // weak pointers, because dropping a job cancels it.
  virtual bool admit(std::span<const std::shared_ptr<WindowJob>> jobs) = 0;

  // Does a short piece of decoding, such as one token of each window. Returns false if there was none to do.
  virtual bool step() = 0;
};

// A loaded model that turns windows of speech into segments. It never changes, so any number of transcribers may
// share it, and it outlives whatever it opens.
class Recognizer {
 public:
  virtual ~Recognizer() = default;

  virtual const RecognizerAbilities& abilities() const = 0;

  // Throws if the options are invalid or do not suit the model.
  virtual std::shared_ptr<RecordingState> open_recording(const TranscribeOptions& options) const = 0;

  // The batch holds at most `most_windows`, and fewer if memory is short.
  virtual std::unique_ptr<WindowBatch> open_batch(Ops& ops, int most_windows) const = 0;
};

}  // namespace myna
