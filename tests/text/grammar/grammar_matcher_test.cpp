#include "text/grammar/grammar_matcher.h"

#include <array>
#include <functional>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "support/files.h"

namespace myna::test {
namespace {

using testing::ElementsAre;
using Strings = std::set<std::string>;

bool has_bit(std::span<const std::uint32_t> mask, std::size_t token) { return (mask[token / 32] >> (token % 32)) & 1U; }

// The brute force lists a grammar's texts. It is right up to kCheckedBytes, and lists one character further.
constexpr std::size_t kCheckedBytes = 5;
constexpr std::size_t kListedBytes = kCheckedBytes + 2;
constexpr std::array kAlphabet{"a", "é", "è", "€"};
constexpr int kRules = 3;

struct Texts {
  Strings whole, begun;

  bool operator==(const Texts&) const = default;
};

Texts either(Texts first, const Texts& second) {
  first.whole.insert(second.whole.begin(), second.whole.end());
  first.begun.insert(second.begun.begin(), second.begun.end());
  return first;
}

Texts followed_by(const Texts& first, const Texts& second) {
  Texts result{.begun = first.begun};
  for (const std::string& head : first.whole) {
    for (const std::string& tail : second.begun) {
      if (head.size() + tail.size() > kListedBytes) continue;
      result.begun.insert(head + tail);
      if (second.whole.contains(tail)) result.whole.insert(head + tail);
    }
  }
  return result;
}

Texts literal(const std::string& text) {
  Texts result{.whole = {text}};
  for (std::size_t length = 0; length <= text.size(); ++length) result.begun.insert(text.substr(0, length));
  return result;
}

Texts repetition(const Texts& item, int min, std::optional<int> max) {
  Texts result = literal("");
  const Texts optional = either(item, literal(""));
  for (int copy = 0; copy < max.value_or(min + kCheckedBytes); ++copy) {
    result = followed_by(result, copy < min ? item : optional);
  }
  return result;
}

using RuleTexts = std::array<Texts, kRules>;

struct RandomExpression {
  std::string gbnf;
  std::function<Texts(const RuleTexts&)> texts;
};

RandomExpression random_leaf(std::mt19937& random) {
  const std::string first = kAlphabet[random() % kAlphabet.size()];
  const std::string second = kAlphabet[random() % kAlphabet.size()];
  const int rule = static_cast<int>(random() % kRules);
  const auto constant = [](const Texts& texts) { return [=](const RuleTexts& /*rules*/) { return texts; }; };
  switch (random() % 8) {
    case 0: return {"\"\"", constant(literal(""))};
    case 1: return {"[" + first + second + "]", constant(either(literal(first), literal(second)))};
    case 2:
    case 3: return {fmt::format("r{}", rule), [=](const RuleTexts& rules) { return rules[rule]; }};
    case 4: return {"\"a\"", constant(literal("a"))};
    default: return {"\"" + first + "\"", constant(literal(first))};
  }
}

RandomExpression random_expression(std::mt19937& random, int depth) {
  if (depth == 0 || random() % 6 == 0) return random_leaf(random);
  const RandomExpression first = random_expression(random, depth - 1);
  const RandomExpression second = random_expression(random, depth - 1);
  const int min = static_cast<int>(random() % 3);
  const std::optional<int> max = random() % 2 == 0 ? std::optional<int>(min + random() % 3) : std::nullopt;
  switch (random() % 5) {
    case 0:
      return {fmt::format("({}){{{},{}}}", first.gbnf, min, max ? std::to_string(*max) : ""),
              [=](const RuleTexts& rules) { return repetition(first.texts(rules), min, max); }};
    case 1:
    case 2:
      return {first.gbnf + " " + second.gbnf,
              [=](const RuleTexts& rules) { return followed_by(first.texts(rules), second.texts(rules)); }};
    default:
      return {"(" + first.gbnf + " | " + second.gbnf + ")",
              [=](const RuleTexts& rules) { return either(first.texts(rules), second.texts(rules)); }};
  }
}

Texts list_texts(const std::vector<RandomExpression>& bodies) {
  for (RuleTexts rules;;) {
    const RuleTexts before = rules;
    for (int rule = 0; rule < kRules; ++rule) rules[rule] = either(rules[rule], bodies[rule].texts(rules));
    if (rules == before) return rules[0];
  }
}

// Pieces of the alphabet's texts, cut at any byte. Some are empty, and many occur twice.
std::vector<std::string> random_tokens(std::mt19937& random) {
  std::vector<std::string> tokens(60 + random() % 8);
  for (std::string& token : tokens) {
    for (int letter = 0; letter < 4; ++letter) token += kAlphabet[random() % kAlphabet.size()];
    const std::size_t start = random() % 3;
    token = token.substr(start, random() % 5);
  }
  return tokens;
}

void expect_texts(const Grammar& grammar, const Texts& texts, const std::vector<std::string>& tokens,
                  std::size_t cache_bytes) {
  const TokenTrie trie(tokens);
  GrammarMatcher matcher(grammar, trie, cache_bytes);
  for (const std::string& text : texts.begun) {
    if (text.size() > kCheckedBytes) continue;
    const GrammarMatcher::State state = matcher.advance(matcher.start(), text);
    ASSERT_FALSE(state.rejected()) << text;
    ASSERT_EQ(matcher.can_end(state), texts.whole.contains(text)) << text;
    const std::span<const std::uint32_t> mask = matcher.allowed_tokens(state);
    for (std::size_t id = 0; id < tokens.size(); ++id) {
      const std::string longer = text + tokens[id];
      if (longer.size() > kCheckedBytes) continue;
      ASSERT_EQ(!matcher.advance(state, tokens[id]).rejected(), texts.begun.contains(longer)) << longer;
      ASSERT_EQ(has_bit(mask, id), !tokens[id].empty() && texts.begun.contains(longer)) << longer;
    }
  }
}

TEST(GrammarMatcher, AgreesWithBruteForce) {
  std::mt19937 random(17);
  for (int checked = 0; checked < 400 && !HasFailure();) {
    std::vector<RandomExpression> bodies;
    std::string gbnf;
    for (int rule = 0; rule < kRules; ++rule) {
      bodies.push_back(random_expression(random, 3));
      gbnf += fmt::format("r{} ::= {}\n", rule, bodies.back().gbnf);
    }
    SCOPED_TRACE(gbnf);
    std::optional<Grammar> grammar;
    try {
      grammar.emplace(gbnf, "r0");
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::HasSubstr("left-recursive"));
      continue;
    }
    // With no cache to speak of, the automaton is dropped at every new state, in the middle of a mask too.
    expect_texts(*grammar, list_texts(bodies), random_tokens(random), ++checked % 2 == 0 ? 0 : 1 << 20);
  }
}

TEST(GrammarMatcher, LetsBeamsFork) {
  const Grammar grammar(R"(root ::= "turn " ("on" | "off"))");
  const TokenTrie trie(std::vector<std::string>{"turn", " o", "n", "ff", "f", "turn on!"});
  GrammarMatcher matcher(grammar, trie);
  EXPECT_THAT(matcher.allowed_tokens(matcher.start()), ElementsAre(0b000001));

  const GrammarMatcher::State fork = matcher.advance(matcher.start(), "turn o");
  EXPECT_TRUE(matcher.can_end(matcher.advance(fork, "n")));
  EXPECT_FALSE(matcher.can_end(matcher.advance(fork, "f")));
  EXPECT_THAT(matcher.allowed_tokens(fork), ElementsAre(0b011100));

  const GrammarMatcher::State rejected = matcher.advance(fork, "x");
  EXPECT_TRUE(matcher.advance(rejected, "n").rejected());
  EXPECT_FALSE(matcher.can_end(rejected));
  EXPECT_THAT(matcher.allowed_tokens(rejected), ElementsAre(0));
}

TEST(GrammarMatcher, KnowsASituationAgain) {
  const Grammar grammar("root ::= \"[\" items \"]\"\nitems ::= (root | [a-z]+) (\",\" items)?");
  const TokenTrie trie(std::vector<std::string>{"a"});
  GrammarMatcher matcher(grammar, trie);
  const auto after = [&](std::string_view text) { return matcher.advance(matcher.start(), text); };
  EXPECT_TRUE(after("[a,b") == after("[xy,[[z]],a,bc"));
  EXPECT_FALSE(after("[a,b") == after("[[a,b"));
}

TEST(GrammarMatcher, GivesUpOnAStepPastItsLimit) {
  const Grammar grammar("root ::= (\"a\"?){10000}{20}");
  const TokenTrie trie(std::vector<std::string>{std::string(100, 'a')});
  GrammarMatcher matcher(grammar, trie);
  EXPECT_ERROR(matcher.allowed_tokens(matcher.start()), "too ambiguous");
  EXPECT_TRUE(matcher.can_end(matcher.advance(matcher.start(), "a")));
}

}  // namespace
}  // namespace myna::test
