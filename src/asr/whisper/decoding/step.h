#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "asr/whisper/decoder.h"

namespace myna {

// One pass through the decoder, shared by many searches: they add rows and questions, it runs, and they read answers.
class DecodingStep {
 public:
  DecoderBatch& batch() { return batch_; }

  int want_logits(int batch_row);  // Returns the row for queries to name.
  int ask(LogitQuery query, std::span<const std::uint32_t> mask = {});
  int queries() const { return static_cast<int>(queries_.size()); }

  void run(Ops& ops, const WhisperDecoder& decoder);
  const LogitSummary& answer(int query) const { return answers_[query]; }

  void clear();

 private:
  DecoderBatch batch_;
  std::vector<int> wanted_rows_;
  std::vector<LogitQuery> queries_;
  std::vector<std::uint32_t> masks_;
  std::vector<LogitSummary> answers_;
};

}  // namespace myna
