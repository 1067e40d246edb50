#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "asr/transcriber.h"
#include "asr/vad/silero.h"
#include "asr/whisper/model.h"
#include "llm/chat/chat.h"
#include "llm/split/split_options.h"
#include "runtime/embedding_batch.h"
#include "runtime/scheduler.h"
#include "tts/synthesizer.h"

// Models with the pipelines that their jobs share. Any thread may read what is const; the rest is the scheduler's.
namespace myna {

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

// Each model has its own Ops. So it loads while the scheduler runs others, and its temporaries are freed with it.
struct LoadedModel {
  LoadedModel(std::string served_name, std::unique_ptr<Ops> own_ops)
      : name(std::move(served_name)), ops(std::move(own_ops)) {}
  virtual ~LoadedModel() = default;

  const std::string name;
  const std::unique_ptr<Ops> ops;
};

// What any model is loaded from, and how.
struct ModelSource {
  std::string name;
  std::filesystem::path path;
  std::function<std::unique_ptr<Ops>()> make_ops;
  Precision precision = Precision::int8;
  int context = 0;
  int streams = 1;
  SplitOptions split;
};

struct LoadedVad : LoadedModel {
  explicit LoadedVad(const ModelSource& source);  // With no path, the one that is built in.

  const SileroVad model;
};

struct LoadedWhisper : LoadedModel {
  explicit LoadedWhisper(const ModelSource& source);

  const SileroVad vad;
  const Whisper model;
  Lanes<Transcriber> transcribers;
};

struct LoadedLanguageModel : LoadedModel {
  explicit LoadedLanguageModel(const ModelSource& source);

  const LanguageModel model;
  const Chat chat;
  Lanes<Generator> generators;
};

struct LoadedSpeechModel : LoadedModel {
  explicit LoadedSpeechModel(const ModelSource& source);

  const std::unique_ptr<const SpeechModel> model;
  Lanes<Synthesizer> synthesizers;
};

struct LoadedEmbedder : LoadedModel {
  explicit LoadedEmbedder(const ModelSource& source);

  const Embedder model;
  EmbeddingBatch batch;
};

}  // namespace myna
