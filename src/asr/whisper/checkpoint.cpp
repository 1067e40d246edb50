#include "asr/whisper/checkpoint.h"

#include <algorithm>
#include <array>
#include <utility>

#include "asr/options.h"
#include "asr/whisper/alignment_heads.h"
#include "asr/whisper/vocabulary.h"
#include "core/ascii.h"
#include "core/error.h"
#include "formats/config_folder.h"
#include "formats/excerpt.h"
#include "formats/folder_weights.h"
#include "formats/json_file.h"
#include "nn/weights.h"
#include "text/byte_level_vocabulary.h"
#include "text/tokenizer/spelling.h"

namespace myna {
namespace {

struct Setting {
  int WhisperConfig::* field;
  const char* in_json;
  const char* in_bin;
  int least, most;
};

constexpr int kGgufVersion = 1;                              // Of the keys that Myna has chosen.
constexpr const char* kSpeakerTurnsField = "speaker_turns";  // Only a tinydiarize model has this key.
constexpr int kEnglish = WhisperConfig::kEnglishVocabulary;
constexpr int kFullContext = TranscribeOptions::kFullContext;
constexpr std::array kSettings{
    Setting{&WhisperConfig::vocabulary_size, "vocab_size", "n_vocab", kEnglish, kEnglish + 2},
    Setting{&WhisperConfig::mel_bands, "num_mel_bins", "n_mels", 1, 256},
    Setting{&WhisperConfig::width, "d_model", "n_audio_state", 16, 8192},
    Setting{&WhisperConfig::width, "d_model", "n_text_state", 16, 8192},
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

// whisper.cpp's header and Myna's GGUF keep OpenAI's names for the sizes.
WhisperConfig read_sizes(const ModelFile& file, const std::string& prefix) {
  WhisperConfig config;
  for (const Setting& setting : kSettings)
    apply(setting, file.name, setting.in_bin, file.integer(prefix + setting.in_bin), config);
  return config;
}

WhisperConfig read_gguf_config(const ModelFile& file) {
  const std::string& architecture = file.string("general.architecture");
  require(architecture == "whisper", "{}: expected a Whisper model, found a gguf file of the architecture {}",
          file.name, excerpt(architecture));
  const std::string version = whisper_gguf_key("version");
  require(file.has(version) && file.integer(version) == kGgufVersion,
          "{}: expected a Whisper model as `myna quantize` writes it, with a {} of {}", file.name, version,
          kGgufVersion);
  WhisperConfig config = read_sizes(file, whisper_gguf_key(""));
  config.marks_speaker_turns = file.has(whisper_gguf_key(kSpeakerTurnsField));

  // Each is its layer times the number of heads, plus its head.
  const std::vector<std::int64_t>& places = file.integers(whisper_gguf_key("alignment_heads"));
  const int all = config.decoder_layers * config.heads;
  for (const std::int64_t place : places) {
    require(place >= 0 && place < all && std::ssize(places) <= all,
            "{} is damaged: its alignment heads are not among its {} heads", file.name, all);
    config.alignment_heads.push_back({static_cast<int>(place / config.heads), static_cast<int>(place % config.heads)});
  }
  return config;
}

// A lone file may lie beside any model's tokenizer, which would garble the text. The number of text tokens tells
// Whisper's two vocabularies from each other and from the rest.
bool holds_vocabulary(const std::filesystem::path& folder, const WhisperConfig& config) {
  try {
    const std::vector<std::string> tokens = read_byte_level_vocabulary(folder);
    return std::ranges::find(tokens, "<|endoftext|>") - tokens.begin() == SpecialTokens(config).end;
  } catch (const Error&) {
    return false;  // It has none, or one of another kind.
  }
}

std::filesystem::path find_vocabulary(const std::filesystem::path& path, const WhisperConfig& config,
                                      const VocabularySource& source) {
  if (holds_vocabulary(config_folder(path), config)) return config_folder(path);
  const std::string lack = fmt::format("{} holds no vocabulary, and the vocab.json of {} Whisper is not beside it",
                                       path.string(), config.multilingual() ? "a multilingual" : "an English-only");
  require(source != nullptr, "{}", lack);
  try {
    return source(config.multilingual());
  } catch (const Error& error) {
    fail("{}: {}", lack, error.what());
  }
}

}  // namespace

WhisperCheckpoint::WhisperCheckpoint(const std::filesystem::path& path, ModelFile opened,
                                     const VocabularySource& vocabulary_source)
    : file(std::move(opened)) {
  const std::string& format = file.string("format");
  if (needs_config_json(file)) {
    vocabulary_folder = config_folder(path);
    config = read_json_config(vocabulary_folder / "config.json");
    config.alignment_heads = read_alignment_heads(vocabulary_folder / "generation_config.json", config);
  } else if (is_openai_whisper(file)) {
    config = read_sizes(file, "dims.");
    vocabulary_folder = find_vocabulary(path, config, vocabulary_source);
  } else if (format == "gguf") {
    config = read_gguf_config(file);
  } else {
    require(format == "whisper.cpp", "{}: expected a Whisper model, found a {} file", file.name, format);
    config = read_sizes(file, "");
  }
  require(config.width % config.heads == 0, "{}: {} heads do not divide a width of {}", file.name, config.heads,
          config.width);
  if (config.alignment_heads.empty())
    config.alignment_heads = alignment_heads_by_size(config, path.filename().string());

  // A tinydiarize model has the header and the shapes of an ordinary one, so only its name tells.
  const std::string name = lower_case((needs_config_json(file) ? path : path.filename()).string());
  config.marks_speaker_turns |= name.find("tdrz") != std::string::npos || name.find("tinydiarize") != std::string::npos;
}

std::vector<std::string> WhisperCheckpoint::read_tokens() const {
  if (!vocabulary_folder.empty()) return read_byte_level_vocabulary(vocabulary_folder);
  if (file.string("format") != "gguf") return file.strings("tokens");
  std::vector<std::string> tokens = file.strings(kWhisperTokensKey);
  for (std::string& token : tokens) token = piece_of(token, Spelling::byte_level);
  return tokens;
}

GgufMetadata WhisperCheckpoint::gguf_metadata() const {
  std::vector<std::string> tokens = read_tokens();
  tokens.resize(std::min<std::size_t>(tokens.size(), config.vocabulary_size));
  for (std::string& token : tokens) token = token_of(token, Spelling::byte_level);  // GGUF's strings are UTF-8.
  std::vector<std::int64_t> places;
  places.reserve(config.alignment_heads.size());
  for (const auto& [layer, head] : config.alignment_heads) places.push_back(layer * config.heads + head);

  GgufMetadata metadata{{"general.architecture", GgufValue::text("whisper")},
                        {whisper_gguf_key("version"), GgufValue::count(kGgufVersion)},
                        {whisper_gguf_key("alignment_heads"), GgufValue::integers(std::move(places))},
                        {kWhisperTokensKey, GgufValue::texts(std::move(tokens))}};
  for (const Setting& setting : kSettings)
    metadata[whisper_gguf_key(setting.in_bin)] = GgufValue::count(config.*setting.field);
  if (config.marks_speaker_turns) metadata[whisper_gguf_key(kSpeakerTurnsField)] = GgufValue::count(1);
  return metadata;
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
