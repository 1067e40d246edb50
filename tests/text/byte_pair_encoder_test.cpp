#include "text/byte_pair_encoder.h"

#include <algorithm>
#include <random>
#include <tuple>

#include "support/files.h"

namespace myna::test {
namespace {

using testing::ElementsAre;
using Strings = std::vector<std::string>;

Strings with_all_bytes(Strings tokens) {
  for (int byte = 0; byte < 256; ++byte) tokens.emplace_back(1, static_cast<char>(byte));
  return tokens;
}

Strings pieces(const Strings& tokens, std::string_view text) {
  Strings result;
  for (const int id : BytePairEncoder(tokens).encode(text)) result.push_back(tokens.at(id));
  return result;
}

// The definition: merge the leftmost pair of lowest id until none is left.
Strings merge_slowly(const Strings& tokens, const std::string& word) {
  if (std::ranges::count(tokens, word) > 0) return {word};
  Strings parts;
  for (const char byte : word) parts.emplace_back(1, byte);
  while (true) {
    auto best = tokens.end();
    std::size_t best_at = 0;
    for (std::size_t at = 0; at + 1 < parts.size(); ++at) {
      const auto token = std::find(tokens.begin(), best, parts[at] + parts[at + 1]);
      if (token != best) std::tie(best, best_at) = std::pair(token, at);
    }
    if (best == tokens.end()) return parts;
    parts[best_at] = *best;
    parts.erase(parts.begin() + best_at + 1);
  }
}

TEST(BytePairEncoder, MergesAsDefined) {
  std::mt19937 random(5);
  const auto random_word = [&](std::size_t length) {
    std::string word(length, ' ');
    for (char& letter : word) letter = "aabc"[random() % 4];
    return word;
  };
  for (int trial = 0; trial < 300; ++trial) {
    Strings tokens(30);
    for (std::string& token : tokens) token = random_word(2 + random() % 3);
    tokens.insert(tokens.end(), {"a", "b", "c"});
    const std::string word = random_word(1 + random() % 40);
    ASSERT_EQ(pieces(tokens, word), merge_slowly(tokens, word)) << word;
  }
}

TEST(BytePairEncoder, CutsWordsWithTheGpt2Pattern) {
  // As tiktoken cuts them. U+180E was white space before Unicode 6.3.
  const Strings words{"We", "'ll", " pay", "  ", " 12", "€!", " naïve", "\u00A0", "日本", " \u180E", "x", " \n"};
  std::string text;
  for (const std::string& word : words) text += word;
  EXPECT_EQ(pieces(with_all_bytes(words), text), words);
  EXPECT_THAT(pieces(with_all_bytes({"a1"}), "a1"), ElementsAre("a", "1"));
}

TEST(BytePairEncoder, TakesEmptyAndBadText) {
  const Strings tokens = with_all_bytes({"", "\uFFFD"});
  EXPECT_THAT(pieces(tokens, ""), ElementsAre());
  EXPECT_THAT(pieces(tokens, "a\xFF"), ElementsAre("a", "\uFFFD"));
  EXPECT_ERROR(pieces({"a"}, "ab"), "no token for the byte 0x62");
}

TEST(BytePairEncoder, TakesAWordOfAMegabyte) {
  const Strings tokens = with_all_bytes({"aa", "aaaa", "  "});
  const BytePairEncoder encoder(tokens);
  EXPECT_TRUE(encoder.encode(std::string(1 << 20, 'a')) == std::vector(1 << 18, 1));
  EXPECT_TRUE(encoder.encode(std::string(1 << 20, ' ')) == std::vector(1 << 19, 2));
}

}  // namespace
}  // namespace myna::test
