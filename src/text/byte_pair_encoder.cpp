#include "text/byte_pair_encoder.h"

#include <bit>
#include <functional>
#include <queue>

#include "core/error.h"
#include "text/pre_tokenizer.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr int kNone = -1;
constexpr std::size_t kMaxTextBytes = 256 << 20;

// GPT-2's pattern. It spells out Unicode's White_Space, because PCRE2's \s also takes U+180E.
constexpr std::string_view kWordPattern = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\t-\r\x85\p{Z}\p{L}\p{N}]+)"
                                          R"(|[\t-\r\x85\p{Z}]+(?![^\t-\r\x85\p{Z}])|[\t-\r\x85\p{Z}]+)";

// Two neighbouring parts of a word that together are token `id`. The lowest id merges first, then the leftmost.
struct Merge {
  int id, begin, end;

  auto operator<=>(const Merge&) const = default;
};

}  // namespace

BytePairEncoder::BytePairEncoder(std::span<const std::string> tokens)
    : tokens_(tokens),
      slots_(std::bit_ceil(2 * tokens.size() + 1), kNone),
      pre_tokenizer_(std::make_shared<PreTokenizer>(kWordPattern)) {
  for (int id = 0; id < std::ssize(tokens); ++id) {
    int& slot = slots_[slot_of(tokens[id])];
    if (slot == kNone) slot = id;
  }
}

std::vector<int> BytePairEncoder::encode(std::string_view text) const {
  require(text.size() <= kMaxTextBytes, "a text of {} bytes is past the tokenizer's limit of {}", text.size(),
          kMaxTextBytes);
  const std::string valid = valid_utf8(text);
  std::vector<int> ids;
  for (const std::string_view word : pre_tokenizer_->split(valid)) {
    if (const int id = id_of(word); id != kNone) {
      ids.push_back(id);
    } else {
      append_merged(word, ids);
    }
  }
  return ids;
}

// The slot that holds this token, or the empty one where it belongs.
std::size_t BytePairEncoder::slot_of(std::string_view bytes) const {
  const std::size_t last = slots_.size() - 1;
  std::size_t slot = std::hash<std::string_view>()(bytes) & last;
  while (slots_[slot] != kNone && tokens_[slots_[slot]] != bytes) slot = (slot + 1) & last;
  return slot;
}

void BytePairEncoder::append_merged(std::string_view word, std::vector<int>& ids) const {
  // The parts form a linked list, indexed by the offsets at which they begin.
  struct Part {
    int previous, end;
  };
  const int size = static_cast<int>(word.size());
  std::vector<Part> parts(size);
  for (int at = 0; at < size; ++at) parts[at] = {.previous = at - 1, .end = at + 1};

  std::priority_queue<Merge, std::vector<Merge>, std::greater<>> merges;
  const auto pair_end = [&](int begin) {
    const int middle = parts[begin].end;
    return middle == kNone || middle == size ? kNone : parts[middle].end;
  };
  const auto propose = [&](int begin) {
    const int end = begin == kNone ? kNone : pair_end(begin);
    if (end == kNone) return;
    if (const int id = id_of(word.substr(begin, end - begin)); id != kNone) merges.push({id, begin, end});
  };

  for (int at = 0; at < size; ++at) propose(at);
  while (!merges.empty()) {
    const auto [id, begin, end] = merges.top();
    merges.pop();
    if (pair_end(begin) != end) continue;  // An earlier merge took one of its parts.
    parts[parts[begin].end].end = kNone;
    parts[begin].end = end;
    if (end < size) parts[end].previous = begin;
    propose(parts[begin].previous);
    propose(begin);
  }

  for (int begin = 0; begin < size; begin = parts[begin].end) {
    ids.push_back(id_of(word.substr(begin, parts[begin].end - begin)));
    require(ids.back() != kNone, "the vocabulary has no token for the byte {:#04x}",
            static_cast<unsigned char>(word[begin]));
  }
}

}  // namespace myna
