#pragma once

#include <string>

#include "asr/live_captioner.h"
#include "asr/saved/conversion.h"
#include "hub/settings.h"
#include "llm/chat/chat.h"
#include "myna.h"
#include "quantize/quantization.h"
#include "runtime/jobs/transcription.h"
#include "runtime/model_spec.h"
#include "tts/synthesizer.h"

// What each call of myna.h is asked to do. Each `read_options` lays a caller's struct, which may be null, over an
// order.
namespace myna::capi {

struct ModelOrder {
  ModelSpec spec;
  HubSettings hub;
};

struct TranscriptionOrder {
  TranscriptionRequest request;
  LiveOptions live;
  const FormatInfo* format = nullptr;  // Of the document, if one is wanted.
  bool is_live = false;
};

struct ConversionOrder {
  ConversionOptions options;
  const FormatInfo* format = nullptr;  // Of the document, if one is wanted.
};

struct DetectionOrder {
  AudioReaderOptions audio;
  VadOptions vad;
};

struct DiarizationOrder {
  AudioReaderOptions audio;
  SpeakerRequest request;
};

struct SpeechOrder {
  SpeechOptions speech;
  const myna_audio* clone = nullptr;
  std::string clone_transcript;
};

struct GenerationOrder {
  ChatRequest request;
  bool is_chat = false;
};

void read_options(const myna_model_options* given, ModelOrder& order);
void read_options(const myna_transcribe_options* given, TranscriptionOrder& order);
void read_options(const myna_convert_options* given, ConversionOrder& order);
void read_options(const myna_vad_options* given, DetectionOrder& order);
void read_options(const myna_diarize_options* given, DiarizationOrder& order);
void read_options(const myna_speech_options* given, SpeechOrder& order);
void read_options(const myna_generate_options* given, GenerationOrder& order);
void read_options(const myna_quantize_options* given, QuantizeOptions& order);

// Opens a caller's recording. Its own offset and duration take the place of those in `options`.
AudioInput open_audio(const myna_audio* given, AudioReaderOptions options);

}  // namespace myna::capi
