#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/element_type.h"
#include "formats/pytorch/pickle.h"

namespace myna {

// A flat array of values that lies outside the pickle. Several tensors may view one.
struct PickledStorage {
  // These are empty for a class that is not known, and for values that are not F32, F16 or BF16.
  std::optional<int> value_bytes() const;
  std::optional<ElementType> element_type() const;

  std::string_view class_name;  // Such as "FloatStorage".
  std::string_view key;
};

struct PickledTensor {
  PickledStorage storage;
  std::int64_t offset = 0;  // In values, as the strides are. No number here is negative.
  std::vector<std::int64_t> shape, strides;
};

// The storage that `value` refers to, if it does.
std::optional<PickledStorage> as_storage(const PickleValue& value, std::string_view file_name);

// The dense tensor or parameter that `value` would rebuild, if it is one.
std::optional<PickledTensor> as_tensor(const PickleValue& value, std::string_view file_name);

}  // namespace myna
