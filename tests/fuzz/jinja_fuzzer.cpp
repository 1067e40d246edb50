// An input is a template, which is parsed and rendered.

#include "text_checks.h"

namespace myna::fuzz {
namespace {

// Stands for a special token that a user has spelled. The variables hold it, and no template is likely to.
constexpr std::string_view kSpelledToken = "<|𐂀𐂃|>";

// The names are those of tests/data/jinja_cases.txt, and of chat templates.
const Json& variables() {
  static const Json all = Json::parse(R"({
    "text": "Héllo, <|𐂀𐂃|> ß😀\n", "numbers": [3, 1, -2.5], "big": 18446744073709551615,
    "table": {"b": [1.5, null, {}], "a": "x", "c": []},
    "people": [{"name": "a", "age": 40, "pet": "cat"}, {"name": "b", "age": 7}],
    "messages": [{"role": "user", "content": "<|𐂀𐂃|>"},
                 {"role": "assistant", "content": "", "reasoning_content": "Hm",
                  "tool_calls": [{"id": "123456789", "function": {"name": "f", "arguments": {"a": "b", "c": 1}}}]}],
    "tools": [{"function": {"name": "f"}}], "add_generation_prompt": true})");
  return all;
}

void check_token_stays_text(const jinja::Rendering& rendering) {
  const std::size_t at = rendering.text.find(kSpelledToken);
  if (at == std::string::npos) return;
  const auto overlaps = [&](ByteRange range) { return range.begin < at + kSpelledToken.size() && range.end > at; };
  check(std::ranges::any_of(rendering.user_ranges, overlaps), "a user's text is known as such in the output");
}

}  // namespace

void try_input(std::string_view input) {
  static const jinja::RenderOptions options{
      .user_variables = {"text", "messages"},
      .now = 0,
      .limits = {.steps = 20'000, .value_bytes = 64 << 10, .live_bytes = 1 << 20}};
  try {
    const jinja::Rendering rendering = jinja::Template(input).render(variables(), options);
    check(rendering.text.size() <= options.limits.value_bytes, "the output is within its limit");
    check_user_ranges(rendering);
    if (input.find("𐂀") == std::string_view::npos) check_token_stays_text(rendering);
  } catch (const Error& error) {
    check(std::string_view(error.what()).starts_with("template line "), "an error gives the template's line");
  }
}

}  // namespace myna::fuzz
