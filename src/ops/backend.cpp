#include "ops/backend.h"

#include <vector>

#include "blocks/block.h"
#include "core/memory.h"

namespace myna {

std::shared_ptr<PackedMatrix> Backend::pack_filter(const FilterSource& source) {
  const StoredTensor& stored = source.weights;
  const std::int64_t channels = stored.shape[1], taps = stored.shape[2];
  const Memory memory = allocate_host(stored.size() * sizeof(float));
  const std::span by_tap(reinterpret_cast<float*>(memory.get()), stored.size());
  std::vector<float> by_channel(stored.columns());
  float* next = by_tap.data();
  for (std::int64_t output = 0; output < stored.rows(); ++output) {
    decode_values(stored.type, stored.row(output), by_channel);
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      for (std::int64_t channel = 0; channel < channels; ++channel) *next++ = by_channel[channel * taps + tap];
    }
  }
  const StoredTensor matrix = stored_floats(by_tap, {stored.rows(), stored.columns()});
  return pack({{&matrix, 1}, source.precision});
}

}  // namespace myna
