#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/memory.h"
#include "core/thread_pool.h"
#include "ops/cpu/kernels.h"

namespace myna::cpu {

// Working memory in equal slots, one for each thread or row. It only ever grows.
class Slots {
 public:
  void reserve(int slots, std::size_t bytes) {
    stride_ = round_up(bytes, kCacheLine);
    if (slots * stride_ <= capacity_) return;
    const std::size_t capacity = 2 * stride_ * slots;
    memory_ = allocate_host(capacity);  // First, since it may throw and the back end lives on.
    capacity_ = capacity;
  }

  template <class T = std::byte>
  T* at(int slot) const {
    return reinterpret_cast<T*>(memory_.get() + slot * stride_);
  }

 private:
  Memory memory_;
  std::size_t capacity_ = 0;
  std::size_t stride_ = 0;
};

// Floats between the rows of a scratch block. The odd cache line keeps a tile's rows out of each other's cache sets.
constexpr int scratch_stride(int columns) {
  constexpr int kLineFloats = kCacheLine / sizeof(float);
  return round_up(columns, kLineFloats) | kLineFloats;
}

// The threads and kernels that ops run on.
struct Processor {
  // Less work than this, in values touched, takes less time than sharing it out.
  static constexpr std::int64_t kTaskValues = 8192;

  Processor(const Target& chosen, int thread_count) : target(chosen), threads(thread_count) {}

  // Calls body(row, thread) for each row.
  template <class Body>
  void for_each_row(int count, int values_per_row, const Body& body) {
    const int rows_per_task = static_cast<int>(divide_up<std::int64_t>(kTaskValues, std::max(1, values_per_row)));
    threads.for_each(divide_up(count, rows_per_task), [&](int task, int thread) {
      for (int row = task * rows_per_task; row < std::min(count, (task + 1) * rows_per_task); ++row) body(row, thread);
    });
  }

  // In place, on the calling thread. The epilogue of products does it.
  void activate(Tensor row, Activation activation) const {
    static constexpr PanelLayout kOneRow;  // Its width would only matter to a second row.
    if (activation != Activation::none)
      products.finish({.layout = &kOneRow, .epilogue = {activation}, .out = row}, 0, 1, row.data);
  }

  Target target;
  ProductKernels products = product_kernels(target);
  StretchKernels stretches = stretch_kernels(target);
  ByteKernels bytes = byte_kernels(target);
  PackingKernels packing = packing_kernels(target);
  AttentionKernels attention = attention_kernels(target);
  RowKernels rows = row_kernels(target);
  SpectrumKernels spectra = spectrum_kernels(target);
  RecurrenceKernels recurrence = recurrence_kernels(target);
  LogitKernel summarize = logit_kernel(target);

  ThreadPool threads;
  Slots floats;    // For each thread, a row being gathered or decoded.
  Slots prepared;  // Rows ready for a product.
  Slots hidden;    // What passes between the parts of one op.
};

}  // namespace myna::cpu
