#pragma once

#include <array>
#include <filesystem>
#include <span>

#include "asr/recognizer.h"
#include "asr/whisper/config.h"
#include "asr/whisper/decoder.h"
#include "asr/whisper/encoder.h"
#include "asr/whisper/features.h"
#include "asr/whisper/vocabulary.h"

namespace myna {

struct WhisperCheckpoint;

// The KV caches of cross-attention and of self-attention.
struct WhisperCaches {
  std::shared_ptr<KvCache> audio, texts;
};

// OpenAI's encoder-decoder model, and its fine-tuned and distilled descendants.
struct Whisper final : Recognizer {
  // `path` is a Hugging Face folder, whisper.cpp's .bin or a GGUF file.
  Whisper(Ops& ops, const std::filesystem::path& path, Precision precision);
  Whisper(Ops& ops, const WhisperCheckpoint& checkpoint, Precision precision);

  const RecognizerAbilities& abilities() const override { return abilities_; }
  std::shared_ptr<RecordingState> open_recording(const TranscribeOptions& options) const override;
  std::unique_ptr<WindowBatch> open_batch(Ops& ops, int most_windows) const override;

  // The shapes of KV caches with room for that many sequences of the greatest length.
  CacheShape audio_cache_shape(int windows) const;
  CacheShape text_cache_shape(int texts) const;

  // The encoder frames for this many samples: a shortened context if that is safe and saves enough.
  int fitted_frames(int samples) const;

  struct Clip {
    std::span<const float> samples;
    KvSequence* audio;  // Empty.
  };

  // Runs the encoder on `frames` frames of each clip's samples and of the silence after them, into its `audio`.
  void encode(Ops& ops, std::span<const Clip> clips, int frames) const;
  void encode(Ops& ops, std::span<const float> samples, int frames, KvSequence& audio) const {
    encode(ops, std::array{Clip{samples, &audio}}, frames);
  }

  WhisperConfig config;
  Precision precision;
  Vocabulary vocabulary;
  WhisperFeatures features;
  WhisperEncoder encoder;
  WhisperDecoder decoder;

 private:
  Whisper(Ops& ops, const WhisperCheckpoint& checkpoint, Precision precision, const Weights& weights);

  RecognizerAbilities abilities_;
};

}  // namespace myna
