#pragma once

#include <string_view>

#include "hub/address.h"

// A network for diarization is one file with no config.json, so only names tell what it is.
namespace myna {

bool is_diarization_name(const Address& address);  // Whether the repository is named after such a network.

bool is_checkpoint_file(std::string_view file);  // Whether it is named as safetensors, ONNX or PyTorch weights are.

}  // namespace myna
