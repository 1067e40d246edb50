#pragma once

#include <cstdint>
#include <vector>

#include "core/scratch_file.h"
#include "core/stored_tensor.h"

namespace myna {

// PyTorch saves a tensor as a view of a storage, so a transposed or sliced one does not have its values in order.
struct StridedTensor {
  // Whether every value lies within `tensor.bytes`.
  bool is_in_bounds() const;

  bool is_contiguous() const;

  // Appends the values in order, through a buffer of fixed size. The tensor must be in bounds, and not a scalar.
  void gather_into(ScratchFile& file) const;

  StoredTensor tensor;                // Its bytes run from its first value to the end of the storage.
  std::vector<std::int64_t> strides;  // In values, one for each dimension. None is negative.
};

}  // namespace myna
