#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "formats/model_file.h"
#include "formats/tensor_file_writer.h"

namespace myna::fuzz {

// Parses `input`, reads every tensor and metadata value, and holds the file or the error to their promises.
std::optional<ModelFile> checked_model_file(std::string_view input);

using LayoutMaker = std::function<FileLayout(std::span<const TensorHeader>)>;

// Unless the writer refuses them, writes the file's tensors and checks that they are read back the same.
void check_round_trip(const ModelFile& file, const LayoutMaker& layout_of);

}  // namespace myna::fuzz
