#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/element_type.h"

namespace myna {

// A quantized tensor whose file keeps its codes and its scales apart. A row is its last dimension, and a value is
//
//   code * the scale of its block * the factor of its rows
//
// Rows are put together only as they are read, so no more than one matrix of a model is ever decoded.
class ScaledTensor {
 public:
  enum class Codes : std::uint8_t {
    e4m3,
    e5m2,
    e2m1,          // Two to a byte, the first in its low half.
    nvfp4_blocks,  // GGUF's, which hold their own scales.
  };
  enum class Scales : std::uint8_t { none, f32, f16, bf16, e4m3, e8m0 };

  // How a dimension is cut into blocks. The last may be short.
  struct Cut {
    std::int64_t blocks() const { return (size + block - 1) / block; }

    std::int64_t size = 1;
    std::int64_t block = 1;
  };

  // These fill their destination with whole rows. The first is exact. `type` is F32 or `compact_type()`.
  void decode(std::int64_t first_row, std::span<float> values) const;
  void write_row(std::int64_t row, ElementType type, std::byte* bytes) const;

  // The block type that holds the same codes, or else F32.
  ElementType compact_type() const;

  std::string_view format_name() const;
  std::span<const std::byte> codes_of(std::int64_t first_row, std::int64_t count) const;

  Codes code_kind = Codes::e4m3;
  Scales scale_kind = Scales::none;
  std::span<const std::byte> codes;
  std::span<const std::byte> scales;  // [matrices or 1, blocks of rows, blocks of columns]
  std::int64_t matrices = 1;
  bool matrices_share_scales = false;
  Cut rows, columns;              // Of one matrix.
  std::vector<float> factors{1};  // Each is for an equal run of all the rows.

 private:
  std::int64_t first_scale(std::int64_t row) const;
  float scale(std::int64_t index) const;
  float factor(std::int64_t row) const;
  void decode_row(std::int64_t row, std::span<float> values) const;
  void write_mxfp4(std::int64_t row, std::byte* bytes) const;
  void write_nvfp4(std::int64_t row, std::byte* bytes) const;
};

}  // namespace myna
