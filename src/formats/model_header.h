#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "formats/model_file.h"

namespace myna {

// Gives `count` bytes of a file, starting at byte `first`.
using RangeReader = std::function<std::string(std::int64_t first, std::int64_t count)>;

// Reads the header of a model file that is not on this machine, in a few pieces that double in size. The result has the
// metadata and the tensors' types and shapes, but the tensors have no bytes. Of a whisper.cpp, ONNX or PyTorch file it
// has only the "format". There is no result if the header goes on past 64 MiB. What `open_model_file` would refuse in
// the header, such as an unknown tensor type, is an error.
std::optional<ModelFile> read_model_header(const RangeReader& read, std::int64_t file_size, const std::string& name);

}  // namespace myna
