#pragma once

#include <string_view>
#include <vector>

#include "text/tokenizer/tokenizer.h"
#include "tts/qwen/checkpoint.h"

namespace myna {

// GGUF's keys for the model's plain tokens and their merges. The official folders have no tokenizer.json.
Metadata read_qwen_vocabulary(const QwenCheckpoint& model);

// Text to the talker's tokens. The spelling of a special token stays text.
class QwenVocabulary {
 public:
  QwenVocabulary(const QwenCheckpoint& model, int most_tokens);

  std::vector<int> encode(std::string_view text) const;

 private:
  Tokenizer tokenizer_;
};

}  // namespace myna
