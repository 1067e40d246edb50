#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.h"
#include "text/chat/field_grammar.h"
#include "text/chat/markers.h"
#include "text/chat/reply_format.h"

namespace myna {
namespace {

using namespace chat;

constexpr std::string_view some_space = "[ \\n]{0,4}";

std::string arguments_rule(GbnfBuilder& builder, const CallSyntax& syntax, const Json& tool) {
  Json schema = tool_parameters(tool);
  if (!schema.is_object() || schema.empty()) schema = {{"properties", Json::object()}, {"additionalProperties", false}};
  schema.emplace("type", "object");
  try {
    if (!syntax.fields) return builder.add_schema("arguments", schema);
    return builder.add_rule("arguments", FieldGrammar(builder, *syntax.fields, schema).arguments());
  } catch (const Error& error) {
    fail("the parameters of the tool {:.80}: {}", tool_name(tool), error.what());
  }
}

// A marker that only calls begin with; or else enough of the opening, with the name, that no answer holds it by chance.
std::string trigger(const ReplyFormat& format, std::string_view opening, const std::string& name) {
  const std::string_view first = split_atoms(opening).front();
  if (is_marker(first) && !contains(format.reasoning_open + format.content_open, first)) return std::string(first);
  const std::string_view::iterator slot = std::ranges::find_if(opening, CallSyntax::is_slot);
  std::string text(opening.begin(), slot);
  if (slot == opening.end() || *slot != CallSyntax::name_slot) return text;
  text += name;
  if (slot + 1 != opening.end() && !CallSyntax::is_slot(slot[1]))
    text += split_atoms({slot + 1, opening.end()}).front();
  return text;
}

}  // namespace

bool ToolChoice::allows(const std::string& tool) const {
  return !none && (name.empty() || tool == name) && (allowed.empty() || std::ranges::count(allowed, tool) > 0);
}

ToolGrammar tool_grammar(const ReplyFormat& format, const ToolChoice& choice, const WarningSink&) {
  require(format.calls && format.tools, "a tool call needs at least one tool, and there is none");
  const CallSyntax& syntax = *format.calls;
  GbnfBuilder builder;
  std::set<std::string> triggers;
  std::vector<std::string> first_calls, later_calls;
  for (const Json& tool : *format.tools) {
    if (!choice.allows(tool_name(tool))) continue;
    const std::string name = GbnfBuilder::literal(tool_name(tool));
    const std::string rest =
        fmt::format("{} {}", arguments_rule(builder, syntax, tool), pattern_gbnf(syntax.close, name));
    std::vector<std::string> openings;
    for (const std::string& opening : syntax.openings) {
      openings.push_back(pattern_gbnf(opening, name));
      triggers.insert(trigger(format, opening, tool_name(tool)));
    }
    first_calls.push_back(one_of(openings) + " " + rest);
    later_calls.push_back(pattern_gbnf(syntax.next, name) + " " + rest);
  }
  require(!first_calls.empty(), "the chosen tool '{:.80}' is not among the tools", choice.name);

  std::string root = one_of(first_calls);
  if (choice.parallel && !syntax.next.empty()) root += fmt::format(" {}*", one_of(later_calls));
  root += fmt::format(" {} {}", pattern_gbnf(syntax.end, {}), some_space);
  if (!choice.required && choice.name.empty()) return {{triggers.begin(), triggers.end()}, builder.text(root)};
  return {{}, builder.text(fmt::format("{} ({})? {}", some_space, GbnfBuilder::literal(syntax.lead_in), root))};
}

}  // namespace myna
