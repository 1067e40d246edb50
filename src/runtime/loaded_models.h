#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "asr/recognizer.h"
#include "asr/transcriber.h"
#include "asr/vad/silero.h"
#include "llm/chat/chat.h"
#include "runtime/embedding_batch.h"
#include "runtime/loader.h"
#include "runtime/running_texts.h"
#include "runtime/scheduler.h"
#include "tts/qwen/codec/codec.h"
#include "tts/synthesizer.h"

// Models with the pipelines that their jobs share. Any thread may read what is const, and only the scheduler's thread
// touches the rest.
namespace myna {

class Diarizer;
class SmartTurn;

// A pipeline as a batch. It is made when first used, so that one which no job needs costs no memory.
template <class Pipeline>
class Shared final : public Batch {
 public:
  explicit Shared(std::function<std::unique_ptr<Pipeline>()> make) : make_(std::move(make)) {}

  Pipeline& operator*() {
    if (!pipeline_) pipeline_ = make_();
    return *pipeline_;
  }
  Pipeline* operator->() { return &**this; }

  bool step() override { return pipeline_ && pipeline_->step(); }

 private:
  std::function<std::unique_ptr<Pipeline>()> make_;
  std::unique_ptr<Pipeline> pipeline_;
};

// Live jobs have a pipeline of their own, or they would wait behind bulk work inside it.
template <class Pipeline>
struct Lanes {
  explicit Lanes(const std::function<std::unique_ptr<Pipeline>()>& make) : live(make), bulk(make) {}

  Shared<Pipeline> live, bulk;
};

// Each model has its own Ops, so that it can load while the scheduler runs others, and its temporaries are freed with
// it. The constructors are in loader.cpp.
struct LoadedModel {
  LoadedModel(ModelSpec wanted, const LoadContext& context);
  virtual ~LoadedModel() = default;

  Precision precision() const { return precision_for(spec, device); }

  const ModelSpec spec;
  const std::string name;  // For messages and for a server's clients.
  const Device device;
  const std::filesystem::path path;
  const std::unique_ptr<Ops> ops;
};

struct LoadedVad : LoadedModel {
  LoadedVad(const ModelSpec& wanted, const LoadContext& context);

  const SileroVad model;
};

struct LoadedDiarizer : LoadedModel {
  LoadedDiarizer(const ModelSpec& wanted, const LoadContext& context);

  const std::shared_ptr<const Diarizer> model;
};

struct LoadedRecognizer : LoadedModel {
  LoadedRecognizer(const ModelSpec& wanted, const LoadContext& context);

  // Only conversations need it, so the first call loads it. A front makes that call on its own thread.
  const SmartTurn& turn_model() const;

  // The same holds for the model that labels speakers, which may have to be downloaded.
  std::shared_ptr<LoadedDiarizer> diarizer(const HubSettings& hub) const;
  std::shared_ptr<LoadedDiarizer> diarizer() const { return diarizer(hub_); }

  const SileroVad vad;
  const std::unique_ptr<const Recognizer> model;
  Lanes<Transcriber> transcribers;

 private:
  const HubSettings hub_;  // It has none of the load's callbacks.
  mutable std::mutex turn_model_mutex_, diarizer_mutex_;
  mutable std::shared_ptr<const SmartTurn> turn_model_;
  mutable std::shared_ptr<LoadedDiarizer> diarizer_;
  mutable std::string diarizer_failure_;
  mutable std::chrono::steady_clock::time_point next_diarizer_attempt_;
};

struct LoadedLanguageModel : LoadedModel {
  LoadedLanguageModel(const ModelSpec& wanted, const LoadContext& loading);

  // The template is parsed at first use, so that a model whose own is broken can still continue a text.
  const Chat& chat() const;

  GeneratorOptions generator_options() const;

  const std::unique_ptr<const LanguageModel> draft;  // May be null. It loads first, because it cannot be split.
  const LanguageModel model;                         // Its `sampling` includes the spec's.
  const int context;                                 // The most tokens in a text, unless free memory holds fewer.
  Lanes<Generator> generators;
  RunningTexts running_texts;  // Any thread may use it.

 private:
  mutable std::mutex chat_mutex_;
  mutable std::optional<Chat> chat_;
};

struct LoadedSpeechModel : LoadedModel {
  LoadedSpeechModel(const ModelSpec& wanted, const LoadContext& context);

  const std::unique_ptr<const SpeechModel> model;
  const HubSettings hub;  // For voices that are downloaded when first asked for. It has none of the load's callbacks.
  Lanes<Synthesizer> synthesizers;
};

// An embedding model or a reranker.
struct LoadedEmbedder : LoadedModel {
  LoadedEmbedder(const ModelSpec& wanted, const LoadContext& context);

  const Embedder model;
  EmbeddingBatch batch;
};

// A command needs only one half of a codec, so each half is read when it is asked for.
struct LoadedCodec : LoadedModel {
  using LoadedModel::LoadedModel;

  CodecEncoder read_encoder() const { return load_codec_encoder(*ops, path); }
  CodecDecoder read_decoder() const { return load_codec_decoder(*ops, path, precision()); }
};

}  // namespace myna
