#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/warning.h"

namespace myna {

struct CallSyntax;

// Where a reply's reasoning is delivered. The names are llama-server's.
enum class ReasoningFormat {
  automatic,        // Apart from the content.
  deepseek,         // The same.
  deepseek_legacy,  // Apart, and also in the content with its markers.
  none,             // Only in the content, with its markers.
};

// How a model lays out one reply, and how that is to be delivered. A default one is plain text.
struct ReplyFormat {
  void start_in_answer() {
    reasoning_open = reasoning_close = content_open = "";
    starts_in_answer = true;
  }

  // Both are empty if the model does not reason. Writing `reasoning_close` ends the reasoning early.
  std::string reasoning_open, reasoning_close;
  bool starts_in_reasoning = false;  // The prompt has opened the reasoning and not closed it.

  // What the model writes around its answer, after any reasoning. Mostly empty. A grammar for the answer goes between.
  std::string content_open, content_close;
  bool starts_in_answer =
      false;  // The prompt has passed the reasoning and `content_open`, whose markers are then empty.

  std::string turn_close;  // A marker that the model writes last, before the token that ends its reply. Mostly empty.
  std::string next_turn;   // If no token ends a reply: the text that begins the user's turn, such as "\n\nUser:".
  bool starts_with_space = false;  // The model writes the space that parts its text from the prompt, as in "Bot: Hi".

  std::vector<std::string> other_content_opens;  // What the model is known to write in place of `content_open`.

  // Both are null if there are no tools.
  std::shared_ptr<const CallSyntax> calls;
  std::shared_ptr<const nlohmann::ordered_json> tools;

  bool continues = false;  // The prompt ends inside the reasoning's or the answer's text, which the reply continues.
  bool streams_calls = false;
  ReasoningFormat reasoning_format = ReasoningFormat::automatic;
};

// The prompt shows all tools whatever the choice, so that a cached prefix outlives a change of it.
struct ToolChoice {
  bool allows(const std::string& tool) const;

  bool required = false;  // The reply must be a call.
  std::string name = {};  // If not empty, the reply must be a call of this tool.
  bool parallel = true;   // Several calls may follow each other.
  bool none = false;      // No tool may be called.

  std::vector<std::string> allowed = {};  // If not empty, only these tools may be called.
};

// Keeps tool calls well formed, and their arguments within the tools' schemas. It never applies to the reasoning.
struct ToolGrammar {
  // Text is free until one of these is written; the grammar then matches from that trigger's first byte to the end of
  // the reply. With no triggers, it matches all that follows the reasoning.
  std::vector<std::string> triggers;
  std::string gbnf;  // Starts at the rule "root". Control tokens appear as their spelling.

  std::vector<std::string> forbidden = {};  // In free text, these would begin a call that the choice rules out.
};

// GBNF that matches the format's `turn_close`, or nothing.
std::string turn_close_gbnf(const ReplyFormat& format);

// It is an error if the format has no tools, or lacks one that the choice names. What cannot be enforced in a tool's
// schema is an error if the tool is strict, and otherwise a warning. The grammar is empty if no tool may be called.
ToolGrammar tool_grammar(const ReplyFormat& format, const ToolChoice& choice = {}, const WarningSink& warn = {});

}  // namespace myna
