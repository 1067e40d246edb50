#include "tts/piper/voice_config.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/json_file.h"
#include "text/utf8.h"

namespace myna::piper {
namespace {

using nlohmann::json;

constexpr int kMaxId = 1 << 20;

double number_within(const json& value, std::string_view what, double low, double high) {
  require(value.is_number(), "{} is {}, expected a number", what, value.type_name());
  const auto number = value.get<double>();
  require(low <= number && number <= high, "{} is {}, expected {} to {}", what, number, low, high);
  return number;
}

int id_of(const json& value) { return static_cast<int>(number_within(value, "an id", 0, kMaxId)); }

// Piper writes null for some of the settings that it lacks.
json optional_part(const json& object, const char* key) { return object.value(key, json()); }

SymbolIds read_symbols(const json& file) {
  std::set<std::string> clusters;
  for (const json& vowels : optional_part(file, "vowel_clusters")) {
    clusters.insert(fmt::to_string(fmt::join(vowels.get<std::vector<std::string>>(), "")));
  }
  SymbolIds symbols;
  for (const auto& [name, ids] : file.at("phoneme_id_map").items()) {
    const std::u32string symbol = code_points(name);
    if (symbol.size() != 1 && !clusters.contains(name)) continue;
    require(!symbol.empty() && std::max(symbol.size(), ids.size()) <= kMaxSymbolSize,
            "the symbol {} has {} characters and {} ids, expected 1 to {}", excerpt(name), symbol.size(), ids.size(),
            kMaxSymbolSize);
    for (const json& id : ids) symbols[symbol].push_back(id_of(id));
  }
  for (const char32_t mark : std::u32string_view(U"^_$")) {
    require(symbols.contains(std::u32string{mark}), "phoneme_id_map lacks {}", to_utf8(mark));
  }
  return symbols;
}

VoiceConfig parse(const json& file) {
  const std::string type = file.value("phoneme_type", "espeak");
  // Some of Piper's training scripts wrote the name of the Python enumerator in place of its value.
  require(type == "espeak" || type == "PhonemeType.ESPEAK", "its phoneme_type is {}, expected \"espeak\"",
          excerpt(type));
  VoiceConfig config{
      .sample_rate = static_cast<int>(number_within(file.at("audio").at("sample_rate"), "sample_rate", 8000, 96000)),
      .espeak_voice = file.at("espeak").at("voice").get<std::string>(),
      .symbols = read_symbols(file),
  };

  const json language = optional_part(file, "language");
  config.language = language.contains("code") ? language.at("code").get<std::string>() : config.espeak_voice;
  for (const char* key : {"family", "name_english"}) {
    if (language.contains(key)) config.language_names.push_back(lower_case(language.at(key).get<std::string>()));
  }
  const json speakers = optional_part(file, "speaker_id_map");
  for (const auto& [name, id] : speakers.items()) config.speakers[name] = id_of(id);

  const json inference = optional_part(file, "inference");
  const auto read_scale = [&](const char* key, float& scale, double least) {
    if (inference.contains(key)) scale = static_cast<float>(number_within(inference.at(key), key, least, 10));
  };
  read_scale("length_scale", config.length_scale, 0.1);
  read_scale("noise_w", config.duration_noise, 0);
  read_scale("noise_scale", config.latent_noise, 0);
  return config;
}

}  // namespace

VoiceConfig read_voice_config(const std::filesystem::path& path) {
  const json file = read_json_file(path);
  try {
    return parse(file);
  } catch (const json::exception& error) {
    fail("{} is not the settings of a Piper voice: {}", path.string(), error.what());
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace myna::piper
