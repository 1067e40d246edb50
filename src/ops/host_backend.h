#pragma once

#include <algorithm>
#include <cstring>

#include "ops/backend.h"

namespace myna {

// What back ends in the host's memory do alike: moving data, and work too small for kernels of its own.
class HostBackend : public Backend {
 public:
  std::size_t free_memory() const override { return free_host_memory(); }
  Memory allocate(std::size_t bytes) override { return allocate_host(bytes); }
  void upload(const void* host, void* device, std::size_t bytes) override { std::memcpy(device, host, bytes); }
  void download(const void* device, void* host, std::size_t bytes) override { std::memcpy(host, device, bytes); }

  void copy(Tensor from, Tensor to) override {
    for (int row = 0; row < from.rows; ++row) std::copy_n(from.row(row), from.columns, to.row(row));
  }

  void gather_rows(Tensor x, Table<const int> rows, Tensor out) override {
    for (int row = 0; row < rows.size; ++row) std::copy_n(x.row(rows[row]), x.columns, out.row(row));
  }

  void rotary_angles(const Rotary& rotary, Table<const int> positions, Tensor out) override;

 protected:
  static int draw_one(const float* logits, int count, const Draw& draw, Candidate* room);  // Room for `count`.
};

}  // namespace myna
