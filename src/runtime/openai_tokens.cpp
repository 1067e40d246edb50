#include "runtime/openai_tokens.h"

#include <array>
#include <filesystem>

#include "hub/model_names.h"
#include "runtime/runtime.h"

namespace myna {
namespace {

Tokenizer read_tokenizer(const std::string& source, const HubSettings& hub) {
  const std::filesystem::path path = std::filesystem::absolute(resolve_model(ModelRole::language, source, hub));
  const bool is_folder = std::filesystem::is_directory(path);
  require(is_folder || path.filename() == "tokenizer.json", "expected a file named tokenizer.json, or its folder");
  Tokenizer tokenizer = Tokenizer::from_folder(is_folder ? path : path.parent_path());
  // With another vocabulary, every vector would be that of some other text.
  constexpr std::array kSample{9906, 1917, OpenAiTokens::kCount - 1};
  require(tokenizer.size() >= OpenAiTokens::kCount && tokenizer.decode(kSample) == "Hello world Conveyor",
          "its ids are not those of cl100k_base");
  return tokenizer;
}

}  // namespace

std::string OpenAiTokens::decode(std::span<const int> ids) { return tokenizer().decode(ids); }

const Tokenizer& OpenAiTokens::tokenizer() {
  const std::scoped_lock lock(mutex_);
  try {
    return tokenizer_ ? *tokenizer_ : tokenizer_.emplace(read_tokenizer(source_, hub_));
  } catch (const Error& error) {
    throw ModelUnavailable(fmt::format("cannot load {}, which turns token ids into text: {}", source_, error.what()));
  }
}

}  // namespace myna
