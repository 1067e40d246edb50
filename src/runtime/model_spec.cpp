#include "runtime/model_spec.h"

#include "core/environment.h"
#include "ops/gpus.h"
#include "text/sampling/sampling_options.h"

namespace myna {
namespace {

constexpr std::string_view kDefaultLanguageModel = "Qwen/Qwen3-0.6B-GGUF:Q8_0";

}  // namespace

std::string_view default_model(ModelRole role) {
  switch (role) {
    case ModelRole::transcription: return "small";
    case ModelRole::speech: return "en_US-ljspeech-medium";
    case ModelRole::language: return kDefaultLanguageModel;
    case ModelRole::embedding: return "sentence-transformers/all-MiniLM-L6-v2";
    case ModelRole::reranking: return "cross-encoder/ms-marco-MiniLM-L6-v2";
    case ModelRole::codec: return "qwen3-tts-codec";
    case ModelRole::diarization: return "pyannote-segmentation-3.0";
    case ModelRole::vad: break;
  }
  return "";
}

std::string device_name_for(const ModelSpec& spec) {
  if (!spec.device.empty()) return spec.device;
  return spec.role == ModelRole::vad ? "cpu" : variable({"MYNA_DEVICE"}).value_or("auto");
}

Precision precision_for(const ModelSpec& spec, const Device& device) {
  const bool is_embedder =
      spec.role == ModelRole::embedding || spec.role == ModelRole::reranking || spec.role == ModelRole::diarization;
  return spec.precision.value_or(is_embedder ? fine_precision(device) : default_precision(device));
}

CacheType cache_type_for(const ModelSpec& spec, bool has_outlying_keys) {
  if (spec.cache_type) return *spec.cache_type;
  if (spec.precision == Precision::f32) return CacheType::f32;
  const bool in_floats = spec.precision == Precision::f16 || spec.precision == Precision::bf16;
  return in_floats || has_outlying_keys ? CacheType::f16 : kLeanCacheType;
}

// The default model's GGUF files have no sampling keys. These values are those of Qwen3's model card for its default
// mode, in which it reasons.
std::vector<OptionSetting> sampling_for(const ModelSpec& spec) {
  const std::string name = name_or_default(spec);
  std::vector<OptionSetting> settings;
  if (name.substr(0, name.find_first_of(":@")) == kDefaultLanguageModel.substr(0, kDefaultLanguageModel.find(':'))) {
    settings = {{"temperature", "0.6"}, {"top_k", "20"}, {"top_p", "0.95"}, {"min_p", "0"}};
  }
  settings.insert(settings.end(), spec.sampling.begin(), spec.sampling.end());
  return settings;
}

std::optional<std::string> parse_device_name(std::string_view text) {
  if (text == "auto" || text == "cpu" || parse_gpu_name(text)) return std::string(text);
  return std::nullopt;
}

// A name may have a colon of its own, as in owner/repo:Q8_0.
std::optional<NamedAdapter> parse_adapter(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.find_first_not_of("-.0123456789", colon + 1) != std::string_view::npos) {
    return NamedAdapter{std::string(text)};
  }
  const double scale = parse_value(rule::Range{-1000.0, 1000.0}, text.substr(colon + 1));
  return NamedAdapter{std::string(text.substr(0, colon)), static_cast<float>(scale)};
}

std::optional<LayerRange> parse_layer_range(std::string_view text) {
  constexpr rule::Range kLayer{0, rule::kUnlimited};
  const std::size_t dash = text.find('-');
  if (dash == std::string_view::npos) return std::nullopt;
  const std::optional<int> first = kLayer.parse(text.substr(0, dash)), last = kLayer.parse(text.substr(dash + 1));
  if (!first || !last || *first > *last) return std::nullopt;
  return LayerRange{*first, *last};
}

Options sampling_options(ModelSpec& spec) { return record_options<SamplingOptions>(spec.sampling, kSamplingFields); }

}  // namespace myna
