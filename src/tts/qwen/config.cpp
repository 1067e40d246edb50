#include "tts/qwen/config.h"

#include <algorithm>
#include <numeric>
#include <variant>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "tts/qwen/checkpoint.h"
#include "tts/qwen/codec/codec.h"

namespace myna {
namespace {

using Integers = std::vector<std::int64_t>;
using Strings = std::vector<std::string>;

constexpr int kMostLayers = 128;
constexpr int kMostWidth = 1 << 15;
constexpr int kMostHeads = 256;
constexpr int kMostCodebooks = 64;
constexpr int kMostRate = 16;
constexpr int kMostTokens = 1 << 21;

// A field, and its key in config.json, in qwentts.cpp's files and, if it differs there, in qwen3-tts.cpp's.
struct Setting {
  std::variant<int*, float*, double*, bool*, std::string*, std::vector<int>*> field;
  int most = 0;  // Of an integer.
  std::string json, gguf, older_gguf;
};
using Settings = std::vector<Setting>;

void add_stack(Settings& all, QwenStackConfig& stack, const std::string& json, const std::string& gguf, bool is_main) {
  const auto add = [&](auto* field, int most, const char* in_json, const char* in_gguf) {
    all.push_back({field, most, json + in_json, gguf + in_gguf, is_main ? in_gguf : ""});
  };
  add(&stack.layers, kMostLayers, "num_hidden_layers", "block_count");
  if (!is_main) all.back().older_gguf = "code_predictor.layer_count";
  add(&stack.width, kMostWidth, "hidden_size", "embedding_length");
  add(&stack.mlp_width, kMostWidth, "intermediate_size", "feed_forward_length");
  add(&stack.heads, kMostHeads, "num_attention_heads", "attention.head_count");
  add(&stack.key_heads, kMostHeads, "num_key_value_heads", "attention.head_count_kv");
  add(&stack.head_size, CacheShape::kMaxHeadSize, "head_dim", "attention.key_length");
  add(&stack.rope_base, 0, "rope_theta", "rope.freq_base");
  add(&stack.norm_epsilon, 0, "rms_norm_eps", "attention.layer_norm_rms_epsilon");
}

Settings sizes_of(QwenTtsConfig& config) {
  const std::string talker = "talker_config.";
  const std::string predictor = talker + "code_predictor_config.";
  Settings all{
      {&config.kind, 0, "tts_model_type", "model_type"},
      {&config.size, 0, "tts_model_size", "model_size"},
      {&config.codebooks, kMostCodebooks, talker + "num_code_groups", "num_code_groups"},
      {&config.codebook_size, kMostWidth, predictor + "vocab_size", "code_pred.vocab_size",
       "code_predictor.vocab_size"},
      {&config.talker_vocabulary, kMostWidth, talker + "vocab_size", "talker.vocab_size", "vocab_size"},
      {&config.text_vocabulary, kMostTokens, talker + "text_vocab_size", "talker.text_vocab_size", "text_vocab_size"},
      {&config.text_width, kMostWidth, talker + "text_hidden_size", "talker.text_hidden_size", "text_hidden_size"},
  };
  add_stack(all, config.talker, talker, "talker.", /*is_main=*/true);
  add_stack(all, config.predictor, predictor, "code_pred.", /*is_main=*/false);
  return all;
}

Settings marks_of(QwenTtsConfig& config) {
  const int last_token = config.text_vocabulary - 1;
  const int last_id = config.talker_vocabulary - 1;
  return {
      {&config.text.turn_start, last_token, "im_start_token_id", "text.im_start_id"},
      {&config.text.turn_end, last_token, "im_end_token_id", "text.im_end_id"},
      {&config.text.pad, last_token, "tts_pad_token_id", "text.tts_pad_id"},
      {&config.text.start, last_token, "tts_bos_token_id", "text.tts_bos_id"},
      {&config.text.end, last_token, "tts_eos_token_id", "text.tts_eos_id"},
      {&config.codec.pad, last_id, "talker_config.codec_pad_id", "codec.pad_id"},
      {&config.codec.start, last_id, "talker_config.codec_bos_id", "codec.bos_id"},
      {&config.codec.end, last_id, "talker_config.codec_eos_token_id", "codec.eos_id"},
      {&config.codec.think, last_id, "talker_config.codec_think_id", "codec.think_id"},
      {&config.codec.no_think, last_id, "talker_config.codec_nothink_id", "codec.nothink_id"},
      {&config.codec.think_start, last_id, "talker_config.codec_think_bos_id", "codec.think_bos_id"},
      {&config.codec.think_end, last_id, "talker_config.codec_think_eos_id", "codec.think_eos_id"},
  };
}

Settings settings_of(CodeSampling& sampling) {
  Settings all{{&sampling.first.samples, 0, "do_sample", "do_sample"},
               {&sampling.others.samples, 0, "subtalker_dosample", "subtalker_do_sample"},
               {&sampling.repetition_penalty, 0, "repetition_penalty", "repetition_penalty"}};
  const auto add = [&](DrawSettings& draw, const std::string& prefix) {
    all.push_back({&draw.temperature, 0, prefix + "temperature", prefix + "temperature"});
    all.push_back({&draw.top_k, kMostTokens, prefix + "top_k", prefix + "top_k"});
    all.push_back({&draw.top_p, 0, prefix + "top_p", prefix + "top_p"});
  };
  add(sampling.first, "");
  add(sampling.others, "subtalker_");
  return all;
}

Settings settings_of(CodecConfig& config) {
  Settings all;
  std::string half = "decoder";
  const auto add = [&](auto* field, int most, const char* key, const char* older = "") {
    all.push_back({field, most, half + "_config." + key, half + "." + key, older});
  };
  CodecDecoderConfig& decoder = config.decoder;
  add(&decoder.codebooks, kMostCodebooks, "num_quantizers", "num_codebooks");
  add(&decoder.codebook_size, kMostWidth, "codebook_size", "codebook_size");
  add(&decoder.codebook_width, kMostWidth, "codebook_dim");
  add(&decoder.latent_width, kMostWidth, "latent_dim");
  add(&decoder.layers, kMostLayers, "num_hidden_layers", "decoder.num_layers");
  add(&decoder.width, kMostWidth, "hidden_size");
  add(&decoder.mlp_width, kMostWidth, "intermediate_size");
  add(&decoder.heads, kMostHeads, "num_attention_heads", "decoder.num_heads");
  add(&decoder.head_size, CacheShape::kMaxHeadSize, "head_dim");
  add(&decoder.window, 4096, "sliding_window");
  add(&decoder.rope_base, 0, "rope_theta");
  add(&decoder.norm_epsilon, 0, "rms_norm_eps");
  add(&decoder.upsampling_ratios, kMostRate, "upsampling_ratios");
  add(&decoder.block_rates, kMostRate, "upsample_rates", "upsample_rates");
  add(&decoder.block_width, kMostWidth, "decoder_dim");

  half = "encoder";
  CodecEncoderConfig& encoder = config.encoder;
  add(&encoder.filters, 1024, "num_filters");
  add(&encoder.ratios, kMostRate, "upsampling_ratios");
  add(&encoder.layers, kMostLayers, "num_hidden_layers", "encoder.num_layers");
  add(&encoder.width, kMostWidth, "hidden_size");
  add(&encoder.mlp_width, kMostWidth, "intermediate_size");
  add(&encoder.heads, kMostHeads, "num_attention_heads", "encoder.num_heads");
  add(&encoder.head_size, CacheShape::kMaxHeadSize, "head_dim");
  add(&encoder.rope_base, 0, "rope_theta");
  add(&encoder.norm_epsilon, 0, "norm_eps");
  add(&encoder.codebook_size, kMostWidth, "codebook_size");
  add(&encoder.codebook_width, kMostWidth, "codebook_dim");
  return all;
}

// Each reads a field, whose value so far is its default.
struct FieldReader {
  void operator()(int* field) const {
    *field = source.count(key, *field, most);
    if (*field > most) source.refuse(key, fmt::format("a whole number from 1 to {}", most));
  }
  void operator()(float* field) const { *field = static_cast<float>(source.positive(key, *field)); }
  void operator()(double* field) const { *field = source.positive(key, *field); }
  void operator()(bool* field) const { *field = source.flag(key, *field); }
  void operator()(std::string* field) const { *field = source.text(key, *field); }

  void operator()(std::vector<int>* field) const {
    if (!source.has(key)) return;
    const std::vector<double> values = source.numbers(key, static_cast<int>(field->size()));
    if (!source.has_list(key) || std::ranges::min(values) < 2 || std::ranges::max(values) > most)
      source.refuse(key, fmt::format("whole numbers from 2 to {}", most));
    field->assign(values.begin(), values.end());
  }

  const ModelSettings& source;
  SettingKey key;
  int most;
};

void read(const ModelSettings& source, const Settings& all) {
  for (const Setting& setting : all) {
    const bool is_older = source.has({.gguf = setting.older_gguf});
    const SettingKey key{setting.json, is_older ? setting.older_gguf : setting.gguf};
    std::visit(FieldReader{source, key, setting.most}, setting.field);
  }
}

ModelFile::Value gguf_value(const std::vector<int>* field) { return Integers(field->begin(), field->end()); }
ModelFile::Value gguf_value(const auto* field) { return *field; }

void write(const Settings& all, std::string_view prefix, Metadata& metadata) {
  for (const Setting& setting : all) {
    const ModelFile::Value value = std::visit([](const auto* field) { return gguf_value(field); }, setting.field);
    for (const std::string& key : {setting.gguf, setting.older_gguf}) {
      if (!key.empty()) metadata[fmt::format("{}.{}", prefix, key)] = value;
    }
  }
}

void check_heads(const ModelSettings& source, int heads, int key_heads, int head_size) {
  require(head_size % CacheShape::kHeadSizeMultiple == 0, "{}: a head has {} channels, expected a multiple of {}",
          source.file(), head_size, CacheShape::kHeadSizeMultiple);
  require(heads % key_heads == 0, "{}: {} heads cannot share {} key heads evenly", source.file(), heads, key_heads);
}

// Languages and presets

struct NamedId {
  std::string name;
  std::int64_t id = 0;
  std::string dialect;
};

std::vector<NamedId> ids_in_json(const QwenCheckpoint& model, const std::string& object) {
  const Metadata flat = read_flat_json(model.folder / "config.json");
  const std::string prefix = "talker_config." + object + ".";
  std::vector<NamedId> found;
  for (const auto& [key, value] : flat) {
    if (!key.starts_with(prefix)) continue;
    const std::string name = key.substr(prefix.size());
    const std::string dialect = "talker_config.spk_is_dialect." + name;  // A name, or false.
    found.push_back(
        {name, model.settings.count({key}), model.settings.has_text({dialect}) ? model.settings.text({dialect}) : ""});
  }
  return found;
}

std::vector<NamedId> ids_in_gguf(const ModelFile& file, const std::string& kind) {
  for (const std::string& prefix : {"qwen3-tts.codec." + kind + "_", "qwen3-tts." + kind + "."}) {
    if (!file.has(prefix + "names")) continue;
    const Strings& names = file.strings(prefix + "names");
    const Integers& ids = file.integers(prefix + "ids");
    const Strings dialects = file.has(prefix + "dialects") ? file.strings(prefix + "dialects") : Strings(names.size());
    require(ids.size() == names.size() && dialects.size() == names.size(), "{}: the lists {}* differ in length",
            file.name, prefix);
    std::vector<NamedId> found;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const bool has_dialect = dialects[i] != "false";  // So one converter spells none.
      found.push_back({names[i], ids[i], has_dialect ? dialects[i] : ""});
    }
    return found;
  }
  if (kind != "language") return {};
  return {{"english", 2050}, {"german", 2053}, {"spanish", 2054}, {"chinese", 2055}, {"japanese", 2058},
          {"french", 2061},  {"korean", 2064}, {"russian", 2069}, {"italian", 2070}, {"portuguese", 2071}};
}

void read_voices(const QwenCheckpoint& model, QwenTtsConfig& config) {
  const auto ids = [&](const char* in_json, const char* in_gguf) {
    return model.is_gguf() ? ids_in_gguf(model.file, in_gguf) : ids_in_json(model, in_json);
  };
  const auto checked = [&](const NamedId& entry) {
    require(entry.id >= 0 && entry.id < config.talker_vocabulary, "{}: {} has the id {}, expected one below {}",
            model.settings.file(), excerpt(entry.name), entry.id, config.talker_vocabulary);
    return static_cast<int>(entry.id);
  };
  for (const NamedId& language : ids("codec_language_id", "language"))
    config.languages[lower_case(language.name)] = checked(language);
  for (const NamedId& preset : ids("spk_id", "speaker")) {
    require(preset.dialect.empty() || config.languages.contains(preset.dialect), "{}: the dialect {} has no id",
            model.settings.file(), excerpt(preset.dialect));
    config.presets[lower_case(preset.name)] = {checked(preset), preset.dialect};
  }
}

void write_voices(const QwenTtsConfig& config, Metadata& metadata) {
  Strings languages, presets, dialects;
  Integers language_ids, preset_ids;
  for (const auto& [name, id] : config.languages) {
    languages.push_back(name);
    language_ids.push_back(id);
  }
  for (const auto& [name, preset] : config.presets) {
    presets.push_back(name);
    preset_ids.push_back(preset.id);
    dialects.push_back(preset.dialect);
  }
  metadata["qwen3-tts.language.names"] = languages;
  metadata["qwen3-tts.language.ids"] = language_ids;
  if (presets.empty()) return;
  metadata["qwen3-tts.speaker.names"] = presets;
  metadata["qwen3-tts.speaker.ids"] = preset_ids;
  metadata["qwen3-tts.speaker.dialects"] = dialects;
}

}  // namespace

QwenTtsConfig read_qwen_tts_config(const QwenCheckpoint& model) {
  QwenTtsConfig config;
  const ModelSettings& source = model.settings;
  read(source, sizes_of(config));
  for (const QwenStackConfig& stack : {config.talker, config.predictor})
    check_heads(source, stack.heads, stack.key_heads, stack.head_size);
  read(source, marks_of(config));
  read_voices(model, config);
  if (model.is_gguf()) {
    read(ModelSettings(model.file, "generation"), settings_of(config.sampling));
  } else if (const auto path = model.folder / "generation_config.json"; exists(path)) {
    read(ModelSettings(path), settings_of(config.sampling));
  }

  if (config.kind != "base" && config.kind != "custom_voice" && config.kind != "voice_design")
    source.refuse({"tts_model_type", "model_type"}, "base, custom_voice or voice_design");
  require(config.codec.end >= config.codebook_size, "{}: the id that ends speech is {}, which is one of the {} codes",
          source.file(), config.codec.end, config.codebook_size);
  return config;
}

CodecConfig read_codec_config(const QwenCheckpoint& codec) {
  CodecConfig config;
  read(codec.settings, settings_of(config));
  check_heads(codec.settings, config.decoder.heads, config.decoder.heads, config.decoder.head_size);
  check_heads(codec.settings, config.encoder.heads, config.encoder.heads, config.encoder.head_size);
  config.encoder.codebooks = config.decoder.codebooks;
  if (config.decoder.codebooks < 2)
    codec.settings.refuse({"decoder_config.num_quantizers", "decoder.num_quantizers"}, "at least 2");
  const auto product = [](const std::vector<int>& rates) {
    return std::reduce(rates.begin(), rates.end(), 1, std::multiplies());
  };
  for (const int samples : {product(config.decoder.upsampling_ratios) * product(config.decoder.block_rates),
                            product(config.encoder.ratios) * CodecEncoder::kRowsPerFrame}) {
    require(samples == kCodecFrameSamples, "{}: a frame has {} samples, expected {}", codec.settings.file(), samples,
            kCodecFrameSamples);
  }
  codec.settings.require_default({"input_sample_rate", "input_sample_rate"}, kCodecRate);
  codec.settings.require_default({"output_sample_rate", "sample_rate"}, kCodecRate);
  return config;
}

Metadata gguf_settings(QwenTtsConfig config) {
  Metadata metadata;
  write(sizes_of(config), kQwenTtsArchitecture, metadata);
  write(marks_of(config), kQwenTtsArchitecture, metadata);
  write(settings_of(config.sampling), "generation", metadata);
  write_voices(config, metadata);
  metadata["qwen3-tts.speaker_encoder.embedding_length"] = config.talker.width;
  metadata["qwen3-tts.speaker_encoder.sample_rate"] = kCodecRate;
  return metadata;
}

Metadata gguf_settings(CodecConfig config) {
  Metadata metadata{{"qwen3-tts-tokenizer.sample_rate", kCodecRate}};
  write(settings_of(config), kQwenCodecArchitecture, metadata);
  return metadata;
}

}  // namespace myna
