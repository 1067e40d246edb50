#include "formats/whisper_cpp.h"
#include "model_checks.h"
#include "target.h"

namespace myna::fuzz {

namespace {

WhisperCppHeader whisper_header_of(const ModelFile& file) {
  WhisperCppHeader header{.tokens = file.strings("tokens")};
  for (const char* field : kWhisperCppSizes) header.sizes.push_back(static_cast<int>(file.integer(field)));
  return header;
}

WhisperCppHeader parakeet_header_of(const ModelFile& file) {
  const auto size = [&](const char* field) { return static_cast<int>(file.integer(parakeet_key(field))); };
  WhisperCppHeader header{.tokens = file.strings(parakeet_key("tokens")),
                          .durations = file.integers(parakeet_key("durations"))};
  for (const char* field : kParakeetSizes) header.sizes.push_back(size(field));
  for (const char* field : kParakeetLaterSizes) header.later_sizes.push_back(size(field));
  header.mel_filters.resize(static_cast<std::size_t>(size("n_mels")) *
                            (size("n_fft") / 2 + 1));  // The input held as many.
  return header;
}

}  // namespace

void try_input(std::string_view input) {
  if (!input.starts_with("lmgg")) return;
  const std::optional<ModelFile> file = checked_model_file(input);
  if (!file || file->string("format") == "whisper.cpp silero") return;

  WhisperCppHeader header =
      file->string("format") == kWhisperCppParakeet ? parakeet_header_of(*file) : whisper_header_of(*file);
  header.file_type = whisper_cpp_file_type(ElementType::q8_0);
  check_round_trip(*file, [&](std::span<const TensorHeader> tensors) { return whisper_cpp_layout(header, tensors); });
}

}  // namespace myna::fuzz
