#include "voice/markup_filter.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <string_view>
#include <utility>

namespace myna::voice {
namespace {

std::string filtered(std::string_view text, std::size_t piece = std::string_view::npos) {
  MarkupFilter filter;
  std::string words;
  for (; !text.empty(); text.remove_prefix(std::min(piece, text.size()))) words += filter.push(text.substr(0, piece));
  return words + filter.finish();
}

TEST(MarkupFilter, DropsWhatIsWrittenForPrograms) {
  const auto cases = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"<tool_response>\n{\"temp\": 21}\n</tool_response>\nIt is warm.", "It is warm."},
      {R"(<tool_response>{"temp": "21</tool_response>It is warm.)", "It is warm."},
      {R"(Let me see. <tool_call>{"name": "nonesuch", "argu)", "Let me see. "},
      {"<tool_call><function=f><parameter=a>1</parameter></function></tool_call>Done.", "Done."},
      {"<function name=\"f\">x</function>Done.", "Done."},
      {"<|tool_call>call:f{a:1}<tool_call|>Done.", "Done."},
      {"<｜tool▁calls▁begin｜>f<｜tool▁calls▁end｜>Done.", "Done."},
      {R"(Sure.[TOOL_CALLS]weather[ARGS]{"city": "Rome"})", "Sure."},
      {"[weather(city=\"Rome]\"), time()] Wait.", "Wait."},
      {"Hello.<|im_end|><|im_start|>user\nGoodbye.", "Hello."},
      {"Well.<think>What now?</think> Yes.</think></s>", "Well. Yes."},
      {"<answer>Four.</answer>", "Four."},
      {R"({"a": {"b": "} \" ]"}, "c": [1]} Yes, [{'d': 1}, {'d': 2}]no.)", "Yes, no."},
  });
  for (const auto& [text, words] : cases) {
    EXPECT_EQ(filtered(text), words);
    EXPECT_EQ(filtered(text, 1), words);
  }
}

TEST(MarkupFilter, KeepsProseAndWhatSpeechKnows) {
  for (const std::string_view text :
       {"If 3 < 5 and a<b or call>d, then x <= y <3", " See [NASA](https://nasa.gov) [1], [sic] and [f(x)].",
        "The set {1, 2} and \\frac{a}{b} {", "Write to <call_us@example.org> or <https://example.org/tools>.",
        "<speak>One<break time=\"1s\"/> <b>two</b></speak>", "Ça va, 你好 <",
        "Include <functional> from <installdir>, and press <start>."}) {
    EXPECT_EQ(filtered(text, 1), text);
  }
}

TEST(MarkupFilter, HoldsBackNoPlainWords) { EXPECT_EQ(MarkupFilter().push("Yes, 3 < 4"), "Yes, 3 < 4"); }

TEST(MarkupFilter, SaysWhenNothingIsLeft) {
  for (const auto& [text, is_empty] : {std::pair{"{\"a\": 1}.", true}, {"{\"a\": 1} Yes.", false}, {"", false}}) {
    MarkupFilter filter;
    filter.push(text);
    filter.finish();
    EXPECT_EQ(filter.dropped_everything(), is_empty) << text;
  }
}

TEST(MarkupFilter, GivesTheSameHoweverTheTextIsCut) {
  constexpr std::array kParts{"<", ">", "/", "[", "]", "{", "}", "\"", "\\", "(", "=", "|", " ", "tool", "A_B", "é"};
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (int i = 0; i < 16; ++i) text += kParts[random() % kParts.size()];
    ASSERT_EQ(filtered(text, 1 + random() % 4), filtered(text)) << text;
  }
}

}  // namespace
}  // namespace myna::voice
