#include "text/byte_level_vocabulary.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

#include "core/error.h"
#include "core/files.h"
#include "formats/byte_reader.h"
#include "formats/excerpt.h"
#include "formats/json_scanner.h"

namespace myna {
namespace {

constexpr std::uint64_t kMaxTokens = 1 << 20;
constexpr int kNoByte = -1;

// GPT-2 writes a printable byte as the code point of the same number, and the other 68 as U+0100 onwards.
constexpr auto kByteOfCodePoint = [] {
  std::array<int, 256 + 68> bytes{};
  bytes.fill(kNoByte);
  int stand_in = 256;
  for (int byte = 0; byte < 256; ++byte) {
    const bool is_printable = (byte >= '!' && byte <= '~') || (byte >= 0xA1 && byte != 0xAD);
    bytes[is_printable ? byte : stand_in++] = byte;
  }
  return bytes;
}();

// `token` is valid UTF-8. One with a character outside GPT-2's alphabet is a special token, and stands for itself.
std::string raw_bytes(std::string_view token) {
  std::string bytes;
  for (std::size_t at = 0; at < token.size(); ++at) {
    std::size_t code_point = static_cast<unsigned char>(token[at]);
    // The alphabet's characters take two bytes at most. A longer one comes out past the end of the table.
    if (code_point >= 0x80) code_point = (code_point & 0x3F) << 6 | (token[++at] & 0x3F);
    if (code_point >= kByteOfCodePoint.size() || kByteOfCodePoint[code_point] == kNoByte) return std::string(token);
    bytes += static_cast<char>(kByteOfCodePoint[code_point]);
  }
  return bytes;
}

// Collects the object of tokens and ids that `keys` lead to.
class VocabularyReader : public JsonVisitor {
 public:
  VocabularyReader(const std::filesystem::path& path, std::vector<std::string_view> keys)
      : name_(path.string()), keys_(std::move(keys)) {}

  std::vector<std::string> read() && {
    const MappedFile file(name_);
    require(file.bytes().size() <= kMaxJsonBytes, "{} is larger than the limit of {} bytes", name_, kMaxJsonBytes);
    scan_json(as_text(file.bytes()), name_, *this);
    require(!tokens_.empty(), "{} holds no byte-level vocabulary", name_);
    return std::move(tokens_);
  }

  void key(int depth, std::string_view text) override {
    keys_matched_ = std::min(keys_matched_, depth - 1);
    if (keys_matched_ != depth - 1) return;
    if (keys_matched_ == std::ssize(keys_)) {
      token_ = raw_bytes(text);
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

}  // namespace myna
