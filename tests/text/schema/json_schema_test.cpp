#include "text/schema/json_schema.h"

#include <nlohmann/json.hpp>
#include <random>
#include <regex>

#include "support/files.h"
#include "text/grammar/grammar_matcher.h"
#include "text/schema/schema.h"

namespace myna::test {
namespace {

using Json = nlohmann::ordered_json;
using Texts = std::vector<std::string>;

class Checker {
 public:
  explicit Checker(const Json& schema) : grammar_(json_schema_to_gbnf(schema)) {}

  bool accepts(const std::string& text) { return matcher_.can_end(matcher_.advance(matcher_.start(), text)); }

  // Nothing if it grows too long.
  std::optional<std::string> random_sentence(std::mt19937& random) {
    std::string text;
    for (auto state = matcher_.start(); text.size() < 400;) {
      std::string bytes;
      for (int byte = 0; byte < 256; ++byte) {
        const std::string one(1, static_cast<char>(byte));
        if (!matcher_.advance(state, one).rejected()) bytes.append(one.find_first_of("\"]}") == 0 ? 30 : 1, one[0]);
      }
      if (matcher_.can_end(state) && (bytes.empty() || random() % 4 == 0)) return text;
      text += bytes.at(random() % bytes.size());
      state = matcher_.advance(state, text.substr(text.size() - 1));
    }
    return std::nullopt;
  }

 private:
  Grammar grammar_;
  TokenTrie tokens_{Texts{"a"}};
  GrammarMatcher matcher_{grammar_, tokens_};
};

struct Example {
  const char* schema;
  Texts accepted, rejected;
};

std::vector<Example> examples() {
  return {
      {"{}",
       {"null", R"({"a": [1, -2.5e3, "\u00e9\ud83d\ude00"]})", "[\n  1\n]"},
       {"01", "[1,]", "[  1]", R"("\ud83d")"}},
      {R"({"type":["integer","null"]})", {"-3", "null"}, {"1.5", "true"}},
      {R"({"enum":["a\"b",1,[1],"long"],"maxLength":3})", {R"("a\"b")", "1", "[1]"}, {R"("long")"}},
      {R"({"minLength":2,"maxLength":3})", {R"("é\n")", R"("abc")"}, {R"("é")", R"("abcd")"}},
      {R"({"pattern":"^[\"\\\\\n]+$","maxLength":3})", {R"("\"\\\n")"}, {R"(""")", "\"\n\"", R"("\n\n\n\n")"}},
      {R"({"pattern":"^\\p{Lu}\\d"})", {R"("É1 x")"}, {R"("é1")"}},
      {R"({"format":"date"})", {R"("2024-02-29")", R"("2000-02-29")"}, {R"("1900-02-29")", R"("2023-04-31")"}},
      {R"({"format":"uri","minLength":1,"maxLength":2083})", {R"("https://a.example/b?c=%20#d")"}, {R"("a b")"}},
      {R"({"format":"ipv6"})", {R"("::1")", R"("1:2:3:4:5:6:7:8")"}, {R"("1::2::3")"}},
      {R"({"minimum":0,"exclusiveMinimum":true,"maximum":1e-5})", {"0.00001"}, {"0", "0.000011"}},
      {R"({"properties":{"b":{"type":"null"},"a":{"const":1},"c":{}},"required":["a"]})",
       {R"({"a":1})", R"({"b": null, "a": 1, "c": 2})"},
       {"{}", R"({"a":1,"b":null})", R"({"a":1,"d":1})"}},
      {R"({"properties":{"a":{"type":"null"}},"additionalProperties":{"type":"integer"},"minProperties":1,"maxProperties":2})",
       {R"({"a":null,"ab":1})", R"({"":1})"},
       {"{}", R"({"a":1})", R"({"\u0061":1})", R"({"a":null,"b":1,"c":1})"}},
      {R"({"patternProperties":{"^x":{"type":"integer"},"y$":{"minimum":5}},"propertyNames":{"maxLength":2}})",
       {R"({"x":1,"xy":5})"},
       {R"({"xy":1})", R"({"xxx":1})"}},
      // No key is left for the others but those with surrogates, which no text holds.
      {R"({"patternProperties":{"":{"const":1}},"additionalProperties":{"const":2}})", {R"({"a":1})"}, {R"({":2})"}},
      {R"({"pattern":"^(a|b\\ud800)$"})", {R"("a")"}, {R"("b)", R"("b")"}},
      {R"({"prefixItems":[{"type":"null"},{"type":"boolean"}],"items":{"const":1},"minItems":1,"maxItems":4})",
       {"[null]", "[null,true,1,1]"},
       {"[]", "[null,1]", "[null,true,1,1,1]"}},
      {R"({"items":[{"const":1}],"additionalItems":false})", {"[]", "[1]"}, {"[1,1]"}},
      {R"({"items":{"enum":[1,2,3]},"uniqueItems":true,"minItems":2})", {"[1,3]", "[1,2,3]"}, {"[1,1]", "[2]"}},
      {R"({"$ref":"#/$defs/a%20b","$defs":{"a b":{"properties":{"next":{"anyOf":[{"$ref":"#/$defs/a%20b"},{"type":"null"}]}},"required":["next"]}}})",
       {R"({"next":{"next":null}})"},
       {R"({"next":{}})"}},
      {R"({"allOf":[{"properties":{"a":{"minimum":1}}},{"properties":{"a":{"maximum":2},"b":{"const":0}},"required":["b"]}]})",
       {R"({"a":1.5,"b":0})"},
       {R"({"a":3,"b":0})", R"({"a":1})"}},
      {R"({"oneOf":[{"type":"object","properties":{"k":{"const":1}},"required":["k"]},{"type":"object","properties":{"k":{"const":2}},"required":["k"]},{"type":"string"}],"discriminator":{},"title":"x"})",
       {R"({"k":2})", R"("s")"},
       {R"({"k":3})"}},
      {R"({"oneOf":[{"enum":[1,2]},{"enum":[2,3]}]})", {"1", "3"}, {"2"}},
  };
}

TEST(JsonSchema, AcceptsAndRejectsExamplesAndWritesOnlyValidValues) {
  std::mt19937 random(1);
  for (const Example& example : examples()) {
    SCOPED_TRACE(example.schema);
    const Json source = Json::parse(example.schema);
    Checker checker(source);
    for (const std::string& text : example.accepted) EXPECT_TRUE(checker.accepts(text)) << text;
    for (const std::string& text : example.rejected) EXPECT_FALSE(checker.accepts(text)) << text;

    schema::Budget budget;
    const auto schemas = schema::read_schemas(source, budget, nullptr);
    int checked = 0;
    for (int trial = 0; trial < 15; ++trial) {
      const std::optional<std::string> text = checker.random_sentence(random);
      if (!text) continue;
      ++checked;
      EXPECT_TRUE(schema::is_valid(Json::parse(*text), &schemas.front(), budget)) << *text;
    }
    EXPECT_GT(checked, 0);
  }
}

TEST(JsonSchema, BoundsNumbersAsArithmeticDoes) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 24; ++trial) {
    const int low = static_cast<int>(random() % 2400) - 1300,
              high = low + 300 + static_cast<int>(random() % 900);  // Hundredths.
    const bool is_exclusive = trial & 1, is_integer = trial & 2;
    const int step = std::array{1, 25, 3}[trial % 3];
    Json schema{{"type", is_integer ? "integer" : "number"},
                {is_exclusive ? "exclusiveMinimum" : "minimum", low / 100.0},
                {is_exclusive ? "exclusiveMaximum" : "maximum", high / 100.0}};
    if (step > 1) schema["multipleOf"] = step / 100.0;
    Checker checker(schema);
    for (int value = -1400; value < 2400; ++value) {
      const bool expected = value >= low + is_exclusive && value <= high - is_exclusive && value % step == 0 &&
                            (!is_integer || value % 100 == 0);
      ASSERT_EQ(checker.accepts(fmt::format("{}", value / 100.0)), expected) << schema << value;
    }
  }
}

TEST(JsonSchema, MatchesPatternsAsARegexEngineDoes) {
  std::mt19937 random(3);
  for (const char* pattern :
       {"a.b", "^a|b$", "^(a|b*)*1$", R"(^[^a\d]{2,3}?$)", R"(^(?:\w\s?)+$)", R"(^(?=.*1)(?!.*aa).{2,}$)", R"("\\|\n)",
        "(^a|b)1", R"(^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$)"}) {
    Checker checker(Json{{"pattern", pattern}});
    const std::regex regex(pattern);
    for (int trial = 0; trial < 1500; ++trial) {
      std::string text(random() % 5, ' ');
      for (char& letter : text) letter = "aab1.- \"\\\n"[random() % 10];
      ASSERT_EQ(checker.accepts(Json(text).dump()), std::regex_search(text, regex)) << pattern << " " << text;
    }
  }
}

TEST(JsonSchema, NamesWhatItCannotEnforce) {
  const std::vector<std::pair<const char*, const char*>> refusals{
      {R"({"properties":{"a":{"if":{}}}})", R"("if" at "#/properties/a": it cannot be enforced)"},
      {R"({"items":{"type":"string"},"uniqueItems":true})", "uniqueItems"},
      {R"({"oneOf":[{"type":"number"},{"type":"integer"}]})", "may overlap"},
      {R"({"type":"string","not":{"const":"a"}})", R"("not" at "#")"},
      {R"({"format":"isbn"})", "isbn"},
      {R"({"pattern":"(a)\\1"})", "\\1 cannot be enforced"},
      {R"({"pattern":"[a"})", "ends inside"},
      {R"({"pattern":"^[ab]*a[ab]{40}$"})", "limit"},
      {R"({"minProperties":2})", "minProperties"},
      {R"({"minLength":-1})", "expected a count"},
      {R"({"type":"float"})", "not a type"},
      {R"({"$ref":"#/nowhere"})", "nothing at"},
      {R"({"$ref":"other.json"})", "pointer into this schema"},
      {R"({"anyOf":[{"$ref":"#"}]})", "leads to itself"},
      {R"({"type":"integer","minimum":1.2,"maximum":1.8})", "contradict"},
      {"[]", "found array"},
  };
  for (const auto& refusal : refusals) EXPECT_ERROR(json_schema_to_gbnf(Json::parse(refusal.first)), refusal.second);
  Json deep = Json::object();
  for (int level = 0; level < 300; ++level) deep = Json{{"items", deep}};
  EXPECT_ERROR(json_schema_to_gbnf(deep), "nests past");
}

TEST(Budget, SharesOneLimitAmongItsParts) {
  schema::Budget whole;
  EXPECT_ERROR(schema::Budget(whole, 4).spend(5'000'001), "limit of 5000000 steps");
  for (int part = 0; part < 4; ++part) schema::Budget(whole, 4).spend(5'000'000);
  EXPECT_ERROR(schema::Budget(whole, 4).spend(1), "limit of 20000000 steps");
}

TEST(GbnfBuilder, KeepsNamesApart) {
  GbnfBuilder builder;
  const std::string first = builder.add_rule("root", GbnfBuilder::literal("\"\\\n"));
  const std::string second = builder.add_rule("root", "[1]");
  const Grammar grammar(builder.text(first + " " + second + " " + builder.add_rule("a é", "[b]")));
  const TokenTrie tokens(Texts{"a"});
  GrammarMatcher matcher(grammar, tokens);
  EXPECT_TRUE(matcher.can_end(matcher.advance(matcher.start(), "\"\\\n1b")));
}

}  // namespace
}  // namespace myna::test
