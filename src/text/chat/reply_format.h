#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace myna {

struct CallSyntax;

// How a model lays out one reply. A default one is plain text.
struct ReplyFormat {
  // Both are empty if the model does not reason. Writing `reasoning_close` ends the reasoning early.
  std::string reasoning_open, reasoning_close;
  bool starts_in_reasoning = false;  // The prompt has opened the reasoning and not closed it.

  // What the model writes around its answer, after any reasoning. Mostly empty. A grammar for the answer goes between.
  std::string content_open, content_close;

  // Both are null if there are no tools.
  std::shared_ptr<const CallSyntax> calls;
  std::shared_ptr<const nlohmann::ordered_json> tools;
};

struct ToolChoice {
  bool required = false;  // The reply must be a call.
  std::string name = {};  // If not empty, the reply must be a call of this tool.
  bool parallel = true;   // Several calls may follow each other.
  bool none = false;      // The model is not told of the tools, and calls none.
};

// Keeps tool calls well formed, and their arguments within the tools' schemas. It never applies to the reasoning.
struct ToolGrammar {
  // Text is free until one of these is written; the grammar then matches from that trigger's first byte to the end of
  // the reply. With no triggers, it matches all that follows the reasoning.
  std::vector<std::string> triggers;
  std::string gbnf;  // Starts at the rule "root". Control tokens appear as their spelling.
};

// It is an error if the format has no tools, or none of the chosen name.
ToolGrammar tool_grammar(const ReplyFormat& format, const ToolChoice& choice = {});

}  // namespace myna
