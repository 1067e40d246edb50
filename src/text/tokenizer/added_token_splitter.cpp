#include "text/tokenizer/added_token_splitter.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "text/characters.h"
#include "text/utf8.h"

namespace myna {
namespace {

std::string_view without_leading_space(std::string_view text) {
  const std::string_view kept = trim(text);
  return kept.empty() ? kept : text.substr(kept.data() - text.data());
}

std::string_view without_trailing_space(std::string_view text) {
  const std::string_view kept = trim(text);
  return text.substr(0, kept.data() - text.data() + kept.size());
}

bool is_word_character(char32_t character) { return characters::is_alphanumeric(character) || character == U'_'; }

// Whether the bytes from `begin` to `end` have no word character directly before or after them.
bool stands_alone(std::string_view text, std::size_t begin, std::size_t end) {
  constexpr std::size_t kCharacterBytes = 4;
  const std::u32string before = code_points(text.substr(0, begin).substr(begin - std::min(begin, kCharacterBytes)));
  const std::u32string after = code_points(text.substr(end, kCharacterBytes));
  return (before.empty() || !is_word_character(before.back())) && (after.empty() || !is_word_character(after.front()));
}

// Says how far a text is free of literal ranges, for offsets that never go back.
class LiteralCursor {
 public:
  explicit LiteralCursor(std::span<const ByteRange> ranges) : ranges_(ranges.begin(), ranges.end()) {
    std::erase_if(ranges_, [](ByteRange range) { return range.begin >= range.end; });
    std::ranges::sort(ranges_, std::greater(), &ByteRange::begin);
  }

  std::size_t free_bytes_from(std::size_t offset) {
    while (!ranges_.empty() && ranges_.back().end <= offset) ranges_.pop_back();
    return ranges_.empty() ? std::string_view::npos : std::max(ranges_.back().begin, offset) - offset;
  }

 private:
  std::vector<ByteRange> ranges_;  // The next one is last.
};

}  // namespace

AddedTokenSplitter::AddedTokenSplitter(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
  std::ranges::sort(tokens_, {}, [](const AddedToken& token) { return std::tie(token.spelling, token.id); });
  tokens_.erase(std::ranges::unique(tokens_, {}, &AddedToken::spelling).begin(), tokens_.end());
  for (const AddedToken& token : tokens_) first_bytes_.set(static_cast<unsigned char>(token.spelling.front()));
}

template <class Predicate>
const AddedToken* AddedTokenSplitter::longest_at_start(std::string_view text, const Predicate& is_allowed) const {
  const AddedToken* longest = nullptr;
  std::span<const AddedToken> candidates = tokens_;  // Those that go on after the first `matched` bytes of the text.
  for (std::size_t matched = 0; matched < text.size() && !candidates.empty(); ++matched) {
    const auto next_byte = [&](const AddedToken& token) { return static_cast<unsigned char>(token.spelling[matched]); };
    candidates = std::ranges::equal_range(candidates, static_cast<unsigned char>(text[matched]), {}, next_byte);
    if (candidates.empty() || candidates.front().spelling.size() > matched + 1) continue;
    if (is_allowed(candidates.front())) longest = &candidates.front();
    candidates = candidates.subspan(1);
  }
  return longest;
}

std::vector<Fragment> AddedTokenSplitter::split(std::string_view text, bool finds_controls,
                                                const LiteralText& literal) const {
  LiteralCursor cursor(literal.ranges);
  std::vector<Fragment> fragments;
  std::size_t done = 0;
  bool strips_start = false;
  const auto text_up_to = [&](std::size_t end) {
    const std::string_view stretch = text.substr(done, end - done);
    return strips_start ? without_leading_space(stretch) : stretch;
  };

  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!first_bytes_[static_cast<unsigned char>(text[at])]) continue;
    const std::size_t free_bytes = cursor.free_bytes_from(at);
    const AddedToken* token = longest_at_start(text.substr(at), [&](const AddedToken& candidate) {
      if (candidate.is_normalized) return false;
      if (candidate.is_control) return finds_controls && candidate.spelling.size() <= free_bytes;
      return candidate.spelling.size() <= free_bytes || !std::ranges::binary_search(literal.markers, candidate.id) ||
             trim(candidate.spelling).empty();
    });
    if (token == nullptr) continue;
    if (token->is_single_word && !stands_alone(text, at, at + token->spelling.size())) {
      at += token->spelling.size() - 1;  // As in Hugging Face's tokenizers, no other token is found within the match.
      continue;
    }
    fragments.push_back({token->strips_left ? without_trailing_space(text_up_to(at)) : text_up_to(at), token->id});
    strips_start = token->strips_right;
    done = at + token->spelling.size();
    at = done - 1;
  }
  fragments.push_back({text_up_to(text.size())});
  return fragments;
}

int AddedTokenSplitter::id_of(std::string_view spelling) const {
  const auto is_whole = [&](const AddedToken& token) { return token.spelling.size() == spelling.size(); };
  const AddedToken* token = longest_at_start(spelling, is_whole);
  return token != nullptr ? token->id : kNoToken;
}

}  // namespace myna
