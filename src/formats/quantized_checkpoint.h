#pragma once

#include <cstdint>

#include "formats/model_file.h"
#include "formats/model_settings.h"

// Checkpoints in FP8, NVFP4 and MXFP4, as transformers, compressed-tensors, ModelOpt and llama.cpp write them.
namespace myna {

// The weights that share an FP8 scale, where a matrix has several. Shapes alone cannot tell, as the last block of a
// dimension may be short.
struct ScaleBlock {
  std::int64_t rows = 128;
  std::int64_t columns = 128;
};

// From a config.json in flat form. Any other method of quantization is an error that names it.
ScaleBlock read_quantization(const Metadata& config, std::string_view config_name);

// Replaces each quantized tensor's codes and scales by one tensor that is `scaled`, under the name that it would have
// unquantized. Activations and the KV cache do not use the file's scales, so those are dropped. A file that is only a
// header stays as it is.
void join_scaled_tensors(ModelFile& file, const ScaleBlock& block = {});

}  // namespace myna
