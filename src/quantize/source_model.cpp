#include "quantize/source_model.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <tuple>

#include "asr/parakeet/checkpoint.h"
#include "asr/parakeet/conversion.h"
#include "asr/whisper/conversion.h"
#include "core/error.h"
#include "formats/architecture_role.h"
#include "formats/config_folder.h"
#include "formats/folder_weights.h"
#include "formats/model_settings.h"
#include "llm/models/conversion.h"
#include "quantize/speech_conversion.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

// Matrices that are small, delicate or not multiplied by, and that llama.cpp reads only unrounded.
// clang-format off
constexpr auto kUnrounded = std::to_array<std::string_view>({
    "_norm.", "ffn_gate_inp.", "position_embd", "pos_embd", "patch_embd", "token_types", "attn_rel_b", "rel_pos",
    "conv1d", "conv.weight", "encoder.conv", "altup", "laurel", "per_layer_model_proj",
    "time_mix_first", "time_mix_lerp", "time_mix_w1", "time_mix_w2", "time_mix_a1", "time_mix_a2",
    "time_mix_v1", "time_mix_v2", "time_mix_g1", "time_mix_g2",
});
// clang-format on

// What qwen3-tts.cpp keeps in F16.
constexpr auto kUnroundedInSpeech = std::to_array<std::string_view>({"_embd", "codec_head", "lm_head", "spk_enc."});

bool mentions(std::string_view name, std::span<const std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

bool is_matrix(const SourceTensor& tensor) { return tensor.name.ends_with("weight") && tensor.rows() > 1; }

bool is_roundable(const SourceTensor& tensor, ModelRole role) {
  if (role == ModelRole::codec || !is_matrix(tensor) || mentions(tensor.name, kUnrounded)) return false;
  return role != ModelRole::speech || !mentions(tensor.name, kUnroundedInSpeech);
}

// llama.cpp's kernels want F32 for all that is not rounded. Those of the speech programs want F16 for filters.
ElementType unrounded_type(const SourceTensor& tensor, ModelRole role) {
  if (role == ModelRole::language) return ElementType::f32;
  const bool is_vector = std::ranges::count_if(tensor.shape, [](std::int64_t size) { return size > 1; }) < 2;
  const bool is_large = role == ModelRole::transcription ? is_matrix(tensor) : !is_vector;
  return is_large ? ElementType::f16 : ElementType::f32;
}

ModelRole role_of(const fs::path& path, const ModelFile& file) {
  const std::string& format = file.string("format");
  if (format == "whisper.cpp" || is_openai_whisper(file) || holds_parakeet(path, file)) return ModelRole::transcription;
  require(format == "gguf" || needs_config_json(file), "{} is a {} file, which Myna does not convert", file.name,
          format);
  const std::string name = format == "gguf" ? file.string("general.architecture")
                                            : ModelSettings(config_folder(path) / "config.json").text({"model_type"});
  return audio_role_of(name).value_or(ModelRole::language);
}

ConvertedModel convert(const fs::path& path, const ModelFile& file, ModelRole role,
                       std::span<const AdapterFile> adapters, const VocabularySource& vocabulary_source) {
  if (role == ModelRole::language) return convert_language_model(path, adapters);
  require(adapters.empty(), "{} is not a language model, so no adapter can be merged into it", file.name);
  if (role == ModelRole::transcription)
    return holds_parakeet(path, file) ? convert_parakeet(path) : convert_whisper({path, file, vocabulary_source});
  if (file.string("format") == "gguf") return gguf_contents(file);
  return role == ModelRole::speech ? convert_speech_model(path) : convert_codec(path);
}

void mark_roundable(const ModelFile& file, SourceModel& model) {
  const ModelRole role = model.role;
  const bool keeps_types =
      file.string("format") == "gguf" && role != ModelRole::transcription;  // whisper.cpp is strict.
  for (SourceTensor& tensor : model.tensors) {
    tensor.is_roundable = is_roundable(tensor, role);
    const ElementType type = unrounded_type(tensor, role);
    if (tensor.is_roundable || tensor.type == type || keeps_types) continue;
    tensor.type = type;
    tensor.unchanged = {};
  }
}

// A model's stacks run in the reverse of the alphabet: encoder before decoder, and talker before code_pred.
bool runs_before(const SourceTensor& one, const SourceTensor& other) {
  const LayerPlace a = LayerPlace::of(one.name), b = LayerPlace::of(other.name);
  return std::tuple(a.layer >= 0, b.stack, a.layer, std::string_view(one.name)) <
         std::tuple(b.layer >= 0, a.stack, b.layer, std::string_view(other.name));
}

}  // namespace

LayerPlace LayerPlace::of(std::string_view name) {
  for (const std::string_view mark : {"blk.", "blocks."}) {
    const std::size_t at = name.find(mark);
    if (at == std::string_view::npos) continue;
    std::uint16_t layer = 0;
    if (std::from_chars(name.data() + at + mark.size(), name.data() + name.size(), layer).ec == std::errc())
      return {name.substr(0, at), layer};
  }
  return {};
}

void SourceModel::release_pages() const {
  for (const auto& mapped : storage) mapped->release(mapped->bytes());
}

SourceModel open_source_model(const fs::path& path, std::span<const AdapterFile> adapters,
                              const VocabularySource& vocabulary_source) {
  const ModelFile file = open_model_file(path);
  const ModelRole role = role_of(path, file);
  SourceModel model{convert(path, file, role, adapters, vocabulary_source),
                    file.name,
                    role,
                    path,
                    {adapters.begin(), adapters.end()},
                    vocabulary_source};
  require(!model.tensors.empty(), "{} holds no tensors", model.name);

  model.is_parakeet = holds_parakeet(path, file);
  if (!model.is_parakeet) mark_roundable(file, model);  // Parakeet's conversion has done so.
  std::ranges::sort(model.tensors, runs_before);
  model.release_pages();
  return model;
}

}  // namespace myna
