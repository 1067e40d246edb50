#include "asr/parakeet/checkpoint.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "formats/config_folder.h"
#include "formats/folder_weights.h"
#include "formats/model_settings.h"
#include "formats/whisper_cpp.h"
#include "nn/weights.h"
#include "text/byte_level_vocabulary.h"
#include "text/tokenizer/spelling.h"
#include "text/utf8.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

struct Setting {
  int ParakeetConfig::* field;
  SettingKey key;
  int most;
};

constexpr int kGgufVersion = 1;  // Of the keys that Myna has chosen, which are the fields of whisper.cpp's header.
constexpr int kMaxDuration = 64;
constexpr int kMaxPositions = 5000;  // whisper.cpp sizes its buffers by this number of frames.
constexpr std::array kSettings{
    Setting{&ParakeetConfig::text_tokens, {"blank_token_id", "n_vocab"}, 1 << 17},
    Setting{&ParakeetConfig::mel_bands, {"encoder_config.num_mel_bins", "n_mels"}, 256},
    Setting{&ParakeetConfig::subsampling_channels,
            {"encoder_config.subsampling_conv_channels", "n_subsampling_channels"},
            1024},
    Setting{&ParakeetConfig::width, {"encoder_config.hidden_size", "n_audio_state"}, 8192},
    Setting{&ParakeetConfig::heads, {"encoder_config.num_attention_heads", "n_audio_head"}, 128},
    Setting{&ParakeetConfig::layers, {"encoder_config.num_hidden_layers", "n_audio_layer"}, 128},
    Setting{&ParakeetConfig::conv_taps, {"encoder_config.conv_kernel_size", "n_conv_kernel"}, 127},
    Setting{&ParakeetConfig::prediction_width, {"decoder_hidden_size", "n_pred_dim"}, 4096},
    Setting{&ParakeetConfig::prediction_layers, {"num_decoder_layers", "n_pred_layers"}, 8},
    Setting{&ParakeetConfig::max_symbols, {"max_symbols_per_step", "n_max_tokens"}, 32},
};
constexpr SettingKey kDurations{"durations", "durations"};
constexpr SettingKey kSubsampling{"encoder_config.subsampling_factor", "subsampling_factor"};
constexpr SettingKey kFftSize{"feature_extractor.n_fft", "n_fft"};

std::vector<int> read_durations(const ModelSettings& settings) {
  std::vector<int> durations;
  for (const std::int64_t frames : settings.integers(kDurations, LogitQuery::kMaxTop)) {
    if (frames < 0 || frames > kMaxDuration)
      settings.refuse(kDurations, fmt::format("numbers of frames from 0 to {}", kMaxDuration));
    durations.push_back(static_cast<int>(frames));
  }
  return durations;
}

ParakeetConfig read_config(const ModelSettings& settings) {
  ParakeetConfig config{.durations = read_durations(settings)};
  for (const Setting& setting : kSettings) config.*setting.field = settings.count(setting.key, {}, setting.most);
  settings.require_default(kSubsampling, ParakeetConfig::kSubsampling);
  settings.require_default(kFftSize, ParakeetConfig::kFftSize);
  const std::string& file = settings.file();
  require(config.width % 2 == 0 && config.width % config.heads == 0 &&
              config.width / config.heads <= OffsetKeys::kMaxHeadSize,
          "{}: it has a width of {} and {} heads, expected an even width in equal heads of up to {}", file,
          config.width, config.heads, OffsetKeys::kMaxHeadSize);
  require(config.conv_taps % 2 == 1, "{}: its convolutions have {} taps, expected an odd number", file,
          config.conv_taps);
  require(config.mel_bands % ParakeetConfig::kSubsampling == 0, "{}: it has {} mel bands, expected a multiple of {}",
          file, config.mel_bands, ParakeetConfig::kSubsampling);
  return config;
}

// These settings change the result without changing any tensor's shape.
void require_usual_network(const ModelSettings& settings, const fs::path& folder) {
  if (settings.text({"model_type"}) != "parakeet_tdt") settings.refuse({"model_type"}, "\"parakeet_tdt\"");
  settings.require_default({"hidden_act"}, "relu");
  settings.require_default({"encoder_config.hidden_act"}, "silu");
  settings.require_default({"encoder_config.subsampler_hidden_act"}, "relu");
  settings.require_default({"encoder_config.subsampling_conv_stride"}, 2);
  settings.assuming({{"encoder_config.scale_input", 1}}).require_default({"encoder_config.scale_input"}, 0);

  const fs::path path = folder / "processor_config.json";
  if (!fs::exists(path)) return;
  const ModelSettings features(path);
  features.require_default(kFftSize, ParakeetConfig::kFftSize);
  features.require_default({"feature_extractor.hop_length"}, ParakeetConfig::kHop);
  features.require_default({"feature_extractor.sampling_rate"}, kSpeechRate);
  features.require_default({"feature_extractor.win_length"}, ParakeetConfig::kWindow);
  features.require_default({"feature_extractor.preemphasis"}, ParakeetConfig::kPreemphasis);
}

}  // namespace

bool holds_parakeet(const fs::path& path, const ModelFile& file) {
  const std::string& format = file.string("format");
  if (format == "gguf") return file.string("general.architecture") == "parakeet";
  if (!needs_config_json(file)) return format == kWhisperCppParakeet;
  return ModelSettings(config_folder(path) / "config.json").text({"model_type"}, "").starts_with("parakeet");
}

ParakeetCheckpoint::ParakeetCheckpoint(const fs::path& path) : file(open_model_file(path)) {
  require(holds_parakeet(path, file), "{} is not a Parakeet model", file.name);
  if (needs_config_json(file)) {
    const fs::path folder = config_folder(path);
    const ModelSettings settings(folder / "config.json");
    require_usual_network(settings, folder);
    config = read_config(settings);
    pieces = read_sentence_piece_vocabulary(folder);
  } else {
    const ModelSettings settings(file, "parakeet");
    require(file.string("format") != "gguf" || settings.count_or_zero({.gguf = "version"}) == kGgufVersion,
            "{}: expected a Parakeet model as `myna quantize` writes it, with a parakeet.version of {}", file.name,
            kGgufVersion);
    config = read_config(settings);
    pieces = file.strings(parakeet_key("tokens"));
    for (std::string& piece : pieces) piece = piece_of(piece, Spelling::sentence_piece);
  }
  // Some vocabularies also list the blank.
  require(std::ssize(pieces) >= config.text_tokens, "{}: the vocabulary has {} tokens, expected {}", file.name,
          pieces.size(), config.text_tokens);
  pieces.resize(config.text_tokens);
  require(std::ranges::all_of(pieces, is_valid_utf8), "{} is damaged: its vocabulary is not UTF-8", file.name);
}

GgufMetadata ParakeetCheckpoint::gguf_metadata() const {
  std::vector<std::string> tokens = pieces;
  for (std::string& token : tokens) token = token_of(token, Spelling::sentence_piece);
  GgufMetadata metadata{
      {"general.architecture", GgufValue::text("parakeet")},
      {parakeet_key("version"), GgufValue::count(kGgufVersion)},
      {parakeet_key("n_audio_ctx"), GgufValue::count(kMaxPositions)},
      {parakeet_key(kFftSize.gguf), GgufValue::count(ParakeetConfig::kFftSize)},
      {parakeet_key(kSubsampling.gguf), GgufValue::count(ParakeetConfig::kSubsampling)},
      {parakeet_key("n_tdt_durations"), GgufValue::count(std::ssize(config.durations))},
      {parakeet_key(kDurations.gguf), GgufValue::integers({config.durations.begin(), config.durations.end()})},
      {parakeet_key("tokens"), GgufValue::texts(std::move(tokens))}};
  for (const Setting& setting : kSettings)
    metadata[parakeet_key(setting.key.gguf)] = GgufValue::count(config.*setting.field);
  return metadata;
}

std::string parakeet_tensor_name(const std::string& stored) {
  if (stored.ends_with("num_batches_tracked")) return {};  // Only training uses it.
  static constexpr auto kFromHuggingFace = std::to_array<Replacement>({
      {"subsampling.layers", "pre_encode.conv"},
      {"subsampling.linear", "pre_encode.out"},
      {"conv.norm.", "conv.batch_norm."},
      {"relative_k_proj", "linear_pos"},
      {"q_proj", "linear_q"},
      {"k_proj", "linear_k"},
      {"v_proj", "linear_v"},
      {"o_proj", "linear_out"},
      {"self_attn.bias_", "self_attn.pos_bias_"},
      {"decoder.embedding", "decoder.prediction.embed"},
      {"decoder.lstm", "decoder.prediction.dec_rnn.lstm"},
      {"decoder.decoder_projector", "joint.pred"},
      {"encoder_projector", "joint.enc"},
      {"joint.head", "joint.joint_net.2"},
  });
  return replace_parts(stored, kFromHuggingFace);
}

}  // namespace myna
