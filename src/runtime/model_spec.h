#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model_role.h"
#include "core/thread_pool.h"
#include "llm/embedding/pooling.h"
#include "llm/models/control_vectors.h"
#include "ops/device.h"
#include "text/options/fields.h"

namespace myna {

struct NamedAdapter {
  std::string name;
  float scale = 1;
};

// What a model's maker has set for the requests that do not say otherwise.
struct ChatDefaults {
  struct Message {
    std::string role, content;
  };

  std::string system;
  std::vector<Message> opening;  // Every conversation begins with these, after its system message.
  std::vector<std::string> stop;
  int max_tokens = rule::kUnlimited;
};

// All that decides what gets loaded. Every front fills one of these and gives it to the loader in loader.h.
struct ModelSpec {
  ModelRole role = ModelRole::language;
  std::string name;   // A path, or a name that the hub knows. Empty for the role's default.
  std::string alias;  // What a server's clients call the model.
  std::vector<std::string> other_aliases;

  std::string device;                  // Empty for the default that `device_name_for` describes.
  std::optional<Precision> precision;  // Empty for the default that `precision_for` describes.
  int threads = 0;

  // Of a transcription model.
  std::string vad_model;

  // Of a diarization model, and of a transcription model for its own.
  std::string segmenter, speaker_model;

  // Of a language model.
  int context = 0;
  int parallel = 8;
  std::optional<CacheType> cache_type;
  std::optional<int> gpu_layers;
  bool speculation = true;
  std::vector<NamedAdapter> adapters;
  std::vector<NamedAdapter> control_vectors;
  std::optional<LayerRange> control_layers;
  std::string draft_model;
  std::string chat_template;
  std::vector<OptionSetting> sampling;  // Changes to what the model's files recommend.
  ChatDefaults chat_defaults;

  // Of an embedding model.
  RecipeChanges recipe;

  bool is_called(std::string_view given) const {
    return given == alias || std::ranges::count(other_aliases, given) > 0;
  }
};

// `spec`, with the device, precision and threads of `other`, for models that work together.
inline ModelSpec placed_like(const ModelSpec& other, ModelSpec spec) {
  spec.device = other.device;
  spec.precision = other.precision;
  spec.threads = other.threads;
  return spec;
}

// ---- The defaults of each role ----

// The VAD's default is built in, and has no name.
std::string_view default_model(ModelRole role);

// A conversation or a server must answer at once, so it transcribes with a smaller model than a file's job does.
inline constexpr const char* kInteractiveTranscriptionModel = "base";

// The default among the speech models that can clone a voice.
inline constexpr const char* kCloningModel = "qwen3-tts-0.6b-base";

// A diarization model's name is its segmentation network's. This is the default of its speaker embedder.
inline constexpr const char* kDefaultSpeakerModel = "campplus";

inline std::string name_or_default(const ModelSpec& spec) {
  if (!spec.name.empty()) return spec.name;
  if (spec.role == ModelRole::diarization && !spec.segmenter.empty()) return spec.segmenter;
  return std::string(default_model(spec.role));
}

// The spec's device, or else that of MYNA_DEVICE, or else "auto". A VAD on its own is quickest on the CPU.
std::string device_name_for(const ModelSpec& spec);

// The spec's precision, or else int8 on a CPU and f16 on a GPU. Embedders and rerankers take the device's
// `fine_precision`, because int8 moves some of their vectors by a tenth of their length.
Precision precision_for(const ModelSpec& spec, const Device& device);

// The spec's type of KV cache, or else the default for its precision. A bias can make a few channels of both keys and
// queries hundreds of times the others, which 12 bits cannot bear, so models with such outliers keep F16.
CacheType cache_type_for(const ModelSpec& spec, bool has_outlying_keys);

// What to change in the sampling that the model's files recommend: its makers' advice, if Myna knows more of that than
// the files do, and then the spec's own settings.
std::vector<OptionSetting> sampling_for(const ModelSpec& spec);

// ---- Options ----

std::optional<std::string> parse_device_name(std::string_view text);
std::optional<NamedAdapter> parse_adapter(std::string_view text);
std::optional<LayerRange> parse_layer_range(std::string_view text);

inline constexpr auto kPrecisionNames = std::to_array<std::string_view>({"f32", "f16", "bf16", "int8", "int4"});
inline constexpr auto kCacheTypeNames = std::to_array<std::string_view>({"f32", "f16", "int8", "k12v8"});

inline constexpr std::tuple kDeviceFields{
    field("device", &ModelSpec::device,
          rule::Custom<std::string>{OptionType::text, "DEVICE", "auto, cpu, cuda[:N] or vulkan[:N]", parse_device_name},
          "cpu, cuda[:N], vulkan[:N], or auto for a GPU if one works; the default is $MYNA_DEVICE, or auto"),
    field("precision", &ModelSpec::precision, rule::Choice<Precision>{kPrecisionNames},
          "Of unquantized weights; f32 is exact. The default is int8, but f16 on a GPU; embeddings get more bits"),
    field("threads", &ModelSpec::threads, rule::Range{0, ThreadPool::kMaxThreads},
          "The most threads to use; 0 means one for each core")};

inline constexpr std::tuple kTranscriptionModelFields{
    field("vad_model", &ModelSpec::vad_model, rule::kModelName, "A Silero VAD model, in place of the one built in")};

inline constexpr std::tuple kSpeakerModelFields{
    field("segmenter", &ModelSpec::segmenter, rule::kModelName, "The network that finds speakers' turns in a window"),
    field("speaker_model", &ModelSpec::speaker_model, rule::kModelName, "The network that tells voices apart")};

inline constexpr std::tuple kLanguageModelFields{
    field("context", &ModelSpec::context, rule::Range{2, rule::kUnlimited, /*or_zero=*/true},
          "Tokens of prompt and output together; 0 means the model's limit, or as many as fit in memory"),
    field("parallel", &ModelSpec::parallel, rule::Range{1, 256}, "Requests that a model works on at once; more wait"),
    field("cache_type", &ModelSpec::cache_type, rule::Choice<CacheType>{kCacheTypeNames},
          "Of the KV cache; by default k12v8 where that suits the model, the precision and the processor"),
    field("gpu_layers", &ModelSpec::gpu_layers, rule::Range{0, rule::kUnlimited},
          "Layers to put on the GPU, with the rest on the CPU; by default, as many as fit"),
    field("speculation", &ModelSpec::speculation, rule::Switch(),
          "Guess tokens ahead; the text is the same either way"),
    field("lora", &ModelSpec::adapters,
          rule::Each{rule::Custom<NamedAdapter>{OptionType::path, "FILE[:SCALE]", "an adapter", parse_adapter}},
          "A LoRA adapter, as a GGUF file or a PEFT folder, with any scale after a colon"),
    field("control_vector", &ModelSpec::control_vectors,
          rule::Each{rule::Custom<NamedAdapter>{OptionType::path, "FILE[:SCALE]", "a control vector", parse_adapter}},
          "A GGUF file of directions that steer the model, with any scale after a colon"),
    field("control_layers", &ModelSpec::control_layers,
          rule::Custom<LayerRange>{OptionType::text, "FIRST-LAST", "two layers, such as 10-20", parse_layer_range},
          "The only layers that control vectors steer, counted from 0"),
    field("draft_model", &ModelSpec::draft_model, rule::kModelName,
          "What guesses ahead: a smaller model with the same vocabulary, or a head such as EAGLE-3"),
    field("template", &ModelSpec::chat_template, rule::Text{1 << 20, OptionType::document},
          "A Jinja chat template, in place of the model's own")};

Options sampling_options(ModelSpec& spec);

}  // namespace myna
