#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.h"
#include "text/chat/argument_rules.h"
#include "text/chat/call_notations.h"
#include "text/chat/markers.h"
#include "text/chat/reply_format.h"

namespace myna {
namespace {

using namespace chat;

constexpr std::string_view some_space = "[ \\n]{0,4}";

std::string one_of(const std::vector<std::string>& choices) { return fmt::format("({})", fmt::join(choices, " | ")); }
std::string maybe(std::string_view text) { return text.empty() ? "" : GbnfBuilder::literal(text) + "?"; }

// The opening up to a marker that only calls have; or else enough of it, with the name, that no answer holds it by
// chance.
std::string trigger(const ReplyFormat& format, std::string_view opening, const std::string& name) {
  const std::string_view::iterator slot = std::ranges::find_if(opening, CallSyntax::is_slot);
  const std::string_view head(opening.begin(), slot);
  for (const std::string_view marker : find_markers(head)) {
    if (!contains(format.reasoning_open + format.content_open + format.turn_close, marker))
      return {head.begin(), marker.end()};
  }
  std::string text(head);
  if (slot == opening.end() || *slot != CallSyntax::name_slot) return text;
  text += name;
  if (slot + 1 != opening.end() && !CallSyntax::is_slot(slot[1]))
    text += split_atoms({slot + 1, opening.end()}).front();
  return text;
}

void require_known(const Json& tools, const ToolChoice& choice) {
  std::set<std::string_view> names;
  for (const Json& tool : tools) names.insert(tool_name(tool));
  require(choice.name.empty() || names.contains(choice.name), "the chosen tool '{:.80}' is not among the tools",
          choice.name);
  for (const std::string& name : choice.allowed) {
    require(names.contains(name), "the allowed tool '{:.80}' is not among the tools", name);
  }
}

// A client may send hundreds of tools with every request.
void warn_briefly(const std::vector<std::string>& lines, const WarningSink& warn) {
  constexpr std::size_t max_lines = 5;
  if (!warn) return;
  for (std::size_t i = 0; i < std::min(lines.size(), max_lines); ++i) warn(lines[i]);
  if (lines.size() > max_lines)
    warn(fmt::format("{} more parts of the tools' schemas are not enforced", lines.size() - max_lines));
}

}  // namespace

bool ToolChoice::allows(const std::string& tool) const {
  return !none && (name.empty() || tool == name) && (allowed.empty() || std::ranges::count(allowed, tool) > 0);
}

std::string turn_close_gbnf(const ReplyFormat& format) {
  return format.turn_close.empty() ? "" : fmt::format("({} {})?", GbnfBuilder::literal(format.turn_close), some_space);
}

ToolGrammar tool_grammar(const ReplyFormat& format, const ToolChoice& choice, const WarningSink& warn) {
  require(format.calls && format.tools, "a tool call needs at least one tool, and there is none");
  require_known(*format.tools, choice);
  const CallSyntax& syntax = *format.calls;
  GbnfBuilder builder;
  ArgumentRules arguments(builder, syntax);
  std::set<std::string> triggers, barred;
  std::vector<std::string> first_calls, later_calls;
  for (const Json& tool : *format.tools) {
    const bool is_allowed = choice.allows(tool_name(tool));
    const std::string name = GbnfBuilder::literal(tool_name(tool));
    std::vector<std::string> openings;
    for (const std::string& opening : syntax.openings) {
      openings.push_back(pattern_gbnf(opening, name));
      (is_allowed ? triggers : barred).insert(trigger(format, opening, tool_name(tool)));
    }
    if (!is_allowed) continue;
    const std::string rest = fmt::format("{} {}", arguments.add(tool), pattern_gbnf(syntax.close, name));
    first_calls.push_back(one_of(openings) + " " + rest);
    later_calls.push_back(pattern_gbnf(syntax.next, name) + " " + rest);
  }
  warn_briefly(arguments.omissions(), warn);
  std::vector<std::string> forbidden;
  std::ranges::set_difference(barred, triggers, std::back_inserter(forbidden));
  if (choice.none && is_marker(syntax.lead_in)) forbidden.push_back(syntax.lead_in);
  if (choice.none) return {.forbidden = std::move(forbidden)};
  require(!first_calls.empty(), "the chosen tool '{:.80}' is not among those allowed", choice.name);

  std::string root = one_of(first_calls);
  if (choice.parallel && !syntax.next.empty()) root += fmt::format(" {}*", one_of(later_calls));
  root += fmt::format(" {} {} {}", pattern_gbnf(syntax.end, {}), some_space, turn_close_gbnf(format));
  if (!choice.required && choice.name.empty())
    return {{triggers.begin(), triggers.end()}, builder.text(root), std::move(forbidden)};
  const std::string empty_answer = syntax.follows_answer ? maybe(format.content_open + format.content_close) : "";
  return {{}, builder.text(fmt::format("{} {} {} {}", some_space, empty_answer, maybe(syntax.lead_in), root))};
}

}  // namespace myna
