#include "tts/kokoro/voices.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <optional>

#include "core/error.h"
#include "core/files.h"
#include "text/utf8.h"

namespace myna::kokoro {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostParts = 16;
constexpr float kLargestWeight = 1e6F;
constexpr std::size_t kVoiceValues = std::size_t{kVoiceStyles} * kVoiceStyleWidth;

std::optional<BlendPart> parse_part(std::string_view text) {
  BlendPart part;
  if (const std::size_t bracket = text.rfind('('); text.ends_with(')') && bracket != std::string_view::npos) {
    const std::string_view number = trim(text.substr(bracket + 1, text.size() - bracket - 2));
    const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), part.weight);
    if (error != std::errc() || end != number.data() + number.size()) return std::nullopt;
    text = trim(text.substr(0, bracket));
  }
  part.voice = text;
  return !text.empty() && part.weight > 0 && part.weight <= kLargestWeight ? std::optional(part) : std::nullopt;
}

std::vector<float> read_voice(const fs::path& path) {
  constexpr std::size_t kBytes = kVoiceValues * sizeof(float);
  const std::string bytes = read_file(path, 2 * kBytes);
  require(bytes.size() == kBytes, "{} has {} bytes, expected a Kokoro voice of {}", path.string(), bytes.size(),
          kBytes);
  std::vector<float> styles(kVoiceValues);
  std::memcpy(styles.data(), bytes.data(), kBytes);
  // Trained voices stay within a few units.
  require(std::ranges::all_of(styles, [](float value) { return std::abs(value) < 100; }),
          "{} is not a Kokoro voice: it holds a value that no style has", path.string());
  return styles;
}

}  // namespace

std::span<const std::string_view> published_voices() {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"af_heart",  "af_alloy",    "af_aoede",   "af_bella",  "af_jessica",    "af_kore",   "af_nicole",
       "af_nova",   "af_river",    "af_sarah",   "af_sky",    "am_adam",       "am_echo",   "am_eric",
       "am_fenrir", "am_liam",     "am_michael", "am_onyx",   "am_puck",       "am_santa",  "bf_alice",
       "bf_emma",   "bf_isabella", "bf_lily",    "bm_daniel", "bm_fable",      "bm_george", "bm_lewis",
       "ef_dora",   "em_alex",     "em_santa",   "ff_siwis",  "hf_alpha",      "hf_beta",   "hm_omega",
       "hm_psi",    "if_sara",     "im_nicola",  "jf_alpha",  "jf_gongitsune", "jf_nezumi", "jf_tebukuro",
       "jm_kumo",   "pf_dora",     "pm_alex",    "pm_santa",  "zf_xiaobei",    "zf_xiaoni", "zf_xiaoxiao",
       "zf_xiaoyi", "zm_yunjian",  "zm_yunxi",   "zm_yunxia", "zm_yunyang"});
  return kNames;
}

std::map<std::string, fs::path> voices_beside(const fs::path& model) {
  fs::path folder = model.extension() == ".onnx" ? fs::absolute(model).parent_path() : model;
  if (folder.filename() == "onnx") folder = folder.parent_path();
  std::map<std::string, fs::path> files;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder / "voices", absent)) {
    if (file.extension() == kVoiceFileExtension) files[file.stem()] = file;
  }
  return files;
}

std::vector<BlendPart> parse_blend(std::string_view text) {
  std::vector<BlendPart> parts;
  for (std::size_t first = 0; first <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("+,", first), text.size());
    const std::optional<BlendPart> part = parse_part(trim(text.substr(first, end - first)));
    if (!part || parts.size() == kMostParts) return {};
    parts.push_back(*part);
    first = end + 1;
  }
  return parts;
}

std::vector<float> read_blend(std::span<const BlendPart> files) {
  float total = 0;
  for (const BlendPart& part : files) total += part.weight;
  std::vector<float> blend(kVoiceValues);
  for (const auto& [file, weight] : files) {
    const std::vector<float> styles = read_voice(file);
    for (std::size_t i = 0; i < blend.size(); ++i) blend[i] += weight / total * styles[i];
  }
  return blend;
}

}  // namespace myna::kokoro
