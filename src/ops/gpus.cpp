#include "ops/gpus.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "core/shared_library.h"
#include "ops/gpu/cache_files.h"

namespace myna {
namespace {

// It has a line for each device that is proven.
std::filesystem::path proofs_file() { return gpu::cache_file("proven-gpus.txt"); }

std::string subject_of(const GpuFacts& facts) { return fmt::format("{}\t{}\t", facts.name, facts.uuid); }

std::string proof_of(const GpuFacts& facts) {
  return fmt::format("{}{}\t{}\t{:016x}", subject_of(facts), facts.driver, facts.features, facts.kernels);
}

bool is_about(std::string_view proof, const GpuFacts& facts) { return proof.starts_with(subject_of(facts)); }

std::vector<std::string> read_proofs() {
  std::vector<std::string> proofs;
  std::ifstream file(proofs_file());
  for (std::string line; std::getline(file, line);) {
    if (!line.empty()) proofs.push_back(line);
  }
  return proofs;
}

}  // namespace

std::optional<Device> parse_gpu_name(std::string_view name) {
  const std::size_t colon = name.find(':');
  const std::string_view digits = colon == std::string_view::npos ? "0" : name.substr(colon + 1);
  int index = -1;
  if (std::from_chars(digits.begin(), digits.end(), index).ptr != digits.end() || index < 0) return std::nullopt;
  for (const Device::Kind kind : {Device::Kind::cuda, Device::Kind::vulkan}) {
    if (name.substr(0, colon) == name_of(kind)) return Device{kind, index};
  }
  return std::nullopt;
}

std::string_view name_of(Device::Kind kind) {
  if (kind == Device::Kind::cpu) return "cpu";
  return kind == Device::Kind::cuda ? "cuda" : "vulkan";
}

bool has_module(Device::Kind kind) { return !SharedLibrary::module_path(name_of(kind)).empty(); }

const GpuModule& gpu_module(Device::Kind kind) {
  return *SharedLibrary::module(name_of(kind)).function<decltype(myna_gpu_module)>("myna_gpu_module")();
}

std::vector<FoundGpu> find_gpus(Device::Kind kind) {
  const GpuModule& module = gpu_module(kind);
  std::vector<FoundGpu> found(module.count_devices());
  for (int index = 0; auto& [device, facts] : found) {
    facts = module.describe(index);
    device = {kind, index, fmt::format("{}:{} ({})", name_of(kind), index, facts.name)};
    ++index;
  }
  return found;
}

bool has_proven_gpus() { return !read_proofs().empty(); }

GpuStanding standing_of(const GpuFacts& facts) {
  const std::vector<std::string> proofs = read_proofs();
  const auto proof = std::ranges::find_if(proofs, [&](const std::string& one) { return is_about(one, facts); });
  if (facts.is_software || proof == proofs.end()) return GpuStanding::unproven;
  return *proof == proof_of(facts) ? GpuStanding::proven : GpuStanding::outdated;
}

void record_standing(const GpuFacts& facts, bool is_proven) {
  std::vector<std::string> proofs = read_proofs();
  const bool was_listed = std::erase_if(proofs, [&](const std::string& one) { return is_about(one, facts); }) > 0;
  if (is_proven) proofs.push_back(proof_of(facts));
  if (was_listed || is_proven) gpu::write_cache_file(proofs_file(), fmt::format("{}\n", fmt::join(proofs, "\n")));
}

}  // namespace myna
