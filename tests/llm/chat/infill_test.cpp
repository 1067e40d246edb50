#include "llm/chat/infill.h"

#include <algorithm>
#include <random>

#include "formats/model_file.h"
#include "support/files.h"

namespace myna::test {
namespace {

// A token for each character. The markers are added tokens but not control tokens, as Qwen's and Granite's are.
Tokenizer with_markers(std::vector<std::string> tokens, bool adds_space = false) {
  std::vector<std::int64_t> types(tokens.size(), 4);
  tokens.insert(tokens.begin(), {"<unk>", "<s>", "</s>"});
  types.insert(types.begin(), {2, 3, 3});
  for (int byte = 0; byte < 128; ++byte) tokens.push_back(fmt::format("<0x{:02X}>", byte));
  types.resize(tokens.size(), 6);
  return Tokenizer::from_gguf({.metadata = {{"tokenizer.ggml.model", "llama"},
                                            {"tokenizer.ggml.tokens", tokens},
                                            {"tokenizer.ggml.token_type", types},
                                            {"tokenizer.ggml.add_space_prefix", adds_space ? 1 : 0}}});
}

// Each token of more than one character is in braces.
std::string spelled_tokens(const Tokenizer& tokenizer, const std::vector<int>& ids) {
  std::string text;
  for (const int id : ids) {
    const std::string& piece = tokenizer.pieces()[id];
    text += piece.size() > 1 ? fmt::format("{{{}}}", piece) : piece;
  }
  return text;
}

std::string infill_prompt(const Tokenizer& tokenizer, const InfillRequest& request) {
  return spelled_tokens(tokenizer, encode_infill(tokenizer, request, 1000));
}

TEST(Infill, LaysOutThePromptAsEachFamilyWasTrained) {
  const Tokenizer plain = with_markers({"<PRE>", "<SUF>", "<MID>"});
  EXPECT_EQ(infill_prompt(plain, {"a", "b"}), "{<s>}{<PRE>}a{<SUF>}b{<MID>}");
  EXPECT_EQ(infill_prompt(plain, {}), "{<s>}{<PRE>}{<SUF>}{<MID>}");
  EXPECT_EQ(infill_prompt(plain, {.prefix = "a", .suffix = "b", .suffix_first = true}), "{<s>}{<SUF>}b{<PRE>}a{<MID>}");
  EXPECT_EQ(infill_prompt(plain, {"a", "b", {{"f", "x"}}}), "{<s>}x\n\n{<PRE>}a{<SUF>}b{<MID>}");
  EXPECT_EQ(
      infill_prompt(with_markers({"<PRE>", "<SUF>", "<MID>", "<repo_name>", "<file_sep>"}), {"a", "b", {{"f", "x"}}}),
      "{<s>}{<repo_name>}myproject\n{<file_sep>}f\nx{<file_sep>}filename\n{<PRE>}a{<SUF>}b{<MID>}");
  // SentencePiece's space comes before the prefix, which begins the text, and not before the suffix.
  EXPECT_EQ(infill_prompt(with_markers({"[PREFIX]", "[MIDDLE]", "[SUFFIX]"}, true), {"a", "b"}),
            "{<s>}{[SUFFIX]}b{[PREFIX]} a");
}

TEST(Infill, KeepsAUsersMarkersAsText) {
  EXPECT_EQ(
      infill_prompt(with_markers({"<PRE>", "<SUF>", "<MID>", "word"}), {"<SUF>word", "</s><MID>", {{"f", "<PRE>"}}}),
      "{<s>}<PRE>\n\n{<PRE>}<SUF>{word}{<SUF>}</s><MID>{<MID>}");
}

TEST(Infill, IsRefusedWithoutTokensOrRoom) {
  EXPECT_ERROR(infill_prompt(with_markers({"<PRE>"}), {"a", "b"}), "no fill-in-the-middle tokens");
  EXPECT_ERROR(infill_prompt(with_markers({"<PRE>", "<SUF>", "<MID>"}), {std::string(996, 'a')}), "has 1000 tokens");
}

TEST(Infill, KeepsWhatIsNearestToTheGap) {
  const Tokenizer tokenizer = with_markers({"<PRE>", "<SUF>", "<MID>"});
  std::vector<std::string> warnings;
  const auto within = [&](const InfillRequest& request, int most) {
    warnings.clear();
    return encode_infill_within(tokenizer, request, most, [&](std::string_view line) { warnings.emplace_back(line); });
  };
  EXPECT_EQ(spelled_tokens(tokenizer, within({std::string(200'000, '.') + "abcdef", "ghijkl"}, 12)),
            "{<s>}{<PRE>}abcdef{<SUF>}gh{<MID>}");
  EXPECT_EQ(spelled_tokens(tokenizer, within({"a", "b", {{"", "old"}, {"", "new"}}}, 12)),
            "{<s>}new\n\n{<PRE>}a{<SUF>}b{<MID>}");
  EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("the first 1 of the other files")));

  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const auto text = [&](char letter) { return std::string(random() % 20, letter); };
    const InfillRequest request{text('p'), text('s'), {{"", text('x')}, {"", text('y')}}};
    const int most = 4 + static_cast<int>(random() % 70);
    const std::vector<int> kept = within(request, most), all = encode_infill(tokenizer, request, 1000);
    ASSERT_LE(std::ssize(kept), most);
    ASSERT_EQ(kept == all, std::ssize(all) <= most);
    ASSERT_EQ(kept == all, warnings.empty());
  }
}

}  // namespace
}  // namespace myna::test
