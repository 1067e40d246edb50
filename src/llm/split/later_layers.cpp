#include "llm/split/later_layers.h"

#include <algorithm>

namespace myna {

void Survey::add(const Ops& ops, std::size_t own_sample_bytes) {
  const DeviceTraits device = ops.device();
  const std::size_t tokens = room_for_cache(ops.free_memory(), device.gpu) * kSampleTokens / (1 + own_sample_bytes);
  if (own_sample_bytes > 0) fitting_tokens = static_cast<int>(std::min<std::size_t>(fitting_tokens, tokens));
  sample_bytes += own_sample_bytes;
  independent_rows = std::min(independent_rows, device.independent_rows);
}

std::size_t sample_bytes(const Ops& ops, const DecoderStack& stack, CacheType type) {
  return ops.cache_bytes(stack.cache_shape(type, Survey::kSampleTokens));
}

// A GPU's cache takes all its memory at once, before any temporary has.
std::size_t room_for_cache(std::size_t free_bytes, bool gpu) {
  const std::size_t workspace = gpu ? std::min(Survey::kGpuWorkspace, free_bytes / 4 * 3) : 0;
  return free_bytes - std::max(free_bytes / 5, workspace);
}

Tensor rows_of(Ops& ops, Tensor x, std::span<const int> rows) {
  return rows.empty() ? Tensor() : ops.gather_rows(x, ops.upload_table(rows));
}

Survey LaterLayers::survey(CacheType type) {
  PartMessage message{{.kind = PartMessage::Kind::survey, .cache_type = type}};
  handle(message);
  return message.header.survey;
}

LaterCache::LaterCache(LaterLayers& layers, CacheType type, int tokens)
    : layers_(layers), message_{{PartMessage::Kind::open_cache, type, layers.caches_opened_++, tokens}} {
  layers_.handle(message_);
  message_.header.kind = PartMessage::Kind::pass;
}

LaterCache::~LaterCache() {
  PartMessage closing{{.kind = PartMessage::Kind::close_cache, .cache = message_.header.cache}};
  layers_.handle(closing);
}

Tensor LaterCache::pass(Ops& ops, const StackBatch& batch, std::span<const float> adapter_scales, Tensor hidden,
                        std::span<const int> wanted_rows) {
  message_.tables = batch.tables();
  message_.adapter_scales.assign(adapter_scales.begin(), adapter_scales.end());
  message_.wanted_rows.assign(wanted_rows.begin(), wanted_rows.end());
  ops.download(hidden, message_.hidden);
  layers_.handle(message_);
  return wanted_rows.empty() ? Tensor() : ops.upload(message_.hidden, hidden.columns);
}

}  // namespace myna
