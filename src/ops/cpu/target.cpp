#include "ops/cpu/target.h"

#include "core/platform/processor.h"

namespace myna::cpu {

std::vector<Target> supported_targets() {
  std::vector<Target> targets;
#ifdef __x86_64__
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq");
  if (avx512 && __builtin_cpu_supports("avx512vnni"))
    targets.push_back({"avx512-vnni", InstructionSet::avx512, true, __builtin_cpu_is("amd") != 0});
  if (avx2 && __builtin_cpu_supports("avxvnni")) targets.push_back({"avx2-vnni", InstructionSet::avx2, true});
  if (avx512) targets.push_back({"avx512", InstructionSet::avx512});
  if (avx2) targets.push_back({"avx2", InstructionSet::avx2});
  targets.push_back({"sse2"});
#else
  if (has_neon_dot_product()) targets.push_back({"neon-dot", InstructionSet::baseline, true});
  targets.push_back({"neon"});
#endif
  return targets;
}

}  // namespace myna::cpu
