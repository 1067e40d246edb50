#include <algorithm>
#include <cmath>

#include "asr/transcriber.h"
#include "asr/whisper/checkpoint.h"
#include "asr/whisper/language_tokens.h"
#include "asr/whisper/model.h"
#include "core/error.h"
#include "quantize/calibration/workload.h"

namespace myna {
namespace {

// A window is transcribed once. From then on the decoder reads that text in one pass.
class WhisperWorkload : public Workload {
 public:
  WhisperWorkload(Ops& ops, const WhisperCheckpoint& checkpoint, std::span<const float> audio,
                  const WorkloadOptions& options)
      : ops_(ops), model_(ops, checkpoint, options.precision) {
    require(!audio.empty(), "the audio is empty, expected some speech");
    const std::size_t length = model_.config.audio_context * WhisperConfig::kFrameSamples;
    std::vector<std::span<const float>> all;
    for (std::size_t first = 0; first < audio.size(); first += length)
      all.push_back(audio.subspan(first, std::min(length, audio.size() - first)));
    for (const auto samples : spread_evenly(all, options.max_samples))
      windows_.push_back({{samples.begin(), samples.end()}});
  }

  int samples() const override { return static_cast<int>(windows_.size()); }

  void run(int sample, int /*stage*/) override {
    const ScratchScope scratch(ops_);
    logits(windows_[sample]);
  }

  Tensor probe() override { return logits(windows_.front()); }

 private:
  struct Window {
    std::vector<float> samples;
    std::vector<int> tokens;
  };

  // Calibration does not see this, since the search tries many texts that it then drops.
  std::vector<Segment> transcribe(std::span<const float> samples) {
    const Ops::LinearObserver observer = ops_.observe_linear_inputs({});
    Transcriber transcriber(ops_, model_, nullptr);
    const auto recording = transcriber.open({.vad = std::nullopt});
    recording->push(samples);
    recording->finish();
    while (transcriber.step()) continue;
    ops_.observe_linear_inputs(observer);
    return recording->take_segments();
  }

  std::vector<int> tokens_of(const std::vector<Segment>& segments) const {
    constexpr double kTimeTokensPerSecond = 50;
    const Vocabulary& vocabulary = model_.vocabulary;
    const auto time = [&](double seconds) {
      const auto index = static_cast<int>(std::lround(seconds * kTimeTokensPerSecond));
      return vocabulary.first_time + std::clamp(index, 0, Vocabulary::kTimeTokens - 1);
    };
    std::vector<int> tokens{vocabulary.start};
    if (model_.config.multilingual() && !segments.empty()) {
      tokens.push_back(vocabulary.first_language + whisper_language_index(segments.front().language));
      tokens.push_back(vocabulary.transcribe);
    }
    for (const Segment& segment : segments) {
      tokens.push_back(time(segment.start));
      std::ranges::copy(vocabulary.encode(segment.text), std::back_inserter(tokens));
      tokens.push_back(time(segment.end));
    }
    tokens.resize(std::min<std::size_t>(tokens.size(), model_.config.text_context));
    return tokens;
  }

  Tensor logits(Window& window) {
    if (window.tokens.empty()) window.tokens = tokens_of(transcribe(window.samples));
    KvSequence audio(std::make_shared<KvCache>(ops_, model_.audio_cache_shape(1)));
    KvSequence text(std::make_shared<KvCache>(ops_, model_.text_cache_shape(1)));
    model_.encode(ops_, window.samples, model_.config.audio_context, audio);
    DecoderBatch batch;
    batch.add_text(ops_, window.tokens, text);
    batch.add_audio(audio);
    return model_.decoder.logits(ops_, model_.decoder(ops_, batch));
  }

  Ops& ops_;
  Whisper model_;
  std::vector<Window> windows_;
};

}  // namespace

std::unique_ptr<Workload> whisper_workload(Ops& ops, const SourceModel& model, std::span<const float> audio,
                                           const WorkloadOptions& options) {
  const WhisperCheckpoint checkpoint(model.path, open_model_file(model.path), model.vocabulary_source);
  return std::make_unique<WhisperWorkload>(ops, checkpoint, audio, options);
}

}  // namespace myna
