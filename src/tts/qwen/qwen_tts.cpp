#include "tts/qwen/qwen_tts.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "tts/qwen/codec/codec.h"
#include "tts/qwen/qwen_synthesizer.h"
#include "tts/qwen/speaker_encoder.h"

namespace myna {
namespace {

constexpr int kMostClipSeconds = 60;

void check_clip(std::span<const float> samples) {
  constexpr float kFaintest = 0.005F;
  require(std::ssize(samples) <= kMostClipSeconds * kCodecRate, "the clip is {} s long, expected at most {} s",
          divide_up<std::size_t>(samples.size(), kCodecRate), kMostClipSeconds);
  require(std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }),
          "the clip has a sample that is not a finite number");
  require(std::ranges::any_of(samples, [](float sample) { return std::abs(sample) > kFaintest; }),
          "the clip is silent, so there is no voice to clone");
}

// The talker goes on from where the clip stops. Unless that is in a pause, it first finishes the last word.
std::vector<float> ending_in_silence(std::span<const float> samples) {
  constexpr std::size_t kFade = kCodecRate / 100;
  std::vector<float> padded(samples.begin(), samples.end());
  for (std::size_t i = 0; i < std::min(kFade, samples.size()); ++i)
    padded[samples.size() - 1 - i] *= static_cast<float>(i) / kFade;
  padded.resize(samples.size() + kCodecRate / 2);
  return padded;
}

class QwenTts : public SpeechModel {
 public:
  QwenTts(Ops& ops, const std::filesystem::path& path, Precision precision)
      : path_(absolute(path)),
        checkpoint_(QwenCheckpoint::open_model(path)),
        decoder_(load_codec_decoder(ops, path, precision)),
        network_(load_talker(ops, checkpoint_, precision)),
        vocabulary_(checkpoint_, network_.config.text_vocabulary) {
    const QwenTtsConfig& config = network_.config;
    const CodecDecoderConfig& codec = decoder_.config();
    require(config.codebooks == codec.codebooks && config.codebook_size == codec.codebook_size,
            "{}: a frame has {} codes below {}, but the codec takes {} below {}", path.string(), config.codebooks,
            config.codebook_size, codec.codebooks, codec.codebook_size);
    abilities_ = {
        .sample_rate = kCodecRate, .clones = config.clones(), .follows_instructions = config.follows_instructions()};
    for (const auto& [name, preset] : config.presets) abilities_.presets.push_back(name);
  }

  const SpeechAbilities& abilities() const override { return abilities_; }

  std::unique_ptr<SentenceSynthesizer> sentence_synthesizer(Ops& ops, const VoiceOptions& options) const override {
    return std::make_unique<QwenSynthesizer>(ops, network_, vocabulary_, decoder_, options);
  }

  MappedFiles files_in_use() const override { return checkpoint_.file.storage; }

  // Cloning is rare, so the two encoders are loaded only for as long as it takes.
  ClonedVoice clone(Ops& ops, std::span<const float> samples, std::string transcript) const override {
    require(abilities_.clones, "this model cannot clone a voice: only the Base models can");
    check_clip(samples);
    const Weights weights = checkpoint_.weights(ops, Precision::f32, "speaker_encoder.");
    ClonedVoice voice{encode_speaker(ops, weights["speaker_encoder"], network_.config.talker.width, samples)};
    weights.require_all_used();
    voice.transcript = punctuated(transcript);
    if (!voice.transcript.empty()) voice.codes = load_codec_encoder(ops, path_).encode(ops, ending_in_silence(samples));
    return voice;
  }

 private:
  std::filesystem::path path_;
  QwenCheckpoint checkpoint_;
  CodecDecoder decoder_;
  TalkerNetwork network_;
  QwenVocabulary vocabulary_;
  SpeechAbilities abilities_;
};

}  // namespace

std::unique_ptr<SpeechModel> load_qwen_tts(Ops& ops, const std::filesystem::path& path, Precision precision) {
  return std::make_unique<QwenTts>(ops, path, precision);
}

}  // namespace myna
