#include "llm/split/local_layers.h"

namespace myna {

LocalLayers::LocalLayers(std::unique_ptr<Ops> ops, const std::filesystem::path& path, const LoadOptions& options)
    : ops_(std::move(ops)),
      network_(load_language_network(*ops_, path, options)),
      is_last_(options.part.end_layer >= network_.layers) {}

void LocalLayers::handle(PartMessage& message) {
  PartMessage::Header& header = message.header;
  const DecoderStack& stack = network_.stack;
  switch (header.kind) {
    case PartMessage::Kind::survey:
      header.survey.add(*ops_, sample_bytes(*ops_, stack, header.cache_type));
      header.survey.is_recurrent |= stack.is_recurrent;
      break;
    case PartMessage::Kind::open_cache:
      caches_.emplace(header.cache, Cache{{*ops_, stack.cache_shape(header.cache_type, header.cache_tokens)}});
      break;
    case PartMessage::Kind::pass: pass(message); break;
    case PartMessage::Kind::close_cache: caches_.erase(header.cache); break;
  }
}

void LocalLayers::pass(PartMessage& message) {
  Ops& ops = *ops_;
  const ScratchScope scratch(ops);
  Cache& cache = caches_.at(message.header.cache);
  batch_.follow(ops, network_.stack, message.tables, cache.pages, cache.states);
  const Tensor x = ops.upload(message.hidden, network_.final_norm.scale.columns);
  ops.scale_adapters(message.adapter_scales);
  network_.stack(ops, batch_, x);
  if (!is_last_) return ops.download(x, message.hidden);
  message.tables.clear();
  if (message.wants_answer()) ops.download(rows_of(ops, x, message.wanted_rows), message.hidden);
}

}  // namespace myna
