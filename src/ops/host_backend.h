#pragma once

#include <algorithm>
#include <cstring>

#include "ops/backend.h"

namespace myna {

// The moving of data, for back ends whose memory is the host's.
class HostBackend : public Backend {
 public:
  Memory allocate(std::size_t bytes) override { return allocate_host(bytes); }
  void upload(const void* host, void* device, std::size_t bytes) override { std::memcpy(device, host, bytes); }
  void download(const void* device, void* host, std::size_t bytes) override { std::memcpy(host, device, bytes); }

  void copy(Tensor from, Tensor to) override {
    for (int row = 0; row < from.rows; ++row) std::copy_n(from.row(row), from.columns, to.row(row));
  }

  void gather_rows(Tensor x, Table<const int> rows, Tensor out) override {
    for (int row = 0; row < rows.size; ++row) std::copy_n(x.row(rows[row]), x.columns, out.row(row));
  }
};

}  // namespace myna
