#include "asr/whisper/checkpoint.h"

#include <array>

#include "asr/options.h"
#include "asr/whisper/alignment_heads.h"
#include "core/error.h"
#include "formats/config_folder.h"
#include "formats/json_file.h"
#include "nn/weights.h"
#include "text/byte_level_vocabulary.h"

namespace myna {
namespace {

struct Setting {
  int WhisperConfig::* field;
  const char* in_json;
  const char* in_bin;
  int least, most;
};

constexpr int kEnglish = WhisperConfig::kEnglishVocabulary;
constexpr int kFullContext = TranscribeOptions::kFullContext;
constexpr std::array kSettings{
    Setting{&WhisperConfig::vocabulary_size, "vocab_size", "n_vocab", kEnglish, kEnglish + 2},
    Setting{&WhisperConfig::mel_bands, "num_mel_bins", "n_mels", 1, 256},
    Setting{&WhisperConfig::width, "d_model", "n_audio_state", 16, 8192},
    Setting{&WhisperConfig::heads, "encoder_attention_heads", "n_audio_head", 1, 128},
    Setting{&WhisperConfig::heads, "decoder_attention_heads", "n_text_head", 1, 128},
    Setting{&WhisperConfig::encoder_layers, "encoder_layers", "n_audio_layer", 1, 128},
    Setting{&WhisperConfig::decoder_layers, "decoder_layers", "n_text_layer", 1, 128},
    Setting{&WhisperConfig::audio_context, "max_source_positions", "n_audio_ctx", kFullContext, kFullContext},
    Setting{&WhisperConfig::text_context, "max_target_positions", "n_text_ctx", 64, 2048},
};

void apply(const Setting& setting, const std::string& file, const char* key, std::int64_t value,
           WhisperConfig& config) {
  require(value >= setting.least && value <= setting.most, "{}: {} is {}, expected {} to {}", file, key, value,
          setting.least, setting.most);
  int& field = config.*setting.field;
  require(field == 0 || field == value, "{}: {} is {}, expected the encoder's {}", file, key, value, field);
  field = static_cast<int>(value);
}

WhisperConfig read_json_config(const std::filesystem::path& path) {
  const nlohmann::json json = read_json_file(path);
  require(json.contains("model_type") && json["model_type"] == "whisper", "{}: model_type is not \"whisper\"",
          path.string());
  WhisperConfig config;
  for (const Setting& setting : kSettings) {
    const char* key = setting.in_json;
    require(json.contains(key) && json[key].is_number_integer(), "{}: expected a whole number for {}", path.string(),
            key);
    apply(setting, path.string(), key, json[key].get<std::int64_t>(), config);
  }
  return config;
}

// Distilled models often keep their teacher's list, which names layers that they lack. Such a list counts as none.
std::vector<AttentionHead> read_alignment_heads(const std::filesystem::path& path, const WhisperConfig& config) {
  if (!std::filesystem::exists(path)) return {};
  const nlohmann::json json = read_json_file(path);
  if (!json.contains("alignment_heads") || std::ssize(json["alignment_heads"]) > config.decoder_layers * config.heads)
    return {};
  const auto below = [](const nlohmann::json& value, int end) {
    return value.is_number_unsigned() && value >= 0 && value < end;
  };
  std::vector<AttentionHead> heads;
  for (const nlohmann::json& pair : json["alignment_heads"]) {
    if (!pair.is_array() || pair.size() != 2 || !below(pair[0], config.decoder_layers) || !below(pair[1], config.heads))
      return {};
    heads.push_back({pair[0].get<int>(), pair[1].get<int>()});
  }
  return heads;
}

}  // namespace

WhisperCheckpoint::WhisperCheckpoint(const std::filesystem::path& path) : file(open_model_file(path)) {
  const auto& format = std::get<std::string>(file.metadata.at("format"));
  if (format == "safetensors") {
    folder = config_folder(path);
    config = read_json_config(folder / "config.json");
    config.alignment_heads = read_alignment_heads(folder / "generation_config.json", config);
  } else {
    require(format == "whisper.cpp", "{}: expected a Whisper model, found a {} file", file.name, format);
    for (const Setting& setting : kSettings)
      apply(setting, file.name, setting.in_bin, file.integer(setting.in_bin), config);
  }
  require(config.width % config.heads == 0, "{}: {} heads do not divide a width of {}", file.name, config.heads,
          config.width);
  if (config.alignment_heads.empty())
    config.alignment_heads = alignment_heads_by_size(config, path.filename().string());
}

std::vector<std::string> WhisperCheckpoint::read_tokens() const {
  return folder.empty() ? file.strings("tokens") : read_byte_level_vocabulary(folder);
}

std::string whisper_tensor_name(const std::string& stored) {
  if (stored == "proj_out.weight") return {};  // A copy of the token embedding.
  static constexpr auto kFromHuggingFace = std::to_array<Replacement>({
      {"model.", ""},
      {".layers.", ".blocks."},
      {"self_attn_layer_norm", "attn_ln"},
      {"encoder_attn_layer_norm", "cross_attn_ln"},
      {"final_layer_norm", "mlp_ln"},
      {"encoder.layer_norm", "encoder.ln_post"},
      {"decoder.layer_norm", "decoder.ln"},
      {"self_attn", "attn"},
      {"encoder_attn", "cross_attn"},
      {"q_proj", "query"},
      {"k_proj", "key"},
      {"v_proj", "value"},
      {"out_proj", "out"},
      {"fc1", "mlp.0"},
      {"fc2", "mlp.2"},
      {"embed_tokens", "token_embedding"},
      {"embed_positions.weight", "positional_embedding"},
  });
  return replace_parts(stored, kFromHuggingFace);
}

}  // namespace myna
