#pragma once

#include <span>

#include "ops/vulkan/driver/queue.h"
#include "ops/vulkan/products/product.h"

namespace myna::vulkan {

inline constexpr int kMostTaskRows = 8;

// Which weights each row meets, if not all meet the same. The product's `layer.weights` is then a table.
struct RowChoice {
  int heads = 0;  // Each token has a row for each of them.

  Address tasks = nullptr;  // Of experts. The result has a row for each slot.
  int task_count = 0;
  int task_rows = 1;
  int slots_per_row = 0;
};

// A row has the same bits whatever the other rows are. The input does not unfold.
void multiply_few_rows(Queue& queue, const ProductInput& input, std::span<const BandProduct> products,
                       const RowChoice& choice = {});

}  // namespace myna::vulkan
