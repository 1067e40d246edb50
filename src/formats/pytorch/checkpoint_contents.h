#pragma once

#include <map>
#include <string>

#include "formats/model_file.h"
#include "formats/pytorch/pickled_tensor.h"

namespace myna {

// Finds a checkpoint's state dict, and returns its tensors of every type. The numbers, strings and lists of them that
// the checkpoint has anywhere are added to the file's metadata. The keys of nested dictionaries are joined with dots.
std::map<std::string, PickledTensor> read_checkpoint_contents(const PickleValue& checkpoint, ModelFile& file);

}  // namespace myna
