#include "text/byte_level_vocabulary.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

#include "core/error.h"
#include "core/mapped_file.h"
#include "formats/byte_reader.h"
#include "formats/excerpt.h"
#include "formats/json_scanner.h"
#include "text/tokenizer/spelling.h"

namespace myna {
namespace {

constexpr std::uint64_t kMaxTokens = 1 << 20;

// Collects the object of tokens and ids that `keys` lead to.
class VocabularyReader : public JsonVisitor {
 public:
  VocabularyReader(const std::filesystem::path& path, std::vector<std::string_view> keys,
                   Spelling spelling = Spelling::byte_level)
      : name_(path.string()), keys_(std::move(keys)), spelling_(spelling) {}

  std::vector<std::string> read() && {
    const auto file = std::make_shared<const MappedFile>(name_);
    require(file->bytes().size() <= kMaxJsonBytes, "{} is larger than the limit of {} bytes", name_, kMaxJsonBytes);
    read_unchanged({file}, [&] { scan_json(as_text(file->bytes()), name_, *this); });
    require(!tokens_.empty(), "{} holds no {} vocabulary", name_,
            spelling_ == Spelling::byte_level ? "byte-level" : "BPE");
    return std::move(tokens_);
  }

  void key(int depth, std::string_view text) override {
    keys_matched_ = std::min(keys_matched_, depth - 1);
    if (keys_matched_ != depth - 1) return;
    if (keys_matched_ == std::ssize(keys_)) {
      token_ = piece_of(text, spelling_);
    } else if (text == keys_[keys_matched_]) {
      ++keys_matched_;
    }
  }

  void value(int /*depth*/, std::optional<std::uint64_t> id) override {
    if (!token_) return;
    if (!id || *id >= kMaxTokens)
      fail("{}: the id of {} is not a number below {}", name_, excerpt(*token_), kMaxTokens);
    if (*id >= tokens_.size()) tokens_.resize(*id + 1);
    require(tokens_[*id].empty(), "{}: two tokens have the id {}", name_, *id);
    tokens_[*id] = std::move(*token_);
    token_.reset();
  }

  // In a tokenizer.json the merges follow, and are half of the file.
  bool is_done_after(int /*depth*/) override { return !tokens_.empty(); }

 private:
  std::string name_;
  std::vector<std::string_view> keys_;
  Spelling spelling_;
  int keys_matched_ = 0;
  std::optional<std::string> token_;  // Whose id comes next.
  std::vector<std::string> tokens_;
};

}  // namespace

std::vector<std::string> read_byte_level_vocabulary(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (exists(folder / "vocab.json", ignored)) return VocabularyReader(folder / "vocab.json", {}).read();
  require(exists(folder / "tokenizer.json", ignored), "{} has neither vocab.json nor tokenizer.json", folder.string());
  return VocabularyReader(folder / "tokenizer.json", {"model", "vocab"}).read();
}

std::vector<std::string> read_sentence_piece_vocabulary(const std::filesystem::path& folder) {
  return VocabularyReader(folder / "tokenizer.json", {"model", "vocab"}, Spelling::sentence_piece).read();
}

}  // namespace myna
