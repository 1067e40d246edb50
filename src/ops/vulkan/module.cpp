#include "ops/gpu/module.h"

#include "ops/vulkan/driver/context.h"
#include "ops/vulkan/driver/shaders.h"
#include "ops/vulkan/vulkan_backend.h"

namespace myna::vulkan {
namespace {

int count_devices() { return static_cast<int>(cards().size()); }

GpuFacts describe(int index) {
  const Card& card = cards().at(index);
  GpuFacts facts = card.facts;
  facts.features = card.lack.empty() ? fmt::format("subgroups of {}", card.lanes) : fmt::format("lacks {}", card.lack);
  if (card.lack.empty() && card.has_integer_dot) facts.features += ", integer dot products";
  if (card.lack.empty() && card.fragment) facts.features += ", cooperative matrices";
  facts.kernels = shaders_digest();
  return facts;
}

void try_device(int index) { Context::open(index); }

}  // namespace
}  // namespace myna::vulkan

const myna::GpuModule* myna_gpu_module() {
  static constexpr myna::GpuModule kModule{myna::vulkan::count_devices, myna::vulkan::describe,
                                           myna::vulkan::try_device, myna::vulkan::make_backend};
  return &kModule;
}
