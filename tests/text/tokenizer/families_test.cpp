// What the tokenizers of particular families of models need, from their folders and through GGUF.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "core/files.h"
#include "formats/model_file.h"
#include "support/files.h"
#include "text/tokenizer/gguf_keys.h"
#include "text/tokenizer/named_pre_tokenizers.h"
#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/tokenizer.h"
#include "text/tokenizer/world_vocabulary.h"

namespace myna::test {
namespace {

using testing::ElementsAre;

constexpr std::string_view kWorldTokens = R"(1 'a' 1
2 '\n' 1
3 b'\xc3' 1
4 b'\xa9' 1
5 '\xe9' 2
6 'aaa' 3
7 '\n\n' 2
8 "a' \\" 4
9 '\u200b' 3
)";

class TokenizerFamily : public testing::Test {
 protected:
  // The tokens a and b, and then these control tokens.
  void write_with_controls(const std::vector<std::string>& controls, std::string_view patch = "{}") const {
    auto tokenizer = nlohmann::json::parse(R"({"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
                                               "model": {"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": []}})");
    tokenizer.merge_patch(nlohmann::json::parse(patch));
    std::size_t id = tokenizer["model"]["vocab"].size();
    for (const std::string& token : controls)
      tokenizer["added_tokens"].push_back({{"id", id++}, {"content", token}, {"special", true}});
    write_file_atomically(folder / "tokenizer.json", tokenizer.dump());
  }

  // From the folder, and from the GGUF that is written for it.
  std::array<Tokenizer, 2> both() {
    const Tokenizer original = Tokenizer::from_folder(folder.path());
    gguf = {};
    for (const auto& [key, typed] : tokenizer_gguf_keys(folder.path(), original.size() + 2))
      gguf.metadata[key] = typed.value;
    return {original, Tokenizer::from_gguf(gguf)};
  }

  TemporaryFolder folder;
  ModelFile gguf;
};

TEST_F(TokenizerFamily, RwkvTakesTheLongestMatchOfBytes) {
  write_file_atomically(folder / kWorldVocabularyFile, kWorldTokens);
  write_file_atomically(
      folder / "tokenizer_config.json",
      R"({"eos_token": "\n\n", "added_tokens_decoder": {"10": {"content": "\n\n", "special": true}}})");
  for (const Tokenizer& tokenizer : both()) {
    EXPECT_THAT(tokenizer.encode("aaaaa\n\n\né\u200Ba' \\", {.add_special = true}),
                ElementsAre(6, 1, 1, 7, 2, 5, 9, 8));
    EXPECT_THAT(tokenizer.encode("<|rwkv_tokenizer_end_of_text|>a<s>", {.parse_special = true}), ElementsAre(0, 1, 0));
    EXPECT_EQ(tokenizer.decode({{0, 3, 4}}), "é");
    EXPECT_THAT(tokenizer.end_tokens(), ElementsAre(0));
    EXPECT_THAT(tokenizer.chat_template(false), testing::HasSubstr("Assistant:"));
  }
  EXPECT_EQ(gguf.string("tokenizer.ggml.model"), "rwkv");
  EXPECT_EQ(gguf.strings("tokenizer.ggml.tokens")[5], R"(\xc3\xa9)");
  EXPECT_EQ(gguf.integer("tokenizer.ggml.eot_token_id"), 7);
}

TEST(WorldVocabulary, NamesWhatIsWrong) {
  EXPECT_ERROR(parse_world_vocabulary(""), "no tokens");
  EXPECT_ERROR(parse_world_vocabulary("1 'a' 1\n3 'b' 1"), "line 2: expected the id 2");
  EXPECT_ERROR(parse_world_vocabulary("1 a 1"), "quotation marks");
  EXPECT_ERROR(parse_world_vocabulary("1 'é' 1"), "has 2 bytes, expected 1");
  EXPECT_ERROR(parse_world_vocabulary(R"(1 '\xZZ' 1)"), "expected a number");
}

TEST(WorldVocabulary, EscapesAnyBytes) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::string bytes(random() % 12, '\0');
    for (char& byte : bytes) byte = random() % 2 == 0 ? "\\xn'"[random() % 4] : static_cast<char>(random());
    ASSERT_EQ(unescaped_bytes(escaped_bytes(bytes)), bytes);
  }
}

TEST_F(TokenizerFamily, Gemma4KeepsItsMerges) {
  // A score for each token cannot say that "a" + "bc" is no merge.
  write_with_controls({"<turn|>"}, R"({"pre_tokenizer": null,
      "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
      "model": {"vocab": {"c": 2, "ab": 3, "bc": 4, "abc": 5, "▁": 6, "▁a": 7}, "merges": ["b c", "a b", "ab c", "▁ a"]}})");
  for (const Tokenizer& tokenizer : both()) EXPECT_THAT(tokenizer.encode("abc a"), ElementsAre(0, 4, 7));
  EXPECT_EQ(gguf.string("tokenizer.ggml.model"), "gemma4");
}

TEST_F(TokenizerFamily, KeepsItsUnicodeForm) {
  write_with_controls({}, R"({"normalizer": {"type": "NFKC"}})");
  for (const Tokenizer& tokenizer : both()) EXPECT_THAT(tokenizer.encode("ａ"), ElementsAre(0));
}

TEST_F(TokenizerFamily, EndsItsTurnsWithoutAConfiguration) {
  const auto expect_ends = [&](const std::vector<std::string>& controls, std::string_view ends) {
    write_with_controls(controls);
    for (const Tokenizer& tokenizer : both())
      EXPECT_EQ(tokenizer.decode(tokenizer.end_tokens(), {.special = true}), ends);
  };
  expect_ends({"<|header_start|>", "<|eom|>", "<|eot|>"}, "<|eom|><|eot|>");
  expect_ends({"[gMASK]", "<|user|>", "<|assistant|>", "<|observation|>"}, "<|user|><|observation|>");
  expect_ends({"<|START_OF_TURN_TOKEN|>", "<|END_OF_TURN_TOKEN|>"}, "<|END_OF_TURN_TOKEN|>");
  expect_ends({"[|user|]", "[|endofturn|]"}, "[|endofturn|]");
}

TEST_F(TokenizerFamily, HasItsTokensForFillingIn) {
  const auto expect_tokens = [&](const std::vector<std::string>& controls, const std::optional<InfillTokens>& tokens) {
    write_with_controls(controls);
    for (const Tokenizer& tokenizer : both()) EXPECT_EQ(tokenizer.infill_tokens(), tokens) << controls[0];
    EXPECT_EQ(gguf.has("tokenizer.ggml.fim_pre_token_id"), tokens && tokens->middle) << controls[0];
  };
  expect_tokens({"<fim_prefix>", "<fim_suffix>"}, std::nullopt);
  expect_tokens({"[PREFIX]", "[MIDDLE]", "[SUFFIX]"}, InfillTokens{2, 4});
  expect_tokens({"<｜fim▁hole｜>", "<｜fim▁begin｜>", "<｜fim▁end｜>"}, InfillTokens{3, 2, 4});
  expect_tokens({"<|fim_prefix|>", "<|fim_middle|>", "<|fim_suffix|>", "<|repo_name|>", "<|file_sep|>"},
                InfillTokens{2, 4, 3, 5, 6});

  gguf.metadata["tokenizer.ggml.fim_pre_token_id"] = 1;
  EXPECT_EQ(Tokenizer::from_gguf(gguf).infill_tokens(), (InfillTokens{1, 4, 3, 5, 6}));
}

TEST(PreTokenizer, GroupsDigitsAsCoheresOwnPatternDoes) {
  const PreTokenizer own({find_pre_tokenizer("tiny_aya")->patterns.front()}), original({R"(\d{1,3}(?=(?:\d{3})*\b))"});
  std::mt19937 random(2);
  for (int trial = 0; trial < 500; ++trial) {
    std::string text(random() % 20, '\0');
    for (char& letter : text) letter = "1234567 a."[random() % 10];
    ASSERT_EQ(own.split(text), original.split(text)) << text;
  }
  EXPECT_EQ(own.split(std::string(300'001, '7')).size(), 100'001);
}

}  // namespace
}  // namespace myna::test
