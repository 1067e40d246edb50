#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace myna::cpu {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };  // The baseline is SSE2 or NEON.

struct Target {
  std::string_view name;
  InstructionSet set = InstructionSet::baseline;
  bool has_dot = false;            // One instruction sums four products of bytes.
  bool has_byte_matrices = false;  // Arm's i8mm: one instruction multiplies 2 by 8 bytes by 8 by 2.
  bool has_bf16 = false;           // One instruction sums two products of BF16, as quickly as it would one of floats.
  bool has_spare_adders = false;   // AMD's cores add four vectors of integers in the time that they multiply two.
};

std::vector<Target> supported_targets();  // Fastest first.

}  // namespace myna::cpu
