#pragma once

#include <cstring>
#include <random>
#include <vector>

#include "blocks/block.h"
#include "core/half.h"
#include "support/numbers.h"

namespace myna::test {

// A random matrix of any type, with values of moderate size, at an odd address as in whisper.cpp's files.
class RandomWeights {
 public:
  RandomWeights(std::mt19937& random, ElementType type, int rows, int columns)
      : bytes_(1 + byte_count(type, std::int64_t{rows} * columns)),
        tensor_{type, {rows, columns}, std::span(bytes_).subspan(1)} {
    const int size = traits(type).block_bytes;
    for (std::byte* block = &bytes_[1]; block != bytes_.data() + bytes_.size(); block += size) {
      if (is_quantized(type)) {
        fill_block(random, type, block);
      } else {
        const float value = normal_(random);
        const std::uint16_t half = type == ElementType::f16 ? float_to_f16(value) : float_to_bf16(value);
        std::memcpy(block, type == ElementType::f32 ? static_cast<const void*>(&value) : &half, size);
      }
    }
  }

  const StoredTensor& tensor() const { return tensor_; }

 private:
  // Any bytes make a block. Drawn again until its scales are neither huge nor tiny.
  static void fill_block(std::mt19937& random, ElementType type, std::byte* bytes) {
    const int size = traits(type).block_bytes;
    for (int i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>(random());
    const BlockForm form = block_form(type);
    if (type == ElementType::nvfp4) return;  // It has no scale but those of its groups, whose range is small.
    const auto moderate = [&](std::uint16_t bits) {
      const float scale = form.unit * (form.bf16_scale ? bf16_to_float : f16_to_float)(bits);
      return std::abs(std::log2(std::abs(scale)) + 9) < 3;
    };
    Block block;
    do {
      for (const int i : {0, 1, 3, size - 3, size - 1}) bytes[i] = static_cast<std::byte>(random());
      unpack_block(type, bytes, block);
    } while (!moderate(block.scale) || (form.has_min && !moderate(block.min)));
  }

  std::normal_distribution<float> normal_{0, 0.1F};
  std::vector<std::byte> bytes_;
  StoredTensor tensor_;
};

}  // namespace myna::test
