#include "asr/parakeet/conversion.h"

#include <fmt/format.h>

#include <map>

#include "asr/parakeet/checkpoint.h"
#include "asr/parakeet/model.h"
#include "formats/whisper_cpp.h"
#include "ops/reference.h"

namespace myna {
namespace {

using Tensors = std::map<std::string, SourceTensor>;

bool is_subsampling_filter(std::string_view name) { return name.starts_with("encoder.pre_encode.conv."); }

// whisper.cpp drops dimensions of size 1, except that the subsampling's filters and their biases have four.
std::vector<std::int64_t> shape_in_file(std::string_view name, const StoredTensor& stored, int channels) {
  std::vector<std::int64_t> shape = stored.shape;
  if (!is_subsampling_filter(name)) {
    std::erase(shape, 1);
    return shape;
  }
  if (name.ends_with("bias")) return {1, channels, 1, 1};
  const bool pointwise = name.ends_with(".3.weight") || name.ends_with(".6.weight");
  if (pointwise) return {channels, channels, 1, 1};
  return {channels, 1, 3, 3};
}

// whisper.cpp adds a layer's two biases, and puts its output gate before its cell gate.
void rearrange_lstm(Tensors& tensors, int layer, int width) {
  const auto name_of = [&](std::string_view kind) {
    return fmt::format("decoder.prediction.dec_rnn.lstm.{}_l{}", kind, layer);
  };
  if (tensors.contains(name_of("bias_h"))) return;
  const auto take = [&](std::string_view kind) { return tensors.extract(name_of(kind)).mapped(); };
  SourceTensor bias = sum(take("bias_ih"), take("bias_hh"));
  bias.name = name_of("bias_h");
  const auto place = [width](int row) { return row < 2 * width ? row : row + (row < 3 * width ? width : -width); };
  for (const SourceTensor& tensor : {bias, take("weight_ih"), take("weight_hh")})
    tensors[tensor.name] = moved_outputs(tensor, place);
}

bool is_roundable(const SourceTensor& tensor) {
  const auto mentions = [&](std::string_view part) { return tensor.name.find(part) != std::string::npos; };
  return tensor.shape.size() == 2 && mentions("weight") && !mentions("depthwise");
}

}  // namespace

ConvertedModel convert_parakeet(const std::filesystem::path& path) {
  const std::unique_ptr<Ops> ops = make_weightless_ops();
  const ParakeetCheckpoint checkpoint(path);
  const Parakeet checked(*ops, checkpoint, Precision::f32);  // Loading checks every name and shape.
  const ParakeetConfig& config = checkpoint.config;

  Tensors tensors;
  for (const auto& [stored_name, stored] : checkpoint.file.tensors) {
    const std::string name = parakeet_tensor_name(stored_name);
    if (name.empty()) continue;
    tensors[name] =
        stored_source(name, {stored.type, shape_in_file(name, stored, config.subsampling_channels), stored.bytes});
  }
  for (int layer = 0; layer < config.prediction_layers; ++layer)
    rearrange_lstm(tensors, layer, config.prediction_width);
  for (int layer = 0; layer < config.layers; ++layer) {
    // whisper.cpp does not use these counts, but it refuses a file without them.
    const std::string name = fmt::format("encoder.layers.{}.conv.batch_norm.num_batches_tracked", layer);
    tensors[name] = computed_source(name, {0}, {1});
  }

  ConvertedModel model{.metadata = checkpoint.gguf_metadata(), .storage = checkpoint.file.storage};
  for (auto& [name, tensor] : tensors) {
    tensor.is_roundable = is_roundable(tensor);
    if (!tensor.is_roundable && std::exchange(tensor.type, ElementType::f32) != ElementType::f32) tensor.unchanged = {};
    model.tensors.push_back(std::move(tensor));
  }
  return model;
}

WhisperCppHeader parakeet_cpp_header(const GgufMetadata& metadata, ElementType type) {
  const auto value = [&](std::string_view field) -> const ModelFile::Value& {
    return metadata.at(parakeet_key(field)).value;
  };
  const auto size = [&](std::string_view field) { return static_cast<int>(std::get<std::int64_t>(value(field))); };
  WhisperCppHeader header{.file_type = whisper_cpp_file_type(type),
                          .tokens = std::get<std::vector<std::string>>(value("tokens"))};
  for (const char* field : kParakeetSizes) header.sizes.push_back(size(field));
  for (const char* field : kParakeetLaterSizes) header.later_sizes.push_back(size(field));
  const MelShape shape = ParakeetConfig{.mel_bands = header.sizes.back()}.mel_shape();
  header.mel_filters = mel_filters(shape);
  header.window = hann_window(shape);
  header.durations = std::get<std::vector<std::int64_t>>(value("durations"));
  return header;
}

}  // namespace myna
