#pragma once

#include <filesystem>

#include "formats/converted_model.h"
#include "formats/tensor_file_writer.h"

namespace myna {

// The tensors as whisper.cpp names, shapes and orders them, which Myna's GGUF files follow too. Those that may be
// rounded are marked so, and the others are in F32.
ConvertedModel convert_parakeet(const std::filesystem::path& path);

// From the metadata of a converted model. `type` is that of its matrices.
WhisperCppHeader parakeet_cpp_header(const GgufMetadata& metadata, ElementType type);

}  // namespace myna
