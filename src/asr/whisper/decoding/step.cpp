#include "asr/whisper/decoding/step.h"

#include <algorithm>

namespace myna {

int DecodingStep::want_logits(int batch_row) {
  if (wanted_rows_.empty() || wanted_rows_.back() != batch_row) wanted_rows_.push_back(batch_row);
  return static_cast<int>(wanted_rows_.size()) - 1;
}

int DecodingStep::ask(LogitQuery query, std::span<const std::uint32_t> mask) {
  if (!mask.empty()) {
    const bool repeated = masks_.size() >= mask.size() && std::ranges::equal(mask, std::span(masks_).last(mask.size()));
    if (!repeated) masks_.insert(masks_.end(), mask.begin(), mask.end());
    query.mask = static_cast<int>(masks_.size() - mask.size());
  }
  queries_.push_back(query);
  return queries() - 1;
}

void DecodingStep::run(Ops& ops, const WhisperDecoder& decoder) {
  const ScratchScope scratch(ops);
  const Tensor logits = decoder.logits(ops, ops.gather_rows(decoder(ops, batch_), ops.upload_table(wanted_rows_)));
  ops.download_table(ops.summarize(logits, ops.upload_table(queries_), ops.upload_table(masks_)), answers_);
}

void DecodingStep::clear() {
  batch_.clear();
  wanted_rows_.clear();
  queries_.clear();
  masks_.clear();
}

}  // namespace myna
