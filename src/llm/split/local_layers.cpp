#include "llm/split/local_layers.h"

#include <array>

namespace myna {

LocalLayers::LocalLayers(std::unique_ptr<Ops> ops, const std::filesystem::path& path, const LoadOptions& options)
    : ops_(std::move(ops)),
      network_(load_language_network(*ops_, path, options)),
      is_last_(options.part.end_layer >= network_.layers) {}

void LocalLayers::handle(PartMessage& message) {
  PartMessage::Header& header = message.header;
  const StateLayout& layout = network_.stack.state;
  switch (header.kind) {
    case PartMessage::Kind::survey:
      header.survey.add(*ops_, std::array{&layout}, header.cache_size);
      for (const PagedGroup& group : layout.groups) message.tables.groups.push_back({group.form});
      break;
    case PartMessage::Kind::open_cache: caches_.try_emplace(header.cache, *ops_, layout, header.cache_size); break;
    case PartMessage::Kind::pass: pass(message); break;
    case PartMessage::Kind::close_cache: caches_.erase(header.cache); break;
  }
}

void LocalLayers::pass(PartMessage& message) {
  Ops& ops = *ops_;
  const ScratchScope scratch(ops);
  batch_.follow(ops, message.tables, caches_.at(message.header.cache));
  const Tensor x = ops.upload(message.hidden, network_.row_width());
  ops.scale_adapters(message.adapter_scales);
  network_.stack(ops, batch_, x);
  if (!is_last_) return ops.download(x, message.hidden);
  message.tables.clear();
  if (message.wants_answer()) ops.download(rows_of(ops, x, message.wanted_rows), message.hidden);
}

}  // namespace myna
