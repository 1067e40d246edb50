#include "asr/whisper/conversion.h"

#include "asr/whisper/mel_shape.h"
#include "asr/whisper/model.h"
#include "formats/whisper_cpp.h"
#include "ops/reference.h"
#include "text/tokenizer/spelling.h"

namespace myna {

ConvertedModel convert_whisper(const WhisperCheckpoint& checkpoint) {
  const std::unique_ptr<Ops> ops = make_weightless_ops();
  const Whisper checked(*ops, checkpoint, Precision::f32);  // Loading checks every name and shape.
  ConvertedModel model{.metadata = checkpoint.gguf_metadata(), .storage = checkpoint.file.storage};
  for (const auto& [stored_name, stored] : checkpoint.file.tensors) {
    const std::string name = whisper_tensor_name(stored_name);
    if (name.empty()) continue;
    const bool is_filter_bias = name.starts_with("encoder.conv") && name.ends_with(".bias");
    model.tensors.push_back(stored_source(
        name, {stored.type, is_filter_bias ? Weights::Shape{stored.size(), 1} : stored.shape, stored.bytes}));
  }
  return model;
}

WhisperCppHeader whisper_cpp_header(const GgufMetadata& metadata, ElementType type) {
  WhisperCppHeader header{.file_type = whisper_cpp_file_type(type)};
  for (const char* size : kWhisperCppSizes)
    header.sizes.push_back(static_cast<int>(std::get<std::int64_t>(metadata.at(whisper_gguf_key(size)).value)));
  header.mel_filters = mel_filters(whisper_mel_shape(header.sizes.back()));
  for (const std::string& token : std::get<std::vector<std::string>>(metadata.at(kWhisperTokensKey).value))
    header.tokens.push_back(piece_of(token, Spelling::byte_level));
  return header;
}

}  // namespace myna
