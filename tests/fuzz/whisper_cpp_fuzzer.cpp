#include "formats/whisper_cpp.h"
#include "model_checks.h"
#include "target.h"

namespace myna::fuzz {

void try_input(std::string_view input) {
  if (!input.starts_with("lmgg")) return;
  const std::optional<ModelFile> file = checked_model_file(input);
  if (!file || !file->has("tokens")) return;

  WhisperCppHeader header{.file_type = whisper_cpp_file_type(ElementType::q8_0), .tokens = file->strings("tokens")};
  for (const char* field : kWhisperCppSizes) header.sizes.push_back(static_cast<int>(file->integer(field)));
  check_round_trip(*file, [&](std::span<const TensorHeader> tensors) { return whisper_cpp_layout(header, tensors); });
}

}  // namespace myna::fuzz
