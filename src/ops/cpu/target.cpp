#include "ops/cpu/target.h"

#include "core/platform/processor.h"

namespace myna::cpu {

std::vector<Target> supported_targets() {
  std::vector<Target> targets;
#ifdef __x86_64__
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq");
  // The BF16 instruction has only been timed on AMD's processors, so Intel's keep to floats.
  const bool amd = __builtin_cpu_is("amd");
  const bool bf16 = __builtin_cpu_supports("avx512bf16") && amd;
  if (avx512 && __builtin_cpu_supports("avx512vnni"))
    targets.push_back({.name = "avx512-vnni",
                       .set = InstructionSet::avx512,
                       .has_dot = true,
                       .has_bf16 = bf16,
                       .has_spare_adders = amd});
  if (avx2 && __builtin_cpu_supports("avxvnni")) targets.push_back({"avx2-vnni", InstructionSet::avx2, true});
  if (avx512) targets.push_back({"avx512", InstructionSet::avx512});
  if (avx2) targets.push_back({"avx2", InstructionSet::avx2});
  targets.push_back({"sse2"});
#else
  if (has_neon_dot_product() && has_neon_byte_matrices())
    targets.push_back({.name = "neon-i8mm", .has_dot = true, .has_byte_matrices = true});
  if (has_neon_dot_product()) targets.push_back({"neon-dot", InstructionSet::baseline, true});
  targets.push_back({"neon"});
#endif
  return targets;
}

}  // namespace myna::cpu
