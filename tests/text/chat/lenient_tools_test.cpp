#include <nlohmann/json.hpp>

#include "support/files.h"
#include "text/chat/chat_template.h"
#include "text/chat/reply_parser.h"
#include "text/grammar/grammar_matcher.h"

namespace myna {
namespace {

using Json = nlohmann::ordered_json;
using Texts = std::vector<std::string>;
using ::testing::Contains;
using ::testing::HasSubstr;

constexpr std::string_view tagged = R"({{ tools | tojson }}
{%- for m in messages %}<|{{ m.role }}|>{{ m.content }}
  {%- for call in m.tool_calls %}<run {{ call.function.name }}>
    {%- for key, value in call.function.arguments.items() %}<set {{ key }}>{{ value if value is string else value | tojson }}</set>
    {%- endfor %}</run>
  {%- endfor %}<|end|>
{%- endfor %}{{ '<|assistant|>' if add_generation_prompt }})";

Json tool(const std::string& name, const Json& parameters, bool is_strict = false) {
  return {{"function", {{"name", name}, {"strict", is_strict}, {"parameters", parameters}}}};
}

Json with_argument(const Json& schema) { return {{"properties", {{"a", schema}}}, {"required", {"a"}}}; }

// The calls that may be written for some tools, in JSON or in tags.
class Calls {
 public:
  Calls(const Json& tools, bool in_tags)
      : in_tags_(in_tags),
        format_(ChatTemplate(in_tags ? tagged : "", "", "").reply_format("", tools)),
        grammar_(tool_grammar(format_, {}, [&](std::string_view line) { warnings.emplace_back(line); }).gbnf) {}

  // Whether the grammar admits the call, which must then be read back as it was meant.
  bool admit(const Json& value, const std::string& name = "f") {
    const std::string raw = value.is_string() ? value.get<std::string>() : value.dump();
    const std::string text =
        in_tags_ ? fmt::format("<run {}><set a>{}</set></run>", name, raw)
                 : fmt::format("<tool_call>\n{{\"name\": \"{}\", \"arguments\": {{\"a\":{}}}}}\n</tool_call>", name,
                               value.dump());
    if (!matcher_.can_end(matcher_.advance(matcher_.start(), text))) return false;
    ReplyParser parser(format_);
    Reply reply = parser.push(text);
    reply += parser.finish();
    EXPECT_EQ(Json::parse(reply.tool_calls.at(0).arguments)["a"], value);
    return true;
  }

  Texts warnings;

 private:
  bool in_tags_;
  ReplyFormat format_;
  Grammar grammar_;
  TokenTrie no_tokens_{{}};
  GrammarMatcher matcher_{grammar_, no_tokens_};
};

struct Example {
  const char* keyword;  // That cannot be enforced, or null.
  const char *schema, *admitted, *refused;
};

constexpr Example examples[] = {
    {"uniqueItems", R"({"type":"array","items":{"type":"string"},"uniqueItems":true,"maxItems":2})", R"([["a","b"]])",
     R"([[1],["a","b","c"]])"},
    {"pattern", R"({"type":"string","pattern":"(?i)^ab","maxLength":3})", R"(["ABc"])", R"(["abcd"])"},
    {"format", R"({"type":"string","format":"isbn"})", R"(["42"])", "[]"},
    {"if", R"({"type":"object","properties":{"b":{"const":1}},"if":{},"then":{"required":["c"]}})",
     R"([{"b":1,"c":2}])", R"([{"b":2}])"},
    {"patternProperties", R"({"type":"object","additionalProperties":false,"patternProperties":{"(?i)x":{}}})",
     R"([{"X":1}])", "[1]"},
    {"not", R"({"type":"integer","not":{"const":3}})", "[4]", "[1.5]"},
    {"format", R"({"enum":["x","y"],"not":{"format":"isbn"}})", R"(["x"])", R"(["z"])"},
    {"contains", R"({"enum":[[1],[2]],"oneOf":[{"contains":{"const":1}},{"contains":{"const":2}}]})", "[[1],[2]]",
     "[[3]]"},
    {"oneOf", R"({"oneOf":[{"type":"number"},{"type":"integer"}]})", "[1.5]", "[true]"},
    {"$ref", R"({"type":"integer","anyOf":[{"$ref":"#/properties/a"},{"minimum":1}]})", "[1]", "[true]"},
    {"$ref", R"({"type":"integer","$ref":"other.json"})", "[1]", "[true]"},
    {"type", R"({"type":"float","minimum":1})", "[1.5]", "[]"},
    {"type", R"({"type":"object","properties":{"b":"text","c":{"type":"null"}}})", R"([{"b":"x"}])", R"([{"c":1}])"},
    {"minProperties", R"({"type":"object","minProperties":2})", R"([{"b":1,"c":2}])", "[{}]"},
    {nullptr, R"({"type":"integer","format":"uint32","minimum":0})", "[4294967295]", "[-1,4294967296]"},
    {nullptr, R"({"anyOf":[{"not":{}},{"type":"string"}]})", R"(["42","null"])", "[]"},
    {nullptr, R"({"type":"array","items":{"$ref":"#/properties/a"}})", "[[[],[[]]]]", "[[1]]"},
};

TEST(LenientTools, EnforceTheRestAndWarn) {
  for (const Example& example : examples) {
    for (const bool in_tags : {false, true}) {
      SCOPED_TRACE(example.schema);
      const Json parameters = with_argument(Json::parse(example.schema));
      Calls calls(Json::array({tool("f", parameters)}), in_tags);
      for (const Json& value : Json::parse(example.admitted)) EXPECT_TRUE(calls.admit(value)) << value;
      for (const Json& value : Json::parse(example.refused)) EXPECT_FALSE(calls.admit(value)) << value;
      if (example.keyword == nullptr) {
        EXPECT_THAT(calls.warnings, ::testing::IsEmpty());
        continue;
      }
      EXPECT_THAT(calls.warnings, Contains(HasSubstr(fmt::format("\"{}\" at \"#/properties/a", example.keyword))));
      EXPECT_ERROR(Calls(Json::array({tool("f", parameters, true)}), in_tags), "the strict tool f");
    }
  }
}

TEST(LenientTools, DropOnlyThePatternThatTakesTooLong) {
  const Json schema = {{"type", "string"}, {"pattern", "^[ab]*a[ab]{40}$"}, {"minLength", 2}};
  Calls calls(Json::array({tool("f", with_argument(schema))}), false);
  EXPECT_TRUE(calls.admit("xy"));
  EXPECT_FALSE(calls.admit("a"));
}

TEST(LenientTools, AreShownByATemplateThatKnowsOnlyPlainSchemas) {
  const ChatTemplate chat(
      "{% for tool in tools or [] %}{{ tool.function.name }}{% for key, schema in "
      "tool.function.parameters.properties.items() %}"
      "{{ ' ' + key + ':' + schema.get('type', 'any') }}{% endfor %}{% endfor %}"
      "{% for m in messages %} {{ m.content }}{% endfor %}",
      "", "");
  const Json parameters = Json::parse(R"({"properties": {"a": true, "b": {"type": ["null", "integer"]}}})");
  const Json messages = Json::parse(R"([{"role": "user", "content": "Hi"}])");
  EXPECT_THAT(chat.render(messages, Json::array({tool("f", parameters)})).text, HasSubstr("f a:any b:integer"));
}

TEST(LenientTools, KeepWhatFitsOfAnOversizedSchema) {
  Json names = Json::array();
  for (int index = 0; index < 60'000; ++index) names.push_back(fmt::format("a long name, number {}", index));
  Calls reduced(
      Json::array({tool("f", with_argument({{"type", "array"}, {"items", {{"type", "string"}, {"enum", names}}}}))}),
      false);
  EXPECT_TRUE(reduced.admit({"any"}));
  EXPECT_FALSE(reduced.admit({1}));
  EXPECT_THAT(reduced.warnings, Contains(HasSubstr("only to the structure")));

  Calls outlined(Json::array({tool("f", with_argument({{"type", "integer"}, {"examples", std::vector(200'000, 1)}}))}),
                 false);
  EXPECT_TRUE(outlined.admit(1));
  EXPECT_FALSE(outlined.admit("x"));

  Calls free(Json::array({tool(
                 "f", {{"type", "object"}, {"properties", {{"a", {{"type", Json::array()}}}}}, {"required", {"a"}}})}),
             false);
  EXPECT_TRUE(free.admit(1));
  EXPECT_THAT(free.warnings, Contains(HasSubstr("not held to its schema")));
}

TEST(LenientTools, StayWithinTheGrammarsLimitsTogether) {
  Json tools = Json::array();
  for (int index = 0; index < 90; ++index) {
    tools.push_back(tool(fmt::format("f{}", index), with_argument({{"type", "string"}, {"maxLength", 9000 + index}})));
  }
  Calls calls(tools, false);
  EXPECT_TRUE(calls.admit("x", "f89"));
  EXPECT_FALSE(calls.admit(1, "f89"));
  EXPECT_EQ(calls.warnings.size(), 6);
}

}  // namespace
}  // namespace myna
