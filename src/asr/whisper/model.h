#pragma once

#include <array>
#include <filesystem>
#include <span>

#include "asr/whisper/config.h"
#include "asr/whisper/decoder.h"
#include "asr/whisper/encoder.h"
#include "asr/whisper/features.h"
#include "asr/whisper/vocabulary.h"

namespace myna {

struct WhisperCheckpoint;

// A loaded model. It never changes, so any number of transcribers may share it.
struct Whisper {
  // `path` is a Hugging Face folder, whisper.cpp's .bin or a GGUF file.
  Whisper(Ops& ops, const std::filesystem::path& path, Precision precision);

  // Of caches with room for that many sequences of the greatest length.
  CacheShape audio_cache_shape(int windows) const;
  CacheShape text_cache_shape(int texts) const;

  struct Clip {
    std::span<const float> samples;
    KvSequence* audio;  // Empty.
  };

  // Runs the encoder on `frames` frames of each clip's samples and of the silence after them, into its `audio`.
  void listen(Ops& ops, std::span<const Clip> clips, int frames) const;
  void listen(Ops& ops, std::span<const float> samples, int frames, KvSequence& audio) const {
    listen(ops, std::array{Clip{samples, &audio}}, frames);
  }

  WhisperConfig config;
  Precision precision;
  Vocabulary vocabulary;
  WhisperFeatures features;
  WhisperEncoder encoder;
  WhisperDecoder decoder;

 private:
  Whisper(Ops& ops, const WhisperCheckpoint& checkpoint, Precision precision);
  Whisper(Ops& ops, const WhisperCheckpoint& checkpoint, Precision precision, const Weights& weights);
};

}  // namespace myna
