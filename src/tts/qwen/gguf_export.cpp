#include "tts/qwen/gguf_export.h"

#include "blocks/block.h"
#include "core/error.h"
#include "tts/qwen/checkpoint.h"
#include "tts/qwen/codec/folding.h"
#include "tts/qwen/config.h"
#include "tts/qwen/tensor_names.h"
#include "tts/qwen/vocabulary.h"

namespace myna {
namespace {

GgufExport with_gguf_names(const QwenCheckpoint& source, std::string_view architecture, Metadata settings) {
  require(!source.is_gguf(), "{} is a GGUF file already, expected an official folder", source.file.name);
  GgufExport result{{.name = source.file.name, .metadata = std::move(settings), .storage = source.file.storage}};
  result.file.metadata["general.architecture"] = std::string(architecture);
  for (const auto& [name, tensor] : source.file.tensors) {
    if (!name.ends_with(".cluster_usage") && !name.ends_with(".initialized"))
      result.file.tensors[gguf_tensor_name(name)] = tensor;
  }
  return result;
}

// As in the port's files, fillers stand for the special tokens, which are used by number.
void add_vocabulary(const QwenCheckpoint& model, int size, Metadata& metadata) {
  constexpr std::int64_t kNormal = 1, kUnused = 5;
  metadata.merge(read_qwen_vocabulary(model));
  auto& tokens = std::get<std::vector<std::string>>(metadata.at("tokenizer.ggml.tokens"));
  std::vector<std::int64_t> types(tokens.size(), kNormal);
  while (std::ssize(tokens) < size) tokens.push_back(fmt::format("[PAD{}]", tokens.size()));
  types.resize(tokens.size(), kUnused);
  metadata["tokenizer.ggml.token_type"] = types;
}

}  // namespace

GgufExport export_qwen_tts(const std::filesystem::path& folder) {
  const QwenCheckpoint model = QwenCheckpoint::open_model(folder);
  const QwenTtsConfig config = read_qwen_tts_config(model);
  GgufExport result = with_gguf_names(model, kQwenTtsArchitecture, gguf_settings(config));
  add_vocabulary(model, config.text_vocabulary, result.file.metadata);
  return result;
}

GgufExport export_qwen_codec(const std::filesystem::path& folder) {
  const QwenCheckpoint codec = QwenCheckpoint::open_codec(folder);
  GgufExport result = with_gguf_names(codec, kQwenCodecArchitecture, gguf_settings(read_codec_config(codec)));
  for (const auto& [name, sums] : codec.file.tensors) {
    if (!name.ends_with("_sum")) continue;
    const StoredTensor& usage = codec.tensor(name.substr(0, name.rfind('.')) + ".cluster_usage");
    require(usage.size() == sums.rows(), "{}: {} has {} entries, but {} counts of their use", codec.file.name, name,
            sums.rows(), usage.size());
    result.computed.push_back(divided_by_usage(decode_values(sums), decode_values(usage)));
    result.file.tensors[gguf_tensor_name(name)] = stored_floats(result.computed.back(), sums.shape);
  }
  return result;
}

}  // namespace myna
