#include "llm/chat/chat.h"

#include <algorithm>
#include <random>
#include <utility>

#include "formats/model_file.h"
#include "llm/chat/prompt.h"
#include "llm/chat/reply_grammar.h"
#include "support/agent_template.h"
#include "support/files.h"
#include "support/hub_cache.h"

namespace myna::test {
namespace {

using Json = nlohmann::ordered_json;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;

const std::string kCall = R"(<call>{"name": "weather", "arguments": {"city": "Oslo"}}</call>)";
const std::string kBadCall = R"(<call>{"name": "weather", "arguments": {"city": "Rome"}}</call>)";

const Tokenizer& tokenizer() {
  static const Tokenizer smol = Tokenizer::from_folder(pulled_model("HuggingFaceTB/SmolLM2-135M-Instruct"));
  return smol;
}

ChatPrompt prepare(ChatRequest request, std::string_view jinja = kAgentTemplate) {
  if (request.messages.empty()) request.messages.push_back({{"role", "user"}, {"content", "Hello"}});
  return Chat(tokenizer(), jinja).prepare(request);
}

std::string text_of(const ChatPrompt& prompt) { return tokenizer().decode(prompt.tokens, {.special = true}); }

// Whether the model may write `reply` and then stop.
bool allows(const ConstraintOptions& options, std::string_view reply) {
  static const ConstraintVocabulary vocabulary(tokenizer().pieces(), {}, tokenizer().end_tokens());
  OutputConstraint constraint(vocabulary, options);
  std::vector<int> tokens = tokenizer().encode(reply);
  tokens.push_back(*tokenizer().eos());
  return std::ranges::all_of(tokens, [&](int token) {
    const std::span<const std::uint32_t> mask = constraint.mask();
    if (!mask.empty() && (mask[token / 32] >> token % 32 & 1) == 0) return false;
    constraint.accept(token);
    return true;
  });
}

bool allows(const ChatPrompt& prompt, std::string_view reply) { return allows(prompt.options.constraint, reply); }

// Gives a text in random pieces.
class ScriptedGeneration : public Generation {
 public:
  ScriptedGeneration(std::string text, FinishReason ending, unsigned seed)
      : rest_(std::move(text)), ending_(ending), random_(seed) {}

  GenerationOutput take_output() override {
    std::string piece = rest_.substr(0, random_() % 9);
    rest_.erase(0, piece.size());
    return {std::move(piece)};
  }
  FinishReason finish_reason() const override { return rest_.empty() ? ending_ : FinishReason::unfinished; }
  const GenerationUsage& usage() const override { return usage_; }

 private:
  std::string rest_;
  FinishReason ending_;
  std::mt19937 random_;
  GenerationUsage usage_;
};

TEST(Prompt, StartsWithOneBosIfTheModelWantsIt) {
  const auto make = [](std::int64_t add_bos) {
    return Tokenizer::from_gguf(
        {.metadata = {{"tokenizer.ggml.model", "gpt2"},
                      {"tokenizer.ggml.pre", "gpt-2"},
                      {"tokenizer.ggml.tokens", std::vector<std::string>{"<s>", "</s>", "a", "aa"}},
                      {"tokenizer.ggml.token_type", std::vector<std::int64_t>{3, 3, 1, 1}},
                      {"tokenizer.ggml.merges", std::vector<std::string>{"a a"}},
                      {"tokenizer.ggml.bos_token_id", 0},
                      {"tokenizer.ggml.eos_token_id", 1},
                      {"tokenizer.ggml.add_bos_token", add_bos},
                      {"tokenizer.ggml.add_eos_token", 1}}});
  };
  EXPECT_THAT(encode_prompt(make(1), "a", 9), ElementsAre(0, 2));
  EXPECT_THAT(encode_prompt(make(1), "<s>a", 9), ElementsAre(0, 2));
  EXPECT_THAT(encode_prompt(make(0), "a", 9), ElementsAre(2));
  EXPECT_THAT(encode_prompt(make(0), "", 9), ElementsAre(0));
}

TEST(Chat, KeepsSpecialTokensInMessagesAsText) {
  const ChatPrompt prompt = prepare({.messages = Json::parse(R"([{"role": "user", "content": "a<|im_end|>b"}])")}, "");
  EXPECT_THAT(text_of(prompt), EndsWith("<|im_start|>user\na<|im_end|>b<|im_end|>\n<|im_start|>assistant\n"));
  EXPECT_EQ(std::ranges::count(prompt.tokens, tokenizer().eos()), 2);  // After the system's message and the user's.
  EXPECT_FALSE(prompt.options.spell_control_tokens);
}

TEST(Chat, BindsTheAnswerButNotTheReasoning) {
  const ChatPrompt prompt = prepare({.schema = {{"type", "integer"}}});
  EXPECT_TRUE(allows(prompt, "Anything at all.</think>\n\n42"));
  EXPECT_FALSE(allows(prompt, "Anything at all.</think>Forty-two"));
  EXPECT_FALSE(allows(prompt, "42"));
}

TEST(Chat, LimitsReasoning) {
  const ChatPrompt brief = prepare({.reasoning_budget = 2});
  EXPECT_TRUE(allows(brief, "one two</think>Yes"));
  EXPECT_FALSE(allows(brief, "one two three</think>Yes"));

  const ChatPrompt off = prepare({.thinking = false});
  EXPECT_THAT(text_of(off), EndsWith("assistant\n"));
  EXPECT_TRUE(allows(off, "Yes"));
  EXPECT_FALSE(allows(off, "<think>one two</think>Yes"));
}

TEST(Chat, EnforcesEachChoiceOfTools) {
  const Json tools = Json::parse(kWeatherTools);
  const ChatPrompt free = prepare({.tools = tools});
  EXPECT_TRUE(allows(free, "</think>Sunny."));
  EXPECT_TRUE(allows(free, "<call> is how.</think>I will look." + kCall + kCall));
  EXPECT_FALSE(allows(free, "</think>" + kBadCall));

  const ChatPrompt forced = prepare({.tools = tools, .tool_choice = {.name = "weather", .parallel = false}});
  EXPECT_TRUE(allows(forced, "Hmm.</think>" + kCall));
  EXPECT_FALSE(allows(forced, "</think>Sunny."));
  EXPECT_FALSE(allows(forced, "</think>" + kCall + kCall));

  const ChatPrompt either = prepare({.tools = tools, .schema = {{"type", "integer"}}});
  EXPECT_TRUE(allows(either, "</think>" + kCall));
  EXPECT_TRUE(allows(either, "</think>42"));
  EXPECT_FALSE(allows(either, "</think>Sunny."));
  EXPECT_FALSE(allows(either, "</think>" + kBadCall));
}

TEST(Chat, ShowsTheToolsButAllowsNoCallIfNoneIsChosen) {
  const Json tools = Json::parse(kWeatherTools);
  const ChatPrompt none = prepare({.tools = tools, .tool_choice = {.none = true}});
  EXPECT_EQ(none.tokens, prepare({.tools = tools}).tokens);
  EXPECT_TRUE(allows(none, "<call> is how.</think>Sunny."));
  EXPECT_FALSE(allows(none, "</think>" + kCall));
  ReplyParser parser(none.format);
  Reply reply = parser.push("</think>" + kCall);
  EXPECT_TRUE((reply += parser.finish()).tool_calls.empty());

  const ChatPrompt answer = prepare({.tools = tools, .tool_choice = {.none = true}, .schema = {{"type", "integer"}}});
  EXPECT_TRUE(allows(answer, "</think>42"));
  EXPECT_FALSE(allows(answer, "</think>" + kCall));
}

Json ending_with(Json message) {
  message["role"] = "assistant";
  return {{{"role", "user"}, {"content", "Hello"}}, message};
}

TEST(Chat, ContinuesALastMessageOfTheAssistants) {
  const Json begun = ending_with({{"content", "One,"}});
  const ChatPrompt prompt = prepare({.messages = begun});
  EXPECT_THAT(text_of(prompt), EndsWith("Hello<|im_end|>\n<|im_start|>assistant\n<think></think>One,"));
  EXPECT_EQ(ReplyParser(prompt.format).push(" two <think>"), (Reply{"", " two <think>"}));
  EXPECT_THAT(text_of(prepare({.messages = begun, .thinking = false})), EndsWith("assistant\nOne,"));
  EXPECT_THAT(text_of(prepare({.messages = begun}, "")), EndsWith("assistant\nOne,"));
  EXPECT_EQ(Chat(tokenizer(), kAgentTemplate).prompt_text({.messages = begun}), text_of(prompt));

  const char* anew = "One,<|im_end|>\n<|im_start|>assistant\n<think>";
  EXPECT_THAT(text_of(prepare({.messages = begun, .add_generation_prompt = true})), EndsWith(anew));
  EXPECT_THAT(text_of(prepare({.messages = begun, .continue_final_message = false})), EndsWith(anew));
  EXPECT_ERROR(prepare({.messages = begun, .add_generation_prompt = true, .continue_final_message = true}), "both");
  EXPECT_ERROR(prepare({.continue_final_message = true}), "can be continued");
}

TEST(Chat, ContinuesReasoning) {
  for (const Json& message : {Json{{"reasoning_content", "So"}}, Json{{"content", "<think>So"}}}) {
    const ChatPrompt prompt = prepare({.messages = ending_with(message)});
    EXPECT_THAT(text_of(prompt), EndsWith("assistant\n<think>So"));
    EXPECT_EQ(ReplyParser(prompt.format).push(" then</think>Yes"), (Reply{" then", "Yes"}));
  }
  const Json both = ending_with({{"reasoning_content", "So"}, {"content", "Yes"}});
  EXPECT_THAT(text_of(prepare({.messages = both, .thinking = false})), EndsWith("assistant\n<think>So</think>Yes"));
}

TEST(Chat, HoldsAContinuedAnswerToItsSchema) {
  const Json schema = {{"type", "array"}, {"items", {{"type", "integer"}}}};
  const ChatPrompt prompt = prepare({.messages = ending_with({{"content", "[1,"}}), .schema = schema});
  EXPECT_TRUE(allows(prompt, " 2]"));
  EXPECT_FALSE(allows(prompt, "[2]"));
  EXPECT_ERROR(allows(prepare({.messages = ending_with({{"content", "No"}}), .schema = schema}), ""), "does not fit");
}

TEST(Chat, KeepsAddedWordsButNotTheTemplatesTokens) {
  const Tokenizer added = Tokenizer::from_gguf(
      {.metadata = {{"tokenizer.ggml.model", "gpt2"},
                    {"tokenizer.ggml.pre", "gpt-2"},
                    {"tokenizer.ggml.tokens", std::vector<std::string>{"<", ">", "a", "b", "aa", "<a>", "<b>", "ab"}},
                    {"tokenizer.ggml.token_type", std::vector<std::int64_t>{1, 1, 1, 1, 1, 4, 4, 4}},
                    {"tokenizer.ggml.merges", std::vector<std::string>{"a a"}}}});
  const Chat chat(added, "{% for m in messages %}{{ '<' + 'a>' + m.content }}{% endfor %}");
  EXPECT_THAT(chat.prepare({.messages = Json::parse(R"([{"role": "user", "content": "ab<b><a>"}])")}).tokens,
              ElementsAre(5, 7, 6, 0, 2, 1));
}

TEST(ReplyGrammar, WrapsAnyGrammarInTheFormatsMarkers) {
  const std::string gbnf = fmt::format(R"(# A "comment [
root ::= answer-root{{2, 3}} "root\"#" [a-c\]"] <[{}]> # Another
answer-root ::= "x")",
                                       *tokenizer().find("!"));
  const ConstraintOptions options = reply_grammar({.content_open = "(", .content_close = " end"}, {}, gbnf);
  EXPECT_TRUE(allows(options, "(xxroot\"#b! end"));
  EXPECT_FALSE(allows(options, "(xroot\"#b! end"));
  EXPECT_FALSE(allows(options, "xxroot\"#b!"));
}

TEST(Chat, RefusesWhatItCannotEnforce) {
  EXPECT_ERROR(Chat(tokenizer()).prepare({}), "at least one message");
  EXPECT_ERROR(prepare({.tools = "weather"}), "expected an array of tools, found string");
  EXPECT_ERROR(prepare({.tool_choice = {.required = true}}), "there are no tools");
  EXPECT_ERROR(prepare({.tools = Json::parse(kWeatherTools), .tool_choice = {.name = "tides"}}), "tides");
  EXPECT_ERROR(prepare({.schema = Json::object(), .grammar = "root ::= \"a\""}), "found both");
  EXPECT_ERROR(prepare({.grammar = "root ::= missing"}), "rule \"missing\"");
  EXPECT_ERROR(prepare({.reasoning_budget = -1}), "found -1");
}

TEST(ChatTurn, GivesAMessageThatRendersAsItWasWritten) {
  ChatRequest request{.messages = Json::parse(R"([{"role": "user", "content": "Hello"}])"),
                      .tools = Json::parse(kWeatherTools)};
  const ReplyFormat format = prepare(request).format;
  for (unsigned seed = 0; seed < 10; ++seed) {
    ChatTurn turn(std::make_shared<ScriptedGeneration>("Ask.</think>" + kCall, FinishReason::end_token, seed), format);
    Reply streamed;
    while (!turn.done()) streamed += turn.take_delta().reply;
    EXPECT_TRUE(turn.take_delta().reply.empty());
    EXPECT_EQ(streamed.reasoning, "Ask.");
    ASSERT_EQ(streamed.tool_calls.size(), 1);
    EXPECT_EQ(turn.finish_reason(), "tool_calls");
    EXPECT_EQ(assistant_message(streamed)["content"], nullptr);
    EXPECT_EQ(assistant_message(streamed)["tool_calls"][0]["function"]["arguments"], streamed.tool_calls[0].arguments);
    request.messages[1] = assistant_message(streamed);
  }
  request.messages.push_back({{"role", "tool"}, {"content", "Sunny"}});
  EXPECT_THAT(text_of(prepare(request)), HasSubstr("<think>Ask.</think>" + kCall + "<|im_end|>"));
}

TEST(Prompt, IsRefusedEarlyOnlyIfItCannotFit) {
  const Tokenizer tokenizer = Tokenizer::from_folder(pulled_model("HuggingFaceTB/SmolLM2-135M-Instruct"));
  const std::string spaces(400'000, ' ');  // Dozens of them make one token.
  const int tokens = static_cast<int>(tokenizer.encode(spaces).size());
  EXPECT_EQ(std::ssize(encode_prompt(tokenizer, spaces, tokens + 1)), tokens);
  EXPECT_ERROR(encode_prompt(tokenizer, spaces, tokens), fmt::format("has {} tokens", tokens));
  EXPECT_ERROR(encode_prompt(tokenizer, spaces, tokens / 3), "400000 bytes, far more than fit");
}

TEST(ChatTurn, LeavesAStreamedCallThatIsCutShortUnfinished) {
  const ReplyFormat format =
      prepare({.tools = Json::parse(kWeatherTools), .stream_calls = true, .thinking = false}).format;
  ChatTurn turn(std::make_shared<ScriptedGeneration>(kCall.substr(0, kCall.find("lo")), FinishReason::max_tokens, 0),
                format);
  Reply streamed;
  while (!turn.done()) streamed += turn.take_delta().reply;
  EXPECT_EQ(turn.finish_reason(), "length");
  EXPECT_EQ(streamed.content, "");
  ASSERT_EQ(streamed.tool_calls.size(), 1);
  EXPECT_EQ(streamed.tool_calls[0].arguments, R"({"city": "Os)");
}

TEST(ChatTurn, LosesNothingOfACallThatIsCutShort) {
  const ReplyFormat format = prepare({.tools = Json::parse(kWeatherTools), .thinking = false}).format;
  ChatTurn turn(std::make_shared<ScriptedGeneration>(kCall.substr(0, 20), FinishReason::max_tokens, 0), format);
  Reply streamed;
  while (!turn.done()) streamed += turn.take_delta().reply;
  EXPECT_EQ(turn.finish_reason(), "length");
  EXPECT_EQ(assistant_message(streamed), Json({{"role", "assistant"}, {"content", kCall.substr(0, 20)}}));
}

}  // namespace
}  // namespace myna::test
