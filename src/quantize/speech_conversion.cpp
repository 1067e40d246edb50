#include "quantize/speech_conversion.h"

#include <array>
#include <memory>

#include "ops/reference.h"
#include "tts/qwen/checkpoint.h"
#include "tts/qwen/codec/codec.h"
#include "tts/qwen/gguf_export.h"
#include "tts/qwen/qwen_tts.h"

namespace myna {
namespace {

GgufValue with_usual_type(const ModelFile::Value& value) {
  using enum GgufType;
  constexpr std::array kByAlternative{u32, f32, string, i32, f32, string};
  const auto* whole = std::get_if<std::int64_t>(&value);
  return {whole && *whole < 0 ? i32 : kByAlternative.at(value.index()), value};
}

ConvertedModel contents_of(GgufExport exported) {
  const auto held = std::make_shared<const GgufExport>(std::move(exported));
  ConvertedModel model{.storage = held->file.storage};
  for (const auto& [key, value] : held->file.metadata) model.metadata[key] = with_usual_type(value);
  for (const auto& [name, stored] : held->file.tensors) {
    SourceTensor& tensor = model.tensors.emplace_back(stored_source(name, stored));
    // Each reader keeps the computed tensors alive.
    tensor.read = [held, read = tensor.read](std::int64_t row, std::span<float> values) { read(row, values); };
  }
  return model;
}

}  // namespace

// Loading checks every name and shape. The speaker encoder is loaded only to clone a voice.
ConvertedModel convert_speech_model(const std::filesystem::path& folder) {
  const std::unique_ptr<Ops> ops = make_weightless_ops();
  const std::unique_ptr<SpeechModel> model = load_qwen_tts(*ops, folder, Precision::f32);
  if (model->abilities().clones) model->clone(*ops, std::vector<float>(kCodecRate, 0.1F), "");
  return contents_of(export_qwen_tts(folder));
}

ConvertedModel convert_codec(const std::filesystem::path& folder) {
  const std::unique_ptr<Ops> ops = make_weightless_ops();
  load_codec_decoder(*ops, folder, Precision::f32);
  load_codec_encoder(*ops, folder);
  return contents_of(export_qwen_codec(folder));
}

std::filesystem::path codec_file_of(const std::filesystem::path& model) {
  return QwenCheckpoint::open_codec(model).file.name;
}

}  // namespace myna
