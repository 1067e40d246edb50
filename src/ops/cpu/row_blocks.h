#pragma once

#include "ops/cpu/product.h"

// Products of many rows. A task takes a block of rows, and prepares them in its thread's own memory, where they stay in
// the cache while all the panels pass by.
namespace myna::cpu {

// Whether there are enough rows to keep all threads busy in that way.
bool has_many_rows(const Processor& processor, int rows);

void multiply_by_row_blocks(Processor& processor, const Product& product);

// Feeds one plain product to another. The rows between them never leave their thread, so `first.out` and
// `second.input` are not given. Of the epilogues' tensors, only the second residual may be.
void multiply_by_row_blocks(Processor& processor, const Product& first, const Product& second);

}  // namespace myna::cpu
