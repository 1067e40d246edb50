#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "hub/settings.h"
#include "text/tokenizer/tokenizer.h"

namespace myna {

// IBM's Granite 4 keeps the ids of cl100k_base, and its files are openly licensed.
inline constexpr const char* kOpenAiTokenizer = "ibm-granite/granite-4.0-350m:tokenizer.json";

// Turns ids of cl100k_base, the vocabulary of OpenAI's embedding models, back into text. LangChain sends them in place
// of a text, whatever model it asks for. Any thread may use it.
class OpenAiTokens {
 public:
  static constexpr int kCount = 100'256;  // Without the special tokens.

  // `source` names a tokenizer.json, or a model that has one. It is read when it is first needed.
  OpenAiTokens(std::string source, HubSettings hub) : source_(std::move(source)), hub_(std::move(hub)) {}

  // Throws ModelUnavailable if the vocabulary cannot be had.
  std::string decode(std::span<const int> ids);

 private:
  const Tokenizer& tokenizer();

  const std::string source_;
  const HubSettings hub_;
  std::mutex mutex_;
  std::optional<Tokenizer> tokenizer_;
};

}  // namespace myna
