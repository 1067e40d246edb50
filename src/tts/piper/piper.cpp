#include "tts/piper/piper.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <set>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "text/characters.h"
#include "text/utf8.h"
#include "tts/phonemes/espeak.h"
#include "tts/piper/phonemes.h"
#include "tts/piper/phrase_job.h"
#include "tts/piper/voice_config.h"

namespace myna {
namespace piper {
namespace {

// Piper scales a sentence to full peak, which needs all of it. Voices peak near 0.4, so this starts with a fixed gain,
// and lowers it for the rest of the piece wherever a sample would clip.
class Amplifier {
 public:
  void operator()(std::span<float> samples) {
    constexpr float kCeiling = 0.95F;
    for (float& sample : samples) {
      if (std::abs(sample) * gain_ > kCeiling) gain_ = kCeiling / std::abs(sample);
      sample *= gain_;
    }
  }

 private:
  float gain_ = 2;
};

class PiperSynthesizer : public SentenceSynthesizer {
 public:
  PiperSynthesizer(Ops& ops, const VoiceConfig& config, const Network& network, int speaker, double speed)
      : ops_(ops),
        config_(config),
        network_(network),
        delivery_{.speaker = speaker,
                  .length_scale = config.length_scale,
                  .duration_noise = config.duration_noise,
                  .latent_noise = config.latent_noise,
                  .speed = speed} {}

  std::string phonemizer_language() const override { return config_.language; }

  void begin(std::string_view piece, std::uint64_t seed) override {
    job_.reset();
    phrases_ = phrases_of(config_.espeak_voice, piece);
    next_ = 0;
    random_.seed(seed);
    normal_.reset();
    amplify_ = {};
  }

  bool step(std::vector<float>& samples) override {
    if (next_ == phrases_.size()) return false;
    if (!job_) {
      const auto noise = [this](std::span<float> values) {
        for (float& value : values) value = normal_(random_);
      };
      const auto on_missing = [this](char32_t phoneme) {
        if (!characters::is_alphanumeric(phoneme) || !reported_.insert(phoneme).second) return;
        warn(fmt::format("this voice has no sound for the phoneme {}, which is left out", to_utf8(phoneme)));
      };
      job_.emplace(ops_, network_, phoneme_ids(config_.symbols, phrases_[next_], on_missing), delivery_, noise);
      return true;
    }
    const std::size_t earlier = samples.size();
    job_->step(samples);
    amplify_(std::span(samples).subspan(earlier));
    if (!job_->done()) return true;
    job_.reset();
    return ++next_ < phrases_.size();
  }

 private:
  Ops& ops_;
  const VoiceConfig& config_;
  const Network& network_;
  Delivery delivery_;

  std::vector<std::u32string> phrases_;
  std::size_t next_ = 0;
  std::optional<PhraseJob> job_;
  std::mt19937_64 random_;
  std::normal_distribution<float> normal_;
  Amplifier amplify_;
  std::set<char32_t> reported_;  // Each missing phoneme gets one warning.
};

class PiperModel : public SpeechModel {
 public:
  PiperModel(const std::string& name, VoiceConfig config, Network network)
      : config_(std::move(config)),
        network_(std::move(network)),
        abilities_{.sample_rate = config_.sample_rate, .paces_itself = true} {
    for (const auto& [symbol, ids] : config_.symbols) {
      require(std::ranges::max(ids) < network_.encoder.symbols(), "{} has {} symbols, but its .json gives {} the id {}",
              name, network_.encoder.symbols(), excerpt(to_utf8(symbol)), std::ranges::max(ids));
    }
    for (const auto& [speaker, id] : config_.speakers) {
      require(id < network_.speaker_count(), "{} has {} speakers, but its .json gives {} the id {}", name,
              network_.speaker_count(), excerpt(speaker), id);
    }
    if (network_.speaker_count() == 1) return;
    abilities_.presets.resize(network_.speaker_count());
    for (int id = 0; id < network_.speaker_count(); ++id) abilities_.presets[id] = std::to_string(id);
    for (const auto& [speaker, id] : config_.speakers) abilities_.presets[id] = speaker;
  }

  const SpeechAbilities& abilities() const override { return abilities_; }

  std::unique_ptr<SentenceSynthesizer> sentence_synthesizer(Ops& ops, const VoiceOptions& options) const override {
    require(!options.clone, kCannotClone);
    require(options.instruction.empty(), "a Piper voice follows no instructions; that needs Qwen3-TTS");
    require_in_range(options, kVoiceFields);
    require_language(options.language);
    return std::make_unique<PiperSynthesizer>(ops, config_, network_, speaker_id(options.preset), options.speed);
  }

  ClonedVoice clone(Ops&, std::span<const float>, std::string) const override { fail(kCannotClone); }

 private:
  static constexpr std::string_view kCannotClone = "a Piper voice cannot clone another; that needs Qwen3-TTS";

  void require_language(const std::string& language) const {
    const std::vector<std::string>& names = config_.language_names;
    const std::string without_region = lower_case(language.substr(0, language.find_first_of("-_")));
    if (language.empty() || names.empty() || std::ranges::count(names, without_region) > 0) return;
    fail("this Piper voice speaks {}, not {}", excerpt(names.back()), excerpt(language));
  }

  int speaker_id(const std::string& preset) const {
    if (preset.empty()) return 0;
    const std::vector<std::string>& presets = abilities_.presets;
    require(!presets.empty(), "this Piper voice has one speaker, and so none called {}", excerpt(preset));
    const auto found = std::ranges::find(presets, preset);
    require(found != presets.end(), "this Piper voice has no speaker {}; it has {}, such as {}", excerpt(preset),
            presets.size(), excerpt(presets.front()));
    return static_cast<int>(found - presets.begin());
  }

  VoiceConfig config_;
  Network network_;
  SpeechAbilities abilities_;
};

}  // namespace
}  // namespace piper

std::unique_ptr<SpeechModel> load_piper(Ops& ops, const ModelFile& file, const std::filesystem::path& onnx,
                                        Precision precision) {
  piper::VoiceConfig config = piper::read_voice_config(onnx.string() + ".json");
  // A missing espeak-ng shows now, and the first text need not wait for it.
  espeak::pronounce(config.espeak_voice, "");
  return std::make_unique<piper::PiperModel>(file.name, std::move(config), piper::load_network(ops, file, precision));
}

}  // namespace myna
