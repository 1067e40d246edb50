#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>

#include "audiobook/subtitles.h"
#include "core/warning.h"
#include "documents/document.h"
#include "tts/synthesizer.h"

namespace myna {

struct LoadedSpeechModel;

struct AudiobookProgress {
  enum class Stage : std::uint8_t {
    resuming,  // Once, if an earlier run has left some of the work done.
    speaking,
    writing,
  };

  Stage stage = Stage::speaking;
  double fraction = 0;
  double seconds = 0;  // Of sound.
};

struct AudiobookOptions {
  std::filesystem::path path;
  int rate = 0;      // 0: the model's.
  int bit_rate = 0;  // 0: one that suits the rate.
  SpeechOptions speech;
  SubtitleOptions subtitles;

  WarningSink warn;
  std::function<void(const AudiobookProgress&)> on_progress;
};

// Writes an M4B file, which appears only when it is whole. If an earlier call with the same text, voice and options was
// interrupted, this goes on from there, and the file is the same as if it had not been.
//
// Pass the only reference to `model`: the file's index then takes the place of its weights in memory.
void write_audiobook(const Document& document, std::shared_ptr<LoadedSpeechModel> model, AudiobookOptions options);

}  // namespace myna
