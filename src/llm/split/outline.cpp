#include "llm/split/outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "blocks/codebook.h"
#include "core/error.h"
#include "formats/scaled_tensor.h"
#include "llm/models/adapter.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/checkpoint.h"
#include "llm/models/fingerprint.h"
#include "llm/split/later_layers.h"
#include "ops/reference.h"

namespace myna {
namespace {

// Back ends keep a block type's codes, and give each group of at most 32 its own 16-bit scale and offset.
double packed_bits(ElementType stored, Precision precision) {
  if (precision == Precision::f32) return 32;
  if (!is_quantized(stored) && precision == Precision::int8) stored = ElementType::q8_0;
  if (!is_quantized(stored) && precision == Precision::int4) stored = ElementType::q4_0;
  if (!is_quantized(stored)) return 16;
  if (has_codebook(stored) || stored == ElementType::q1_0)  // These keep their own form, in under half a bit more.
    return 8.0 * traits(stored).block_bytes / traits(stored).block_length + 0.5;
  const BlockForm form = block_form(stored);
  return form.bits + (form.has_min ? 32.0 : 16.0) / std::min(form.group, 32);
}

int layer_of(std::string_view name) {
  constexpr std::string_view kBlock = "blk.";
  int layer = -1;
  if (name.starts_with(kBlock)) std::from_chars(name.begin() + kBlock.size(), name.end(), layer);
  return layer;
}

// Ranks must also agree on how they load the model. The version counts because two versions would misread each other's
// messages.
std::size_t with_way_of_loading(std::uint64_t fingerprint, int context_length, const LoadOptions& options) {
  std::string facts = fmt::format(MYNA_VERSION " {} {} {}", fingerprint, context_length, options.context);
  for (const AdapterFile& adapter : options.adapters)
    facts += fmt::format(" adapter {}", LoraAdapter(adapter).fingerprint());
  return std::hash<std::string>()(facts) + static_cast<std::size_t>(options.precision);
}

}  // namespace

ModelOutline ModelOutline::read(const std::filesystem::path& path, const LoadOptions& options) {
  const Checkpoint checkpoint = Checkpoint::open(path);
  const Architecture architecture = find_architecture(checkpoint);
  const std::unique_ptr<Ops> ops = make_weightless_ops();
  NetworkSource source = model_source(*ops, checkpoint, architecture, options.precision);
  source.wanted_context = options.context;
  source.part = {.has_ends = false};
  const LanguageNetwork empty = architecture.build(source);

  ModelOutline outline{.last_boundary = empty.last_boundary, .context_length = empty.context_length};
  for (const LayerEnd& end : empty.layer_ends) outline.layers.push_back({.state = end.state});
  for (const auto& [stored_name, tensor] : checkpoint.file.tensors) {
    const std::string name = tensor_name(checkpoint, architecture, stored_name);
    if (!name.ends_with(".weight") || (name == "output.weight" && ties_embeddings(source))) continue;
    const auto bytes =
        static_cast<std::size_t>(static_cast<double>(tensor.size()) * packed_bits(tensor.type, options.precision) / 8);
    const int layer = layer_of(name);
    if (layer < 0) {
      outline.end_bytes += bytes;
    } else if (layer < std::ssize(outline.layers)) {
      outline.layers[layer].bytes += bytes;
    }
  }
  outline.fingerprint =
      with_way_of_loading(fingerprint_of(*ops, checkpoint.file, empty, options), empty.context_length, options);
  return outline;
}

std::size_t ModelOutline::bytes(const ModelPart& part) const {
  std::size_t sum = part.has_ends ? end_bytes : 0;
  for (int layer = part.first_layer; layer < part.end_layer && layer < std::ssize(layers); ++layer)
    sum += layers[layer].bytes;
  return sum;
}

std::vector<ModelPart> ModelOutline::equal_parts(int count) const {
  const auto all = static_cast<int>(layers.size());
  const int last_start = std::min(all - 1, last_boundary);
  require(count <= last_start + 2, "a model of {} layers can use at most {} ranks, found {}", all, last_start + 2,
          count);
  std::vector<ModelPart> parts;
  for (int left = count; left > 0; --left) {
    ModelPart part{.first_layer = parts.empty() ? 0 : parts.back().end_layer, .has_ends = parts.empty()};
    const std::size_t share = bytes(part) / left;
    int& end = part.end_layer = part.first_layer + (part.has_ends ? 0 : 1);
    const int latest_end = left == 1 ? all : last_start - (left - 2);
    while (end < latest_end && (left == 1 || bytes(part) + layers[end].bytes / 2 <= share)) ++end;
    parts.push_back(part);
  }
  return parts;
}

int ModelOutline::layers_that_fit(const Ops& gpu, std::size_t free_bytes, const CacheSize& size) const {
  std::size_t weights = end_bytes;
  int count = 0;
  for (const Layer& layer : layers) {
    weights += layer.bytes;
    const std::size_t cache =
        layer.state.cache_bytes(gpu, size) + sizeof(float) * layer.state.recurrent_floats * size.sequences;
    if (weights + cache + Survey::kGpuWorkspace > free_bytes || cache > room_for_cache(free_bytes - weights, false))
      return std::min(count, last_boundary);
    ++count;
  }
  return count;
}

}  // namespace myna
