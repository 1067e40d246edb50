#include "tts/qwen/prompt.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <ranges>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "text/utf8.h"
#include "tts/qwen/languages.h"

namespace myna {
namespace {

constexpr std::size_t kMostCharacters = 4096;  // Of an instruction or a transcript.
constexpr std::size_t kMostReferenceFrames = 1024;

const QwenTtsConfig::Preset* find_preset(const QwenTtsConfig& config, const VoiceOptions& options) {
  if (options.clone) return nullptr;
  if (options.preset.empty()) return config.presets.empty() ? nullptr : &config.presets.begin()->second;
  require(!config.presets.empty(), "this model has no preset voices, so not {}: its voice comes from {}",
          excerpt(options.preset), config.clones() ? "a clip" : "an instruction");
  const auto found = config.presets.find(lower_case(options.preset));
  require(found != config.presets.end(), "the voice is {}, expected one of {}", excerpt(options.preset),
          fmt::join(std::views::keys(config.presets), ", "));
  return &found->second;
}

std::optional<int> find_language(const QwenTtsConfig& config, std::string_view given,
                                 const QwenTtsConfig::Preset* preset) {
  std::string name = lower_case(given.empty() ? "auto" : given.substr(0, given.find_first_of("-_")));
  for (const auto& [code, english] : kQwenTtsLanguages) {
    if (name == code) name = english;
  }
  if (preset != nullptr && !preset->dialect.empty() && (name == "auto" || name == "chinese")) name = preset->dialect;
  if (name == "auto") return std::nullopt;
  require(config.languages.contains(name), "the language is {}, and Qwen3-TTS speaks {}", excerpt(given),
          fmt::join(std::views::keys(kQwenTtsLanguages), ", "));
  return config.languages.at(name);
}

std::string_view within_limit(std::string_view what, std::string_view text) {
  const std::size_t length = count_characters(text);
  require(length <= kMostCharacters, "the {} has {} characters, expected at most {}", what, length, kMostCharacters);
  return trim(text);
}

void check(const QwenTtsConfig& config, const ClonedVoice& clone) {
  require(config.clones(), "this model cannot use a cloned voice: only the Base models can");
  require(std::ssize(clone.speaker_vector) == config.talker.width,
          "the voice was cloned with another size of model: its vector has {} values, expected {}",
          clone.speaker_vector.size(), config.talker.width);
  const auto is_finite = [](float value) { return std::isfinite(value); };
  const auto is_code = [&](int code) { return code >= 0 && code < config.codebook_size; };
  require(std::ranges::all_of(clone.speaker_vector, is_finite), "the voice's vector has a value that is not finite");
  require(clone.codes.size() % config.codebooks == 0 && clone.codes.size() <= kMostReferenceFrames * config.codebooks &&
              std::ranges::all_of(clone.codes, is_code),
          "the voice is damaged: expected at most {} frames of {} codes below {}", kMostReferenceFrames,
          config.codebooks, config.codebook_size);
}

}  // namespace

TalkerVoice::TalkerVoice(const QwenTtsConfig& config, const QwenVocabulary& vocabulary, const VoiceOptions& options) {
  const auto add_text = [&](std::string_view text) {
    for (const int token : vocabulary.encode(text)) opening.push_back({token});
  };
  const auto add_id = [&](int id) { opening.push_back({config.text.pad, {id}}); };

  if (const std::string_view instruction = within_limit("instruction", options.instruction); !instruction.empty()) {
    require(config.follows_instructions(), "this model takes no instruction: only 1.7B CustomVoice and VoiceDesign do");
    opening.push_back({config.text.turn_start});
    add_text(fmt::format("user\n{}", instruction));
    opening.push_back({config.text.turn_end});
    add_text("\n");
  }
  opening.push_back({config.text.turn_start});
  add_text("assistant\n");

  const QwenTtsConfig::Preset* preset = find_preset(config, options);
  const std::optional<int> language = find_language(config, options.language, preset);
  add_id(language ? config.codec.think : config.codec.no_think);
  add_id(config.codec.think_start);
  if (language) add_id(*language);
  add_id(config.codec.think_end);

  has_speaker = preset != nullptr || options.clone;
  if (preset != nullptr) add_id(preset->id);
  if (const auto& clone = options.clone) {
    check(config, *clone);
    opening.push_back({.token = config.text.pad, .speaker_vector = clone->speaker_vector});
    feed = TextFeed::alongside;
    if (!clone->codes.empty()) reference_tokens = vocabulary.encode(within_limit("transcript", clone->transcript));
    if (!reference_tokens.empty()) reference_codes = clone->codes;
  }
  opening.push_back({config.text.start, {config.codec.pad}});
}

TalkerPrompt TalkerVoice::prompt(const QwenTtsConfig& config, std::span<const int> text) const {
  std::vector<int> tokens = reference_tokens;
  tokens.insert(tokens.end(), text.begin(), text.end());
  tokens.push_back(config.text.end);

  std::vector<TalkerRow> rows = opening;
  auto next = tokens.begin();
  while (feed == TextFeed::ahead && next != tokens.end()) rows.push_back({*next++, {config.codec.pad}});
  const auto add_sound = [&](std::vector<int> codes) {
    rows.push_back({next != tokens.end() ? *next++ : config.text.pad, std::move(codes)});
  };
  add_sound({config.codec.start});
  for (auto frame = reference_codes.begin(); frame != reference_codes.end(); frame += config.codebooks)
    add_sound({frame, frame + config.codebooks});
  return {std::move(rows), {next, tokens.end()}};
}

}  // namespace myna
