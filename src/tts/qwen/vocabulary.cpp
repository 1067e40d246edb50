#include "tts/qwen/vocabulary.h"

#include <sstream>

#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/json_scanner.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/spec.h"
#include "text/utf8.h"

namespace myna {
namespace {

std::vector<std::string> read_tokens(const std::filesystem::path& path) {
  struct Reader : JsonVisitor {
    void key(int /*depth*/, std::string_view text) override { token = text; }

    void value(int depth, std::optional<std::uint64_t> id) override {
      if (depth == 0) return;
      if (!id || *id >= kMaxTokens) fail("{}: the id of {} is not a number below {}", name, excerpt(token), kMaxTokens);
      if (*id >= tokens.size()) tokens.resize(*id + 1);
      tokens[*id] = token;
    }

    std::string name, token;
    std::vector<std::string> tokens;
  } reader;
  reader.name = path.string();
  scan_json(read_text_file(path, kMaxJsonBytes), reader.name, reader);
  return std::move(reader.tokens);
}

std::vector<std::string> read_merges(const std::filesystem::path& path) {
  std::istringstream lines(read_text_file(path, kMaxJsonBytes));
  std::vector<std::string> merges;
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !line.starts_with("#version")) merges.push_back(line);
  }
  return merges;
}

}  // namespace

Metadata read_qwen_vocabulary(const QwenCheckpoint& model) {
  const std::string tokens = "tokenizer.ggml.tokens";
  const std::string merges = "tokenizer.ggml.merges";
  Metadata keys{{"tokenizer.ggml.model", "gpt2"}, {"tokenizer.ggml.pre", "qwen2"}};
  keys[tokens] = model.is_gguf() ? model.file.strings(tokens) : read_tokens(model.folder / "vocab.json");
  keys[merges] = model.is_gguf() ? model.file.strings(merges) : read_merges(model.folder / "merges.txt");
  return keys;
}

QwenVocabulary::QwenVocabulary(const QwenCheckpoint& model, int most_tokens)
    : tokenizer_(Tokenizer::from_gguf({.name = model.file.name, .metadata = read_qwen_vocabulary(model)})) {
  require(tokenizer_.size() <= most_tokens, "{}: the vocabulary has {} tokens, expected at most {}", model.file.name,
          tokenizer_.size(), most_tokens);
}

std::vector<int> QwenVocabulary::encode(std::string_view text) const {
  return tokenizer_.encode(Normalizer{.form = UnicodeForm::nfc}(text));
}

}  // namespace myna
