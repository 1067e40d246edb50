#include "llm/split/placement.h"

#include <fmt/format.h>

#include <algorithm>

#include "llm/generation/capacity.h"
#include "llm/split/local_layers.h"
#include "llm/split/outline.h"
#include "llm/split/remote_layers.h"
#include "ops/device.h"

namespace myna {
namespace {

// A GPU gives up layers to hold this many tokens, unless another context is asked for, and the windows and recurrent
// states of this many texts.
constexpr int kLeastContext = 4096;
constexpr int kLeastStreams = 4;
constexpr std::size_t kMegabyte = 1'000'000;

void tell(const SplitOptions& split, const std::string& message) {
  if (split.on_notice) split.on_notice(message);
}

ModelPart part_of_rank(const std::filesystem::path& path, const LoadOptions& options, const SplitOptions& split) {
  Ring& ring = *split.ring;
  const ModelOutline outline = ModelOutline::read(path, options);
  require_same_model(ring, outline.fingerprint);
  ModelPart part = outline.equal_parts(ring.size())[ring.rank()];
  tell(split,
       fmt::format("rank {} holds {} of {} layers{}, about {} MB", ring.rank(), part.end_layer - part.first_layer,
                   outline.layers.size(), part.has_ends ? " and the embedding and output" : "",
                   divide_up(outline.bytes(part), kMegabyte)));
  return part;
}

ModelPart part_of_gpu(const Ops& gpu, const std::filesystem::path& path, LoadOptions options,
                      const SplitOptions& split) {
  const ModelOutline outline = ModelOutline::read(path, options);
  const auto layers = static_cast<int>(outline.layers.size());
  const int tokens = std::min(options.context > 0 ? options.context : kLeastContext, outline.context_length);
  const std::size_t free_bytes = gpu.free_memory();
  const CacheSize cache = cache_for(split.cache_type, tokens, kLeastStreams);
  const int held = split.gpu_layers.value_or(outline.layers_that_fit(gpu, free_bytes, cache));
  require(held >= 0, "{} layers were asked for on the GPU, expected 0 or more", held);
  if (held >= layers) return {};
  require(held <= outline.last_boundary,
          "{} layers were asked for on the GPU, expected up to {} or all {}, since the last ones share their keys",
          held, outline.last_boundary, layers);
  if (!split.gpu_layers) {
    tell(split, fmt::format("{} of {} layers stay on the CPU: the model has about {} MB, and the GPU {} MB free",
                            layers - held, layers, outline.bytes({}) / kMegabyte, free_bytes / kMegabyte));
  }
  options.part = {.first_layer = held, .has_ends = false};
  return {.end_layer = held, .later = std::make_shared<LocalLayers>(make_ops({}, split.threads), path, options)};
}

}  // namespace

ModelPart first_part(const Ops& ops, const std::filesystem::path& path, const LoadOptions& options,
                     const SplitOptions& split) {
  if (split.ring == nullptr) return ops.device().in_host_memory ? ModelPart() : part_of_gpu(ops, path, options, split);
  ModelPart part = part_of_rank(path, options, split);
  part.later = std::make_shared<RemoteLayers>(*split.ring);
  return part;
}

void run_later_part(std::unique_ptr<Ops> ops, const std::filesystem::path& path, LoadOptions options,
                    const SplitOptions& split) {
  options.part = part_of_rank(path, options, split);
  LocalLayers own(std::move(ops), path, options);
  relay_messages(*split.ring, own);
}

}  // namespace myna
