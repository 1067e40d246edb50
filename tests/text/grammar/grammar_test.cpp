#include "text/grammar/grammar.h"

#include <algorithm>
#include <random>
#include <string>

#include "support/files.h"
#include "text/grammar/grammar_matcher.h"
#include "text/utf8.h"

namespace myna::test {
namespace {

// A grammar with no vocabulary.
class Language {
 public:
  explicit Language(std::string_view gbnf, std::string_view root = "root") : grammar_(gbnf, root) {}

  bool contains(std::string_view text) { return matcher_.can_end(matcher_.advance(matcher_.start(), text)); }
  bool can_begin(std::string_view text) { return !matcher_.advance(matcher_.start(), text).rejected(); }

 private:
  Grammar grammar_;
  TokenTrie tokens_{{}};
  GrammarMatcher matcher_{grammar_, tokens_};
};

void expect_language(std::string_view gbnf, std::initializer_list<std::string_view> inside,
                     std::initializer_list<std::string_view> outside) {
  Language language(gbnf);
  for (const std::string_view text : inside) EXPECT_TRUE(language.contains(text)) << gbnf << " on " << text;
  for (const std::string_view text : outside) EXPECT_FALSE(language.contains(text)) << gbnf << " on " << text;
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int time = 0; time < times; ++time) result += text;
  return result;
}

TEST(Grammar, ReadsLiteralsAndClasses) {
  expect_language(R"(root ::= "\x41\xe9\u20AC\U0001F600\t\r\n\\\"\[\]#é")", {"Aé€😀\t\r\n\\\"[]#é"}, {"A"});
  expect_language(R"(root ::= [-a-cα-ω\]#+-])", {"-", "b", "λ", "]", "#", "+"}, {"d", ",", "", "ab"});
  expect_language(R"(root ::= [a\-c])", {"a", "-", "c"}, {"b"});
  expect_language(R"(root ::= [^"\n] .)", {"é\n", "a😀"}, {"\"a", "\na", "a\xFF", "a\xED\xA0\x80", "a\xC0\x80"});
}

TEST(Grammar, ReadsRepetitions) {
  expect_language(R"(root ::= "ab"* "c"+ "d" ?)", {"c", "ababccd"}, {"abb", "ab", "cdd"});
  expect_language(R"(root ::= "a"{2} "b"{2,} "c"{ 1 , 2 } "d"{0})", {"aabbc", "aabbbcc"},
                  {"abbc", "aabc", "aabbccc", "aabbcd"});
  expect_language(R"(root ::= "a"{2}*)", {"", "aaaa"}, {"aaa"});
}

TEST(Grammar, ReadsAnyLayout) {
  const std::string_view gbnf =
      "\uFEFF# Colours\r\nroot ::=\r\n  (\r\n colour-1 # first\r\n \"!\" ) |\r\n\r\n \"none\"\r\n"
      "colour-1 ::= \"old\"\ncolour-1 ::= | \"red\"\n  | \"reed\"\n# The end";
  expect_language(gbnf, {"red!", "reed!", "!", "none"}, {"red", "old!"});
  EXPECT_TRUE(Language(gbnf, "colour-1").contains("red"));
}

TEST(Grammar, HoldsARangeToItsEnds) {
  const std::u32string edges{0,      0x7F,   0x80,   0x7FF,   0x800,   0xFFF,   0x1000,
                             0xD7FF, 0xE000, 0xFFFF, 0x10000, 0x3FFFF, 0x40000, 0x10FFFF};
  std::mt19937 random(11);
  const auto near = [&](char32_t centre) { return std::clamp<int>(centre + random() % 257 - 128, 0, 0x10FFFF); };
  const auto any = [&] { return near(random() % 2 == 0 ? edges[random() % edges.size()] : random() % 0x110000); };
  for (int trial = 0; trial < 200; ++trial) {
    const auto [low, high] = std::minmax({any(), any()});
    const bool is_negated = trial % 2 == 0;
    if ((low == 0 && high == 0x10FFFF) || (low >= 0xD800 && high <= 0xDFFF)) continue;  // The class may be empty.
    Language language(fmt::format(R"(root ::= [{}\U{:08X}-\U{:08X}])", is_negated ? "^" : "", low, high));
    for (int probe = 0; probe < 100; ++probe) {
      for (const int letter : {low - 1, low, high, high + 1, near(low), near(high), any()}) {
        if (letter < 0 || letter > 0x10FFFF || (letter >= 0xD800 && letter <= 0xDFFF)) continue;
        ASSERT_EQ(language.contains(to_utf8(letter)), (low <= letter && letter <= high) != is_negated)
            << low << " " << high << " " << letter;
      }
    }
  }
}

TEST(Grammar, RejectsAHalfCharacterThatCannotFit) {
  Language language("root ::= [€]");
  EXPECT_TRUE(language.can_begin("\xE2\x82"));
  EXPECT_FALSE(language.can_begin("\xE2\x83"));
}

TEST(Grammar, PointsAtMistakes) {
  EXPECT_ERROR(Grammar("root ::= a\na ::= \"é\" colour"), R"(line 2, column 11: rule "colour" is not defined)");
  EXPECT_ERROR(Grammar(""), R"(no rule named "root")");
  EXPECT_ERROR(Grammar("root = a"), R"(line 1, column 6: expected ::=, found "= a")");
  EXPECT_ERROR(Grammar("root ::= \"a"), "column 10: this string is never closed");
  EXPECT_ERROR(Grammar("root ::= (\"a\"\nb ::= ."), "line 1, column 10: this ( is never closed");
  const std::initializer_list<std::pair<std::string, const char*>> mistakes{
      {"[a", "never closed"},
      {"[a-", "found the end"},
      {"[]", "matches no character"},
      {"[z-a]", "ends before it begins"},
      {R"([\d])", "after a backslash"},
      {R"("\x4")", "2 hexadecimal digits"},
      {R"("\U00110000")", "up to 0010FFFF"},
      {R"("\uD800")", "surrogate"},
      {"\"\xE9\"", "UTF-8"},
      {"*", "expected a string"},
      {"<[1000]>", "only a language model"},
      {".)", "a rule's name"},
      {".{}", "a number"},
      {".{1", "expected }"},
      {".{3,2}", "below its minimum"},
  };
  for (const auto& mistake : mistakes)
    EXPECT_ERROR(Grammar("root ::= " + mistake.first), mistake.second) << mistake.first;
}

TEST(Grammar, RefusesLeftRecursion) {
  EXPECT_ERROR(Grammar(R"(root ::= root "a" | "a")"), R"(line 1, column 1: rule "root" is left-recursive)");
  EXPECT_ERROR(Grammar("root ::= . a\na ::= gap b\nb ::= \"x\"* a\ngap ::= \" \"?"), R"(line 2, column 1: rule "a")");
}

TEST(Grammar, RefusesWhatIsPastItsLimits) {
  EXPECT_ERROR(Grammar("root ::= ." + std::string(1 << 20, ' ')), "more than the limit");
  EXPECT_ERROR(Grammar("root ::= " + std::string(101, '(')), "limit of 100 levels");
  EXPECT_ERROR(Grammar("root ::= ." + std::string(100, '?')), "marks in a row");
  EXPECT_ERROR(Grammar("root ::= .{10001}"), "limit of 10000 repetitions");
  EXPECT_ERROR(Grammar("root ::= .{0,99999999999999999999}"), "limit of 10000 repetitions");
  for (const std::string item : {".", "\"\"", ".{0}"}) {
    EXPECT_ERROR(Grammar("root ::= " + item + "{9999}{9999}{9999}"), "parts") << item;
  }
}

TEST(Grammar, TakesWhatIsWithinItsLimits) {
  expect_language("root ::= " + repeated("(", 100) + "\"a\"" + repeated(")+", 100), {"a", "aaa"}, {""});
  expect_language("root ::= .{0,10000}", {repeated("é", 10'000)}, {repeated("é", 10'001)});
  const std::string word = repeated("a", 50'000);
  expect_language(fmt::format(R"(root ::= "{0}b" | "{0}c")", word), {word + "b", word + "c"}, {word});

  std::string chain = "root ::= r0\nr40000 ::= \"a\"\n";
  for (int rule = 0; rule < 40'000; ++rule) chain += fmt::format("r{} ::= r{}\n", rule, rule + 1);
  expect_language(chain, {"a"}, {""});
  expect_language(R"-(root ::= "(" root ")" | "")-", {repeated("(", 50'000) + repeated(")", 50'000)}, {"(()"});
}

TEST(Grammar, CopesWithAmbiguity) {
  // Each has more than 2^50 ways to read the text.
  const std::string text = repeated("a", 100);
  expect_language(R"(root ::= "a" root root | "")", {text}, {text + "b"});
  expect_language(R"(root ::= "a" root "b" | "a" root "c" | "")", {text + repeated("bc", 50)}, {text + "b"});
  expect_language("root ::= (x | x x)*\nx ::= (\"a\"?)+", {text}, {text + "b"});

  std::string doubling = "root ::= r0\nr60 ::= \"a\"?\n";
  for (int rule = 0; rule < 60; ++rule) doubling += fmt::format("r{0} ::= r{1} \"b\"? | r{1} \"c\"?\n", rule, rule + 1);
  expect_language(doubling, {"abcbc"}, {"aa"});
}

TEST(Grammar, SurvivesRandomDamage) {
  const std::string whole = "root ::= (item | \"\\u00e9\"){1,3} [^a-c\\]]* # Note\nitem ::= \"x\" root? .";
  std::mt19937 random(13);
  int compiled = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged = whole.substr(0, trial % 4 == 0 ? 1 + random() % whole.size() : whole.size());
    damaged[random() % damaged.size()] = trial % 2 == 0 ? whole[random() % whole.size()] : static_cast<char>(random());
    try {
      Language(damaged).contains("xéxd");
      ++compiled;
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::AllOf(testing::HasSubstr("grammar"), testing::Not(testing::HasSubstr("\n"))));
    }
  }
  EXPECT_GT(compiled, 300);
}

}  // namespace
}  // namespace myna::test
