#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "quantize/source_model.h"

namespace myna {

// What `--type` names: a type for most matrices, and by llama.cpp's rules more bits for a few.
struct Mix {
  std::string_view name;
  int file_type = 0;  // GGUF's general.file_type.
  ElementType base = ElementType::f16;
};

std::span<const Mix> all_mixes();
const Mix& find_mix(std::string_view name);  // In any case. An unknown name is an error that lists the known.

struct MixOptions {
  bool pure = false;  // The base type for every matrix that it fits.
  bool has_importance = false;
  bool has_feedback = false;
};

using TensorTypes = std::vector<ElementType>;  // One for each of a model's tensors, in order.

TensorTypes choose_types(const SourceModel& model, const Mix& mix, const MixOptions& options = {});

// `wanted`, or the type that replaces it where its blocks do not divide a row.
ElementType fitting_type(ElementType wanted, std::int64_t columns);

}  // namespace myna
