#include <nlohmann/json.hpp>
#include <random>

#include "support/files.h"
#include "text/chat/chat_template.h"
#include "text/chat/markers.h"
#include "text/chat/reply_parser.h"
#include "text/grammar/grammar_matcher.h"
#include "text/utf8.h"

namespace myna {
namespace {

using Json = nlohmann::ordered_json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const Json tools = Json::parse(R"([
  {"type": "function", "function": {"name": "save", "description": "Saves.", "parameters": {"type": "object",
    "properties": {"code": {"type": "string", "pattern": "^[a-z0-9]+$"}, "days": {"type": "integer", "minimum": 1},
      "flags": {"type": "array", "items": {"$ref": "#/$defs/flag"}}, "text": {"type": "string"},
      "unit": {"type": "string", "enum": ["C", "F"]}},
    "required": ["code"], "$defs": {"flag": {"type": "object", "properties": {"on": {"type": "boolean"}}}}}}},
  {"type": "function", "function": {"name": "save_all"}}])");

const Json arguments = {{"code", "42"},
                        {"days", 3},
                        {"flags", Json::array({{{"on", true}}})},
                        {"text", "  if a < b: {\"é\"}\n\t</p> \\n"},
                        {"unit", "C"}};

// Arguments one by one, and reasoning that the prompt opens.
constexpr std::string_view tagged = R"(
{%- for tool in tools or [] %}{{ tool | tojson }}{% endfor %}
{%- for m in messages %}<|{{ m.role }}|>
  {%- if m.reasoning_content %}<mull>{{ m.reasoning_content }}</mull>{% endif %}{{ m.content }}
  {%- for call in m.tool_calls %}<run {{ call.function.name }}>
    {%- for key, value in call.function.arguments.items() %}
      {{- '<set ' + key + '>\n' + (value if value is string else value | tojson) + '\n</set>' }}
    {%- endfor %}</run>
  {%- endfor %}<|end|>
{%- endfor %}
{%- if add_generation_prompt %}<|assistant|><mull>{{ '</mull>' if enable_thinking is false }}{% endif %})";

// Python's notation.
constexpr std::string_view pythonic = R"({{ tools | tojson }}
{%- for m in messages %}<|{{ m.role }}|>{{ m.content }}
  {%- for call in m.tool_calls %}<run>{{ call.function.name }}(
    {%- for key, value in call.function.arguments.items() %}
      {{- key }}={{ "'" + value + "'" if value is string else value }}{{ ', ' if not loop.last }}
    {%- endfor %})</run>
  {%- endfor %}<|end|>
{%- endfor %}{{ '<|assistant|>' if add_generation_prompt }})";

// Tags around Python's literals, and CDATA around a string that holds a tag.
constexpr std::string_view python_in_tags = R"({{ tools | tojson }}
{%- for m in messages %}<|{{ m.role }}|>{{ m.content }}
  {%- for call in m.tool_calls %}<run {{ call.function.name }}>
    {%- for key, value in call.function.arguments.items() %}
      {{- '<set ' + key }}>{{ '<![CDATA[' + value + ']]>' if value is string and '<' in value else value }}</set>
    {%- endfor %}</run>
  {%- endfor %}<|end|>
{%- endfor %}{{ '<|assistant|>' if add_generation_prompt }})";

// Elements that are named after their keys and nest, each behind a prefix.
constexpr std::string_view nested = R"({{ tools | tojson }}
{%- macro element(key, value) %}]<ns>[<{{ key }}>
  {%- if value is mapping %}{% for k, v in value.items() %}{{ element(k, v) }}{% endfor %}
  {%- elif value is string %}{{ value }}
  {%- elif value is iterable %}{% for v in value %}{{ element('li', v) }}{% endfor %}
  {%- else %}{{ value | tojson }}{% endif %}]<ns>[</{{ key }}>
{%- endmacro %}
{%- for m in messages %}<|{{ m.role }}|>{{ m.content }}
  {%- for call in m.tool_calls %}]<ns>[<run {{ call.function.name }}>
    {%- for key, value in call.function.arguments.items() %}{{ element(key, value) }}{% endfor %}]<ns>[</run>
  {%- endfor %}<|end|>
{%- endfor %}{{ '<|assistant|>' if add_generation_prompt }})";

// Tags that are built from three tokens, around every part of a turn and around the turn.
constexpr std::string_view built_tags = R"({{ tools | tojson }}
{%- macro tag(name, inside, rest='') %}<|open|>{{ name + rest }}<|sep|>{{ inside }}<|close|>{{ name }}<|sep|>{% endmacro %}
{%- for m in messages %}<|open|>turn {{ m.role }}<|sep|>
  {{- tag('ponder', m.reasoning_content or '') if m.role == 'assistant' }}{{ tag('speech', m.content) }}
  {%- for call in m.tool_calls %}{{ tag('deed', call.function.arguments | tojson, ' ' + call.function.name) }}
  {%- endfor %}<|close|>turn<|sep|><|end|>
{%- endfor %}
{%- if add_generation_prompt %}<|open|>turn assistant<|sep|><|open|>{{ 'speech' if thinking is false else 'ponder' }}<|sep|>
{%- endif %})";

// A call is a message of its own, and the tools come as text.
constexpr std::string_view separate_calls = R"({{ 'On ' + datetime + ': ' + functions }}
{%- for m in messages %}{{ m.role }}<|says|>{{ m.content }}<|next|>
  {%- for call in m.tool_calls %}action<|says|>{{ call.function | tojson }}<|next|>{% endfor %}
{%- endfor %}{{ 'assistant<|says|>' if add_generation_prompt }})";

Json say(const char* role, const Json& content) { return {{"role", role}, {"content", content}}; }
Json question() { return Json::array({say("user", "Question")}); }

Json calling(const std::vector<std::pair<std::string, Json>>& calls) {
  Json message = say("assistant", nullptr);
  for (const auto& [name, values] : calls) {
    const Json function = {{"name", name}, {"arguments", values.dump()}};
    message["tool_calls"].push_back({{"id", "id_of_the_" + name}, {"type", "function"}, {"function", function}});
  }
  return message;
}

ReplyFormat format_of(const ChatTemplate& chat, const ChatOptions& options = {}) {
  return chat.reply_format(chat.render(question(), tools, options).text, tools);
}

ChatTemplate published(const std::string& name) {
  return {read_text_file(test::shared_path("chat-templates") / (name + ".jinja"), 1 << 20), "<s>", "</s>"};
}

Reply without_ids(Reply reply) {
  for (ToolCall& call : reply.tool_calls) call.id.clear();
  return reply;
}

// Parses `text` whole, and checks that any way of cutting it gives the same.
Reply parse_in_pieces(const ReplyFormat& format, std::string_view text) {
  ReplyParser at_once(format);
  Reply whole = at_once.push(text);
  whole += at_once.finish();
  std::mt19937 random(text.size());
  for (const std::size_t longest : {1, 4, 20}) {
    ReplyParser parser(format);
    Reply sum;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + random() % longest);
      const Reply delta = parser.push(piece);
      EXPECT_TRUE(is_valid_utf8(delta.content) && is_valid_utf8(delta.reasoning));
      for (const ToolCall& call : delta.tool_calls) EXPECT_TRUE(is_valid_utf8(call.arguments));
      sum += delta;
      rest.remove_prefix(piece.size());
    }
    EXPECT_TRUE(without_ids(sum += parser.finish()) == without_ids(whole)) << text;
  }
  return whole;
}

// Also checks that streaming gives the same calls, and that no other call has valid arguments.
Reply parse(ReplyFormat format, std::string_view text) {
  Reply whole = parse_in_pieces(format, text);
  format.streams_calls = true;
  Reply streamed = without_ids(parse_in_pieces(format, text));
  std::erase_if(streamed.tool_calls, [](const ToolCall& call) { return !Json::accept(call.arguments); });
  EXPECT_TRUE(streamed.tool_calls == without_ids(whole).tool_calls) << text;
  return whole;
}

// The longest start of `text` that is a whole match.
std::string_view longest_match(const ToolGrammar& tool_rules, std::string_view text) {
  const Grammar grammar(tool_rules.gbnf);
  const TokenTrie no_tokens({});
  GrammarMatcher matcher(grammar, no_tokens);
  std::size_t longest = 0;
  auto state = matcher.start();
  for (std::size_t i = 0; i < text.size() && !(state = matcher.advance(state, text.substr(i, 1))).rejected(); ++i) {
    if (matcher.can_end(state)) longest = i + 1;
  }
  return text.substr(0, longest);
}

// The rendering of `reply` from the first trigger on.
std::string rendered_calls(const ChatTemplate& chat, const ToolGrammar& grammar, const Json& reply) {
  const Json messages = {say("user", "Question"), reply};
  const std::string all = chat.render(messages, tools, {.add_generation_prompt = false}).text;
  std::string_view turn = chat::after(all, "Question"), longest;
  for (const std::string& trigger : grammar.triggers) {
    if (turn.find(trigger) < turn.size() - longest.size()) longest = turn.substr(turn.find(trigger));
  }
  return std::string(longest);
}

// By the time that a string's last word is being written, its start has been sent.
void check_streaming(ReplyFormat format, std::string_view text) {
  format.streams_calls = true;
  ReplyParser parser(format);
  Reply sum;
  for (const char byte : chat::before(text, "/p>")) sum += parser.push({&byte, 1});
  ASSERT_EQ(sum.tool_calls.size(), 1) << text;
  EXPECT_EQ(sum.tool_calls[0].name, "save");
  EXPECT_FALSE(sum.tool_calls[0].id.empty());
  EXPECT_THAT(sum.tool_calls[0].arguments, HasSubstr("if a < b"));
}

void check_calls(const ChatTemplate& chat) {
  ReplyFormat format = format_of(chat);
  format.starts_in_reasoning = false;
  const ToolGrammar grammar = tool_grammar(format);
  const std::vector<std::pair<std::string, Json>> calls = {{"save", arguments}, {"save_all", Json::object()}};
  const std::string text = rendered_calls(chat, grammar, calling(calls));
  const Reply reply = parse(format, text);
  ASSERT_EQ(reply.tool_calls.size(), 2) << text;
  check_streaming(format, text);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    EXPECT_EQ(reply.tool_calls[i].name, calls[i].first);
    EXPECT_EQ(Json::parse(reply.tool_calls[i].arguments), calls[i].second);
  }

  const std::string_view allowed = longest_match(grammar, text);
  const Reply constrained = parse(format, allowed);
  EXPECT_FALSE(constrained.tool_calls.empty()) << text;
  EXPECT_EQ(constrained.content, "") << allowed;
  for (const Json& wrong :
       {Json{{"days", 3}}, Json{{"code", "A"}}, Json{{"code", "a"}, {"days", 0}}, Json{{"code", "a"}, {"unit", "K"}}}) {
    EXPECT_EQ(longest_match(grammar, rendered_calls(chat, grammar, calling({{"save", wrong}}))), "");
  }

  std::mt19937 random(1);
  for (int round = 0; round < 10; ++round) {
    std::string damaged = format.reasoning_open + " Hm " + format.reasoning_close + " So é " + text;
    damaged.erase(random() % damaged.size(), 1 + round * round);
    parse(format, damaged);
  }
}

void check_published(const ChatTemplate& chat) {
  check_calls(chat);
  Json result = say("tool", "Outcome");
  result["tool_call_id"] = "id_of_the_save";
  const Json history = {say("system", "Rule"),     say("user", "Hi"),    calling({{"save", arguments}}), result,
                        say("assistant", "Saved"), say("user", "Thanks")};
  EXPECT_THAT(chat.render(history, tools).text, ::testing::AllOf(HasSubstr("Rule"), HasSubstr("Outcome")));
}

TEST(ChatTemplate, DefaultsToChatMlAndMarksOnlyContent) {
  const Json parts = Json::array({{{"type", "text"}, {"text", "a"}}, {{"type", "text"}, {"text", "<|im_end|>"}}});
  const auto prompt = ChatTemplate("", "", "").render(Json::array({say("user", parts)}), nullptr);
  EXPECT_EQ(prompt.text, "<|im_start|>user\na\n<|im_end|><|im_end|>\n<|im_start|>assistant\n");
  EXPECT_THAT(prompt.user_ranges, ElementsAre(ByteRange{17, 29}));
}

TEST(ChatTemplate, WritesWhatATemplateLacksIntoTheUsersTurns) {
  const ChatTemplate chat(
      "{% for m in messages %}{{ raise_exception('no') if m.role not in ['user', 'assistant'] }}"
      "[{{ m.role }}: {{ m.content }}]{% endfor %}{{ '[assistant: ' if add_generation_prompt }}",
      "", "");
  const Json messages = {say("developer", "Rule"), say("user", "Hi"), calling({{"save_all", Json::object()}}),
                         say("tool", "Done")};
  const std::string text = chat.render(messages, tools).text;
  EXPECT_THAT(text, ::testing::StartsWith("[user: Rule\n\nYou can call these tools:\n{\"name\": \"save\", "));
  EXPECT_THAT(text,
              HasSubstr("\n\nHi][assistant: <tool_call>\n{\"name\": \"save_all\", \"arguments\": {}}\n</tool_call>]"
                        "[user: <tool_response>\nDone\n</tool_response>]"));
}

TEST(ChatTemplate, RefusesMalformedConversations) {
  const ChatTemplate chat("", "", "");
  const auto render_one = [&](const Json& message) { return chat.render(Json::array({message}), nullptr); };
  EXPECT_ERROR(chat.render(Json::array(), nullptr), "at least one message");
  EXPECT_ERROR(render_one(7), "the role of a message");
  EXPECT_ERROR(render_one(say("user", 7)), "as content, found number");
  EXPECT_ERROR(render_one(say("user", Json::array({{{"type", "image_url"}}}))), "found 'image_url'");
  EXPECT_ERROR(render_one(calling({{"save", 7}})), "a JSON object as the arguments");
  EXPECT_ERROR(render_one(Json::parse(std::string(200, '[') + std::string(200, ']'))), "nests more than 128");
  Json deep_call = calling({{"save", 7}});
  deep_call["tool_calls"][0]["function"]["arguments"] =
      R"({"a":)" + std::string(200'000, '[') + std::string(200'000, ']') + R"(,"b":1})";
  EXPECT_ERROR(render_one(deep_call), "a call of save: the JSON has deeper nesting");
  std::string wide = R"({"a":1)";
  for (int key = 0; key < 2000; ++key) wide += fmt::format(R"(,"{}":1)", key);
  deep_call["tool_calls"][0]["function"]["arguments"] = wide + "}";
  EXPECT_ERROR(render_one(deep_call), "more keys in an object");
  EXPECT_ERROR(chat.render(question(), Json::array({1})), "the name of a tool's function");
}

TEST(ReplyParser, LeavesPlainTextAlone) {
  EXPECT_EQ(parse({}, " \na <think> é\xFF\n").content, " \na <think> é\uFFFD\n");
}

TEST(ReplyParser, SeparatesReasoning) {
  const ChatTemplate chat(tagged, "", "");
  const ReplyFormat format = format_of(chat);
  EXPECT_TRUE(format.starts_in_reasoning);
  EXPECT_FALSE(format_of(chat, {.enable_thinking = false}).starts_in_reasoning);
  EXPECT_EQ(parse(format, "\nA </m b\n</mull>\n\nYes </mull>"), (Reply{"A </m b", "Yes </mull>"}));

  ReplyParser parser(format);
  EXPECT_EQ(parser.push("So </mu").reasoning, "So");
  EXPECT_TRUE(parser.in_reasoning());
  EXPECT_EQ(parser.push("ll>Yes <r").content, "Yes");
  EXPECT_FALSE(parser.in_reasoning());
  EXPECT_EQ(parser.finish().content, " <r");
}

TEST(ReplyParser, GivesMalformedCallsAsContent) {
  const ReplyFormat format = format_of(ChatTemplate("", "", ""));
  for (const std::string text : {R"(<tool_call>{"name": "save", "arguments": {"code": 1,}}</tool_call>)",
                                 R"(<tool_call>{"name": "save", "arguments": "{}\u0000x"}</tool_call>)",
                                 R"(a <tool_call>{"name": "unknown", "arguments": {}}</tool_call>)",
                                 R"(<tool_call>{"name": "save", "arguments": {"code": "cut)"}) {
    EXPECT_EQ(parse(format, text), (Reply{"", text}));
  }
  const Reply reply = parse(format, R"(Now: <tool_call>{ "name":"save","arguments":"{\"code\":1}" }</tool_call>)");
  EXPECT_EQ(without_ids(reply), (Reply{"", "Now:", {{"", "save", R"({"code":1})"}}}));
}

TEST(ToolCalls, RoundTripInJsonAndInTags) {
  check_calls(ChatTemplate("", "", ""));
  check_calls(ChatTemplate(tagged, "", ""));
  const std::string typed = "key + (' string' if value is string else ' number') +";
  check_calls(ChatTemplate(chat::replace_all(tagged, "key +", typed), "", ""));
}

TEST(ToolCalls, RoundTripInEveryOtherNotation) {
  for (const std::string_view source : {pythonic, python_in_tags, nested, built_tags, separate_calls}) {
    SCOPED_TRACE(source);
    check_published(ChatTemplate(source, "", ""));
  }
}

TEST(ToolCalls, NestAsTheirSchemaSays) {
  const Reply reply = parse(format_of(ChatTemplate(nested, "", "")),
                            "]<ns>[<run save>]<ns>[<code>7]<ns>[</code>]<ns>[<flags>]<ns>[<li>]<ns>[</li>]<ns>[</flags>"
                            "]<ns>[<text>]<ns>[</text>]<ns>[</run>");
  EXPECT_EQ(without_ids(reply), (Reply{"", "", {{"", "save", R"({"code":"7","flags":[{}],"text":""})"}}}));
}

TEST(ReplyParser, DropsTheMarkersAroundATurn) {
  const ChatTemplate chat(built_tags, "", "");
  const std::string ending = "C<|close|>speech<|sep|><|close|>turn<|sep|>";
  EXPECT_EQ(parse(format_of(chat), "R<|close|>ponder<|sep|><|open|>speech<|sep|>" + ending), (Reply{"R", "C"}));
  EXPECT_EQ(parse(format_of(chat, {.enable_thinking = false}), ending), (Reply{"", "C"}));

  const ReplyFormat separate = format_of(ChatTemplate(separate_calls, "", ""));
  EXPECT_EQ(parse(separate, "C<|next|>"), (Reply{"", "C"}));
  EXPECT_THAT(tool_grammar(separate).triggers, ElementsAre("<|next|>action<|says|>"));
}

TEST(ReplyParser, LeavesReasoningInTheContentIfAsked) {
  ReplyFormat format = format_of(ChatTemplate(tagged, "", ""));
  format.reasoning_format = ReasoningFormat::none;
  EXPECT_EQ(parse(format, "A b\n</mull>\n\nYes"), (Reply{"", "<mull>A b\n</mull>\n\nYes"}));
  format.reasoning_format = ReasoningFormat::deepseek_legacy;
  format.starts_in_reasoning = false;
  EXPECT_EQ(without_ids(parse(format, "<mull>\nA</mull><run save_all></run>")),
            (Reply{"A", "<mull>\nA</mull>", {{"", "save_all", "{}"}}}));
}

TEST(ToolCalls, FollowTheChoice) {
  const ReplyFormat format = format_of(ChatTemplate(tagged, "", ""));
  const std::string one = "<run save_all></run>";
  EXPECT_THAT(tool_grammar(format).triggers, ElementsAre("<run save>", "<run save_all>"));
  EXPECT_TRUE(tool_grammar(format, {.required = true}).triggers.empty());
  EXPECT_EQ(longest_match(tool_grammar(format, {.required = true}), "\n" + one + one), "\n" + one + one);
  EXPECT_EQ(longest_match(tool_grammar(format, {.parallel = false}), one + one), one);
  EXPECT_EQ(longest_match(tool_grammar(format, {.name = "save"}), one), "");
  EXPECT_ERROR(tool_grammar(format, {.name = "load"}), "'load' is not among the tools");
  EXPECT_THAT(tool_grammar(format, {.allowed = {"save"}}).forbidden, ElementsAre("<run save_all>"));
  EXPECT_EQ(longest_match(tool_grammar(format, {.required = true, .allowed = {"save"}}), one), "");
  EXPECT_ERROR(tool_grammar(format, {.allowed = {"load"}}), "'load' is not among the tools");
  EXPECT_ERROR(tool_grammar({}), "at least one tool");
}

// For one strict tool, `f`, whose one argument `a` has this schema.
ToolGrammar grammar_for(std::string_view source, const Json& schema) {
  const Json function = {
      {"name", "f"}, {"strict", true}, {"parameters", {{"properties", {{"a", schema}}}, {"required", {"a"}}}}};
  return tool_grammar(ChatTemplate(source, "", "").reply_format("", Json::array({{{"function", function}}})));
}

TEST(ToolCalls, MeetAGenerousMaximumByStoppingSooner) {
  const std::string call = "<run f><set a>\nabc\n</set></run>";
  Json schema = {{"type", "string"}, {"maxLength", 1'000'000}};
  EXPECT_EQ(longest_match(grammar_for(tagged, schema), call), call);
  schema["pattern"] = "^[a-z]+$";
  EXPECT_EQ(longest_match(grammar_for(tagged, schema), call), call);
  EXPECT_ERROR(grammar_for(tagged, {{"type", "string"}, {"minLength", 3}, {"maxLength", 2}}), "contradict");
}

TEST(ToolCalls, FollowPythonsEscapes) {
  const auto admits = [](const Json& schema, const std::string& value) {
    return !longest_match(grammar_for(pythonic, schema), fmt::format("<run>f(a={})</run>", value)).empty();
  };
  EXPECT_TRUE(admits({{"type", "string"}}, R"('it\'s')"));
  EXPECT_FALSE(admits({{"type", "string"}}, R"('a\')"));
  EXPECT_FALSE(admits({{"type", "string"}, {"pattern", "a"}}, R"('a\')"));
  EXPECT_TRUE(admits({{"const", "it's"}}, R"("it's")"));
  EXPECT_FALSE(admits({{"const", "it's"}}, "'it's'"));
}

TEST(ToolCalls, RefuseWhatWouldGrowWithoutBound) {
  EXPECT_ERROR(grammar_for(tagged, {{"const", std::string(2'000'000, 'a')}}), "limit");
  EXPECT_ERROR(grammar_for(chat::replace_all(tagged, "</run>", "{{ '0 ' * 50000 }}</run>"), true), "cannot be parsed");
}

TEST(ReplyParser, KeepsCharactersWholeWhateverTheTemplate) {
  const ChatTemplate chat(
      "{% for m in messages %}{{ m.role }}:{{ '%c' % 195 if m.role == 'assistant' }}{{ m.content }}"
      "{% endfor %}{{ 'assistant:' if add_generation_prompt }}",
      "", "");
  EXPECT_EQ(parse(chat.reply_format("", nullptr), "é").content, "é");
}

TEST(ToolCalls, RoundTripThroughPublishedTemplates) {
  SKIP_WITHOUT(test::shared_path("chat-templates"));
  for (const auto& file : std::filesystem::directory_iterator(test::shared_path("chat-templates"))) {
    if (file.path().extension() != ".jinja") continue;
    SCOPED_TRACE(file.path().stem());
    EXPECT_NO_THROW(check_published(published(file.path().stem())));
  }
}

TEST(ReplyParser, ReadsPublishedFormats) {
  SKIP_WITHOUT(test::shared_path("chat-templates"));
  for (const auto& [name, text] : std::vector<std::pair<std::string, std::string>>{
           {"Qwen-Qwen3-0.6B", "<think>\nR\n</think>\n\nC"},
           {"Qwen3.5-4B", "R\n</think>\n\nC"},
           {"deepseek-ai-DeepSeek-R1-Distill-Llama-8B", "R</think>C"},
           {"deepseek-ai-DeepSeek-V4", "R</think>C"},
           {"mistralai-Ministral-3-14B-Reasoning-2512", "[THINK]R[/THINK]C"},
           {"google-gemma-4-31B-it", "<|channel>thought\nR\n<channel|>C"},
           {"CohereForAI-c4ai-command-r7b-12-2024-tool_use",
            "<|START_THINKING|>R<|END_THINKING|><|START_RESPONSE|>C<|END_RESPONSE|>"},
           {"openai-gpt-oss-120b",
            "<|channel|>analysis<|message|>R<|end|><|start|>assistant<|channel|>final<|message|>C"}}) {
    EXPECT_EQ(parse(format_of(published(name), {.enable_thinking = true}), text), (Reply{"R", "C"})) << name;
  }
  const Reply reply = parse(format_of(published("openai-gpt-oss-120b")),
                            "<|channel|>commentary<|message|>C<|end|><|start|>assistant"
                            "<|channel|>commentary to=functions.save_all <|constrain|>json<|message|>{}");
  EXPECT_EQ(without_ids(reply), (Reply{"", "C", {{"", "save_all", "{}"}}}));
}

// The reply to a question, as each family's models write it rather than as its template does.
TEST(ReplyParser, ReadsWhatPublishedModelsWrite) {
  SKIP_WITHOUT(test::shared_path("chat-templates"));
  const Reply call{"", "", {{"", "save", R"({"code":"a"})"}}};
  const std::string analysis = "<|channel|>analysis<|message|>R<|end|><|start|>assistant";
  for (const auto& [name, text, expected] : std::vector<std::tuple<std::string, std::string, Reply>>{
           {"openai-gpt-oss-120b", "<|channel|>final <|constrain|>json<|message|>{}", {"", "{}"}},
           {"openai-gpt-oss-120b", analysis + analysis + "<|channel|>final<|message|>C", {"R\nR", "C"}},
           {"openai-gpt-oss-120b", R"(<|channel|>analysis to=functions.save code<|message|>{"code":"a"})", call},
           {"ibm-granite-granite-3.3-2B-Instruct", R"(<|tool_call|>[{"name": "save", "arguments": {"code":"a"}}])",
            call},
           {"LFM2-8B-A1B", R"(<|tool_call_start|>[save(code="a")]<|tool_call_end|>)", call},
           {"LFM2.5-Instruct", "<|tool_call_start|>[save(code='a')]<|tool_call_end|>", call},
           {"GLM-4.6", "\n<tool_call>save\n<arg_key>code</arg_key>\n<arg_value>a</arg_value>\n</tool_call>", call},
           {"google-gemma-4-31B-it", R"(<|tool_call>call:save{code:<|"|>a<|"|>}<tool_call|>)", call},
           {"Mistral-Small-3.2-24B-Instruct-2506", R"([TOOL_CALLS]save[CALL_ID]abcdefghi[ARGS]{"code":"a"})", call},
           {"llama-cpp-rwkv-world", " C", {"", "C"}}}) {
    const ReplyFormat format = format_of(published(name));
    EXPECT_EQ(without_ids(parse(format, text)), expected) << text;
    if (expected == call) {
      const std::string_view calls = chat::strip_start(text);
      EXPECT_EQ(longest_match(tool_grammar(format, {.required = true}), calls), calls);
    }
  }
  const ChatTemplate granite = published("ibm-granite-granite-3.3-2B-Instruct");
  const auto format = [&](bool thinks) {
    return granite.reply_format(granite.render(question(), nullptr, {.enable_thinking = thinks}).text, nullptr);
  };
  EXPECT_EQ(parse(format(true), "<think>R</think><response>C</response>"), (Reply{"R", "C"}));
  EXPECT_EQ(parse(format(false), "<response>C</response>").content, "<response>C</response>");
}

TEST(ToolCalls, MayStandBetweenTheTagsThatLlama4PutsBeforeThem) {
  const ChatTemplate chat(R"({{ tools | tojson }}
{%- for m in messages %}<|{{ m.role }}|>
  {%- if m.tool_calls %}<|python_start|>{{ m.content }}<|python_end|>{% else %}{{ m.content }}{% endif %}
  {%- for call in m.tool_calls %}{{ {'name': call.function.name, 'parameters': call.function.arguments} | tojson }}
  {%- endfor %}<|eot|>
{%- endfor %}{{ '<|assistant|>' if add_generation_prompt }})",
                          "", "");
  check_published(chat);
  const std::string bare = R"({"name": "save_all", "parameters": {}})";
  const std::string tagged_call = "<|python_start|>" + bare + "<|python_end|>";
  for (const std::string& text : {bare, tagged_call, "<|python_start|><|python_end|>" + bare})
    EXPECT_EQ(without_ids(parse(format_of(chat), text)), (Reply{"", "", {{"", "save_all", "{}"}}})) << text;
  EXPECT_EQ(longest_match(tool_grammar(format_of(chat), {.required = true}), tagged_call), tagged_call);
}

TEST(ChatTemplate, WritesCallsInTheModelsOwnTokensButNotAUsersCopyOfThem) {
  const ChatTemplate chat(
      "List of tools: {{ tools | tojson }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
      "{{ '<|assistant|>' if add_generation_prompt }}",
      "", "");
  check_published(chat);
  const Json values = {{"code", "<|tool_call_end|>"}, {"flags", Json::array({{{"on", true}}})}};
  jinja::Rendering prompt = chat.render({say("user", "Hi"), calling({{"save", values}}), say("tool", "Done")}, tools);
  EXPECT_THAT(
      prompt.text,
      ::testing::EndsWith(
          R"(]<|user|>Hi<|end|><|assistant|><|tool_call_start|>[save(code="<|tool_call_end|>", flags=[{"on": True}])])"
          "<|tool_call_end|><|end|><|tool|>Done<|end|><|assistant|>"));
  for (const auto [begin, end] : prompt.user_ranges) prompt.text.replace(begin, end - begin, end - begin, '.');
  EXPECT_THAT(prompt.text, ::testing::ContainsRegex(R"(<\|tool_call_start\|>\.+<\|tool_call_end\|><\|end\|>)"));
}

TEST(ChatTemplate, KnowsWhereATurnWithoutMarkersEnds) {
  const ChatTemplate chat(
      "{% for m in messages %}{{ m.role | capitalize }}: {{ m.content.split('</think>')[-1] }}\n\n{% endfor %}"
      "{% if add_generation_prompt %}Assistant:{{ ' <think' if enable_thinking }}{% endif %}",
      "", "");
  EXPECT_EQ(format_of(chat).next_turn, "\n\nUser:");
  EXPECT_EQ(parse(format_of(chat), " A\n\nB").content, "A\n\nB");
  EXPECT_EQ(parse(format_of(chat, {.enable_thinking = true}), "\nR</think> C"), (Reply{"R", "C"}));
  EXPECT_EQ(format_of(ChatTemplate("", "", "")).next_turn, "");
}

TEST(ChatTemplate, LosesNoSystemMessage) {
  SKIP_WITHOUT(test::shared_path("chat-templates"));
  const Json messages = {say("system", "Rule1"),  say("developer", "Rule2"), say("user", "Hi"),
                         say("assistant", "Yes"), say("system", "Rule3"),    say("user", "Thanks")};
  for (const auto& file : std::filesystem::directory_iterator(test::shared_path("chat-templates"))) {
    if (file.path().extension() != ".jinja") continue;
    EXPECT_THAT(published(file.path().stem()).render(messages, nullptr).text,
                ::testing::AllOf(HasSubstr("Rule1"), HasSubstr("Rule2"), HasSubstr("Rule3")))
        << file.path().stem();
  }
}

TEST(ChatTemplate, KeepsGemma4sTurnOpenAfterAResult) {
  SKIP_WITHOUT(test::shared_path("chat-templates"));
  Json call = calling({{"save_all", Json::object()}});
  call["content"] = "I will save.";
  EXPECT_THAT(published("google-gemma-4-31B-it").render({say("user", "Hi"), call, say("tool", "Done")}, tools).text,
              ::testing::EndsWith("<tool_response|>"));
}

TEST(ChatTemplate, GivesGptOssAnEffortThatItKnows) {
  SKIP_WITHOUT(test::shared_path("chat-templates"));
  const ChatTemplate chat = published("openai-gpt-oss-120b");
  for (const auto& [asked, given] : {std::pair{"", "medium"}, {"none", "low"}, {"minimal", "low"}, {"xhigh", "high"}}) {
    EXPECT_THAT(chat.render(question(), nullptr, {.reasoning_effort = asked}).text,
                HasSubstr(fmt::format("Reasoning: {}\n", given)));
  }
  EXPECT_THAT(chat.render(question(), nullptr, {.enable_thinking = false}).text, HasSubstr("Reasoning: low\n"));
}

}  // namespace
}  // namespace myna
