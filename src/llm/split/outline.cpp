#include "llm/split/outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "blocks/block.h"
#include "core/error.h"
#include "formats/scaled_tensor.h"
#include "llm/models/adapter.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/checkpoint.h"
#include "llm/split/later_layers.h"
#include "ops/reference.h"

namespace myna {
namespace {

// A recurrent layer's states, one for each text and saved prefix, take about as much as this many tokens' keys and
// values.
constexpr int kTokensLikeStates = 4096;

// Back ends keep a block type's codes, and give each group of at most 32 its own 16-bit scale and offset.
double packed_bits(ElementType stored, Precision precision) {
  if (precision == Precision::f32) return 32;
  if (!is_quantized(stored) && precision == Precision::int8) stored = ElementType::q8_0;
  if (!is_quantized(stored) && precision == Precision::int4) stored = ElementType::q4_0;
  if (!is_quantized(stored)) return 16;
  const BlockForm form = block_form(stored);
  return form.bits + (form.has_min ? 32.0 : 16.0) / std::min(form.group, 32);
}

int layer_of(std::string_view name) {
  constexpr std::string_view kBlock = "blk.";
  int layer = -1;
  if (name.starts_with(kBlock)) std::from_chars(name.begin() + kBlock.size(), name.end(), layer);
  return layer;
}

// Training or rounding a tensor anew changes nearly all of its bytes, so a short sample of each tells models apart
// without reading other ranks' layers. The version counts because two versions would misread each other's messages.
std::size_t fingerprint_of(const ModelOutline& outline, const ModelFile& file, const LoadOptions& options) {
  constexpr std::size_t kSampleBytes = 256;
  std::string facts = fmt::format(MYNA_VERSION " {} {} {} {}", outline.layers.size(), outline.bytes({}),
                                  outline.context_length, options.context);
  for (const auto& [name, tensor] : file.tensors) {
    const std::span<const std::byte> bytes = tensor.scaled ? tensor.scaled->codes : tensor.bytes;
    const std::size_t size = std::min(kSampleBytes, bytes.size());
    facts.append(reinterpret_cast<const char*>(bytes.data() + (bytes.size() - size) / 2), size);
  }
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
  source.part = {.end_layer = 0, .has_ends = false};
  const LanguageNetwork empty = architecture.build(source);

  ModelOutline outline{
      .layers = std::vector<Layer>(empty.layers), .key_width = empty.key_width, .context_length = empty.context_length};
  for (const auto& [stored_name, tensor] : checkpoint.file.tensors) {
    const std::string name = tensor_name(checkpoint, architecture, stored_name);
    if (!name.ends_with(".weight") || (name == "output.weight" && ties_embeddings(source))) continue;
    const auto bytes =
        static_cast<std::size_t>(static_cast<double>(tensor.size()) * packed_bits(tensor.type, options.precision) / 8);
    const int layer = layer_of(name);
    if (layer < 0) {
      outline.end_bytes += bytes;
    } else if (layer < empty.layers) {
      outline.layers[layer].bytes += bytes;
      outline.layers[layer].attends |= name.ends_with("attn_output.weight");
    }
  }
  outline.fingerprint = fingerprint_of(outline, checkpoint.file, options);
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
  require(count <= all + 1, "a model of {} layers can use at most {} ranks, found {}", all, all + 1, count);
  std::vector<ModelPart> parts;
  for (int left = count; left > 0; --left) {
    ModelPart part{.first_layer = parts.empty() ? 0 : parts.back().end_layer, .has_ends = parts.empty()};
    const std::size_t share = bytes(part) / left;
    int& end = part.end_layer = part.first_layer + (part.has_ends ? 0 : 1);
    while (end <= all - left && (left == 1 || bytes(part) + layers[end].bytes / 2 <= share)) ++end;
    parts.push_back(part);
  }
  return parts;
}

int ModelOutline::layers_that_fit(std::size_t free_bytes, int tokens, CacheType cache_type) const {
  constexpr double kByteWithScales = 1.25;
  const double value_bytes = cache_type == CacheType::f32 ? 4 : cache_type == CacheType::int8 ? kByteWithScales : 2;
  std::size_t weights = end_bytes;
  std::size_t cache = 0;
  int count = 0;
  for (const Layer& layer : layers) {
    weights += layer.bytes;
    cache += static_cast<std::size_t>(2 * key_width * value_bytes * (layer.attends ? tokens : kTokensLikeStates));
    if (weights + cache + Survey::kGpuWorkspace > free_bytes || cache > room_for_cache(free_bytes - weights, false))
      break;
    ++count;
  }
  return count;
}

}  // namespace myna
