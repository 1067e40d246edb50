#pragma once

#include "ops/vulkan/driver/queue.h"

namespace myna::vulkan {

void look_up(Queue& queue, const PackedMatrix& matrix, Table<const int> ids, Tensor out);
void convolve(Queue& queue, const Prologue& prologue, Tensor x, const Linear& filter, ConvShape shape,
              const Epilogue& epilogue, Tensor out);

// Returns false if a gate and its `up` are stored differently.
bool project(Queue& queue, Tensor x, const Projection& projection, Tensor out);

}  // namespace myna::vulkan
