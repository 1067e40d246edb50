#include "llm/split/later_layers.h"

#include <algorithm>
#include <ranges>

namespace myna {

void Survey::add(const Ops& ops, std::span<const StateLayout* const> layouts, CacheSize size) {
  const auto bytes_of = [&](int tokens) {
    size.tokens = tokens;
    std::size_t sum = 0;
    for (const StateLayout* layout : layouts) sum += layout->cache_bytes(ops, size);
    return sum;
  };
  const DeviceTraits device = ops.device();
  const std::size_t room =
      std::min(room_for_cache(ops.free_memory(), device.in_host_memory), device.largest_allocation);
  bytes += bytes_of(size.tokens);
  const auto more_tokens = std::views::iota(1, fitting_tokens + 1);
  fitting_tokens =
      static_cast<int>(std::ranges::partition_point(more_tokens, [&](int tokens) { return bytes_of(tokens) <= room; }) -
                       more_tokens.begin());
  independent_rows = std::min(independent_rows, device.independent_rows);
  is_recurrent |= layouts.front()->is_recurrent;
}

// A GPU's cache takes all its memory at once, before any temporary has.
std::size_t room_for_cache(std::size_t free_bytes, bool in_host_memory) {
  const std::size_t workspace = in_host_memory ? 0 : std::min(Survey::kGpuWorkspace, free_bytes / 4 * 3);
  return free_bytes - std::max(free_bytes / 5, workspace);
}

Tensor rows_of(Ops& ops, Tensor x, std::span<const int> rows) {
  return rows.empty() ? Tensor() : ops.gather_rows(x, ops.upload_table(rows));
}

Survey LaterLayers::survey(const CacheSize& size) {
  PartMessage message{{.kind = PartMessage::Kind::survey, .cache_size = size}};
  handle(message);
  return message.header.survey;
}

void LaterLayers::add_states_to(StateLayout& first) {
  PartMessage message{{.kind = PartMessage::Kind::survey}};
  handle(message);
  first.is_recurrent |= message.header.survey.is_recurrent;
  for (const BatchTables::Group& group : message.tables.groups) first.group_of(group.form);
}

LaterCache::LaterCache(LaterLayers& layers, const CacheSize& size)
    : layers_(layers), message_{{PartMessage::Kind::open_cache, size, layers.caches_opened_++}} {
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
