#pragma once

#include "asr/whisper/checkpoint.h"
#include "formats/converted_model.h"
#include "formats/tensor_file_writer.h"

namespace myna {

// A Whisper model of any format, with the tensor names and shapes that whisper.cpp expects.
ConvertedModel convert_whisper(const WhisperCheckpoint& checkpoint);

// What such a model's metadata says, for a .bin file whose matrices are of `type`.
WhisperCppHeader whisper_cpp_header(const GgufMetadata& metadata, ElementType type);

}  // namespace myna
