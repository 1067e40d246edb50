#include "tts/kokoro/kokoro.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <ranges>
#include <set>
#include <utility>

#include "core/error.h"
#include "text/characters.h"
#include "text/utf8.h"
#include "tts/kokoro/phonemes.h"
#include "tts/kokoro/phrase_job.h"
#include "tts/kokoro/voices.h"
#include "tts/phonemes/phrases.h"

namespace myna {
namespace kokoro {
namespace {

// In phonemes, of which about 16 make a second. A phrase's samples all come at its end, so someone who is waiting for
// the first gets a shorter one, if a clause ends in time.
constexpr double kLongestPhrase = 320;
constexpr std::size_t kLongestFirstPhrase = 100;
constexpr std::size_t kShortestFirstPhrase = 20;

std::size_t first_phrase_length(std::u32string_view phonemes) {
  constexpr std::u32string_view kClauseEnds = U",;:—…!?.";
  if (phonemes.size() <= kLongestFirstPhrase) return phonemes.size();
  std::size_t mark = phonemes.find_last_of(kClauseEnds, kLongestFirstPhrase);
  if (mark < kShortestFirstPhrase || mark > kLongestFirstPhrase)
    mark = phonemes.find_first_of(kClauseEnds, kLongestFirstPhrase);
  return std::min(phonemes.find(U' ', mark), phonemes.size());
}

// The network puts about 0.3 s of silence before a phrase and 0.45 s after it, but pauses are the synthesizer's to
// make.
std::span<const float> without_long_silences(std::span<const float> samples) {
  constexpr std::ptrdiff_t kBefore = kSampleRate / 20, kAfter = kSampleRate / 8;
  const auto is_heard = [](float sample) { return std::abs(sample) > 0.004F; };
  const auto first = std::ranges::find_if(samples, is_heard);
  if (first == samples.end()) return samples;
  const auto end = std::ranges::find_if(samples | std::views::reverse, is_heard).base();
  return {first - std::min(kBefore, first - samples.begin()), end + std::min(kAfter, samples.end() - end)};
}

void append_unclipped(std::span<const float> phrase, std::vector<float>& samples) {
  constexpr float kCeiling = 0.95F;
  float peak = kCeiling;
  for (const float sample : phrase) peak = std::max(peak, std::abs(sample));
  for (const float sample : phrase) samples.push_back(sample * (kCeiling / peak));
}

class KokoroSynthesizer : public SentenceSynthesizer {
 public:
  KokoroSynthesizer(Ops& ops, const Network& network, const VoiceOptions& options)
      : ops_(ops),
        network_(network),
        language_(choose_language(options.language, options.preset)),
        voice_(options.clone),
        speed_(options.speed),
        is_awaited_(options.is_live) {}

  std::string phonemizer_language() const override { return std::string(language_.code); }

  void begin(std::string_view piece, std::uint64_t seed) override {
    const std::u32string phonemes = phonemes_of(language_, piece);
    const std::size_t first = std::exchange(is_awaited_, false) ? first_phrase_length(phonemes) : 0;
    const auto limit = static_cast<std::size_t>(kLongestPhrase * std::min(speed_, 1.0));
    job_.reset();
    phrases_.clear();
    add_phrases(phonemes.substr(0, first), limit, phrases_);
    add_phrases(phonemes.substr(first), limit, phrases_);
    next_ = 0;
    random_.seed(seed);
    normal_.reset();
  }

  bool step(std::vector<float>& samples) override {
    if (next_ == phrases_.size()) return false;
    if (!job_) {
      start_job(phrases_[next_]);
      return true;
    }
    std::vector<float> phrase;
    if (job_->step(phrase)) return true;
    append_unclipped(without_long_silences(phrase), samples);
    job_.reset();
    return ++next_ < phrases_.size();
  }

 private:
  void start_job(std::u32string_view phonemes) {
    if (phonemes.starts_with(U' ')) phonemes.remove_prefix(1);
    if (phonemes.ends_with(U' ')) phonemes.remove_suffix(1);
    std::vector<int> ids = phoneme_ids(phonemes, [this](char32_t phoneme) {
      if (!characters::is_alphanumeric(phoneme) || !reported_.insert(phoneme).second) return;
      warn(fmt::format("Kokoro has no sound for the phoneme {}, which is left out", to_utf8(phoneme)));
    });
    // A phrase of n phonemes takes style n - 1.
    const int row = std::clamp(static_cast<int>(ids.size()) - 3, 0, kVoiceStyles - 1);
    const std::span style = std::span(voice_->speaker_vector).subspan(row * kVoiceStyleWidth, kVoiceStyleWidth);
    job_.emplace(ops_, network_, std::move(ids), style, static_cast<float>(speed_), [this](std::span<float> values) {
      for (float& value : values) value = normal_(random_);
    });
  }

  Ops& ops_;
  const Network& network_;
  const Language& language_;
  std::shared_ptr<const ClonedVoice> voice_;
  double speed_;
  bool is_awaited_;  // A listener has heard nothing yet.

  std::vector<std::u32string> phrases_;
  std::size_t next_ = 0;
  std::optional<PhraseJob> job_;
  std::mt19937_64 random_;
  std::normal_distribution<float> normal_;
  std::set<char32_t> reported_;  // Each missing phoneme gets one warning.
};

class KokoroModel : public SpeechModel {
 public:
  KokoroModel(Network network, const std::filesystem::path& path)
      : network_(std::move(network)),
        abilities_{.sample_rate = kSampleRate,
                   .presets = {published_voices().begin(), published_voices().end()},
                   .paces_itself = true,
                   .blends_voices = true} {
    for (const auto& [name, file] : voices_beside(path)) {
      if (std::ranges::count(abilities_.presets, name) == 0) abilities_.presets.push_back(name);
    }
  }

  const SpeechAbilities& abilities() const override { return abilities_; }

  std::unique_ptr<SentenceSynthesizer> sentence_synthesizer(Ops& ops, const VoiceOptions& options) const override {
    require(options.clone && options.clone->speaker_vector.size() == std::size_t{kVoiceStyles} * kVoiceStyleWidth,
            "Kokoro needs one of its own voices");
    require(options.instruction.empty(), "Kokoro follows no instructions; that needs Qwen3-TTS");
    require_in_range(options, kVoiceFields);
    return std::make_unique<KokoroSynthesizer>(ops, network_, options);
  }

  ClonedVoice clone(Ops&, std::span<const float>, std::string) const override {
    fail("Kokoro cannot clone a voice; that needs Qwen3-TTS");
  }

 private:
  Network network_;
  SpeechAbilities abilities_;
};

}  // namespace
}  // namespace kokoro

std::unique_ptr<SpeechModel> load_kokoro(Ops& ops, const ModelFile& file, const std::filesystem::path& path,
                                         Precision precision) {
  // A missing espeak-ng shows now, and the first text need not wait for it.
  kokoro::phonemes_of(kokoro::choose_language("", ""), "");
  return std::make_unique<kokoro::KokoroModel>(kokoro::load_network(ops, file, precision), path);
}

}  // namespace myna
