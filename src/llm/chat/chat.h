#pragma once

#include <array>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "llm/generation/generator.h"
#include "text/chat/chat_template.h"
#include "text/chat/reply_parser.h"

namespace myna {

// Messages and tools are as in OpenAI's chat API. A plain completion uses only the suffix, the schema, the grammar and
// the generation.
struct ChatRequest {
  nlohmann::ordered_json messages = nlohmann::ordered_json::array();
  nlohmann::ordered_json tools;  // An array, or null.
  ToolChoice tool_choice;
  bool stream_calls = false;  // Calls come in pieces as they are generated, instead of whole.

  // A last message of the assistant's is continued, unless it has calls or one of these says otherwise.
  std::optional<bool> add_generation_prompt;  // True begins a new turn in any case, and false never does.
  std::optional<bool> continue_final_message;

  bool truncate = false;              // The oldest turns are left out if the context has no room for them.
  std::optional<std::string> suffix;  // A completion then fills in the text between its prompt and this.

  // At most one of these. It binds the answer but not the reasoning, and a call may take the answer's place.
  nlohmann::ordered_json schema;
  std::string grammar;

  std::optional<bool> thinking;         // The template's own default if empty.
  std::string reasoning_effort;         // Any other than "none" turns thinking on, unless that is turned off.
  std::optional<int> reasoning_budget;  // In tokens.
  ReasoningFormat reasoning_format = ReasoningFormat::automatic;
  nlohmann::ordered_json variables;  // An object of further variables for the template, or null.

  GenerationOptions generation;  // Its `constraint` and `spell_control_tokens` follow from the above.
};

std::optional<nlohmann::ordered_json> parse_json_option(std::string_view text);
std::optional<ToolChoice> parse_tool_choice(std::string_view text);

inline constexpr rule::Custom<nlohmann::ordered_json> kJsonRule{OptionType::json, "FILE", "JSON", parse_json_option};

inline constexpr std::tuple kAnswerFields{
    field("schema", &ChatRequest::schema, kJsonRule, "Allow only JSON that is valid under this JSON Schema"),
    field("grammar", &ChatRequest::grammar, rule::Text{1 << 20, OptionType::document},
          "Allow only the sentences of this GBNF grammar")};

inline constexpr std::tuple kInfillFields{
    field("suffix", &ChatRequest::suffix, rule::Text{64 << 20}, "Fill in the text between the prompt and this")};

inline constexpr auto kReasoningFormats =
    std::to_array<std::string_view>({"auto", "deepseek", "deepseek-legacy", "none"});

inline constexpr std::tuple kChatFields{
    field("tools", &ChatRequest::tools, kJsonRule, "An array of tools, as OpenAI's API takes them"),
    field("tool_choice", &ChatRequest::tool_choice,
          rule::Custom<ToolChoice>{OptionType::text, "CHOICE", "auto, none, required or a tool's name",
                                   parse_tool_choice},
          "auto (the default), none, required, or the name of the tool to call"),
    field("thinking", &ChatRequest::thinking, rule::Switch(),
          "Whether a model that can reason does so; by default, as its template has it"),
    field("reasoning_effort", &ChatRequest::reasoning_effort, rule::Name{"LEVEL"},
          "none, low, medium or high, for a model whose template has such levels"),
    field("reasoning_budget", &ChatRequest::reasoning_budget, rule::Range{0, rule::kUnlimited},
          "End the reasoning after this many tokens"),
    field("reasoning_format", &ChatRequest::reasoning_format, rule::Choice<ReasoningFormat>{kReasoningFormats},
          "auto and deepseek set the reasoning apart, none leaves it in the content, and deepseek-legacy does both"),
    field("truncate", &ChatRequest::truncate, rule::Switch(),
          "Leave out the oldest turns when the conversation fills the context"),
    field("add_generation_prompt", &ChatRequest::add_generation_prompt, rule::Switch(),
          "Whether the prompt begins a new turn; by default it does, unless the last message is continued"),
    field("continue_final_message", &ChatRequest::continue_final_message, rule::Switch(),
          "Whether a last message of the assistant's is continued; by default it is")};

// The GBNF of the request's schema or grammar, or nothing if it has neither. Throws if that cannot be enforced.
std::string answer_grammar(const ChatRequest& request, const Tokenizer& tokenizer);

// A chat request after its template is rendered and tokenized, ready for a Generator.
struct ChatPrompt {
  std::vector<int> tokens;
  GenerationOptions options;
  ReplyFormat format;
};

// How one model converses. Any number of threads may use it at once.
class Chat {
 public:
  // `jinja` takes the place of the model's own template. With neither, the format is ChatML.
  explicit Chat(Tokenizer tokenizer, std::string_view jinja = {});

  // Throws if the request demands anything that cannot be enforced, or leaves no room in `context`. `warn` is told
  // what is not enforced of tools that are not strict.
  ChatPrompt prepare(const ChatRequest& request, int context = rule::kUnlimited, const WarningSink& warn = {}) const;

  // The text that `prepare` would tokenize.
  std::string prompt_text(const ChatRequest& request) const;

  // The count of that text's tokens, or `context` if they leave no room in it.
  int prompt_length(const ChatRequest& request, int context) const;

  // Some models have a separate template for conversations with tools.
  const ChatTemplate& chat_template(bool with_tools) const { return with_tools ? tool_template_ : plain_template_; }

 private:
  Tokenizer tokenizer_;
  ChatTemplate plain_template_, tool_template_;
  std::vector<int> template_tokens_;  // All that the templates write, in ascending order.
};

// What has come of a reply. Tokens come as they are generated, so they may run ahead of the text.
struct ChatDelta {
  Reply reply;
  std::vector<GeneratedToken> tokens;
};

// A reply as a message to append to the history.
nlohmann::ordered_json assistant_message(const Reply& reply);

// The assistant's turn, while its Generator is stepped. Dropping it cancels the generation.
class ChatTurn {
 public:
  ChatTurn(Generator& generator, const ChatPrompt& prompt);
  ChatTurn(std::shared_ptr<Generation> generation, const ReplyFormat& format);

  ChatDelta take_delta();              // Since the last call. Throws why, if the generation has failed.
  bool done() const { return done_; }  // The last delta has been taken.

  // Once done: "stop", "length" or "tool_calls", as OpenAI's API has it.
  std::string_view finish_reason() const;
  FinishReason cause() const;            // The generation's, but the start of the user's turn counts as an end token.
  std::string_view stop_string() const;  // The request's own, if one has ended the reply.
  const Generation& generation() const { return *generation_; }

 private:
  std::shared_ptr<Generation> generation_;
  ReplyParser parser_;
  std::string next_turn_;
  bool has_calls_ = false;
  bool done_ = false;
};

}  // namespace myna
