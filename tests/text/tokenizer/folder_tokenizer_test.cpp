#include <numeric>
#include "core/files.h"
#include "formats/json_file.h"
#include "support/files.h"
#include "text/tokenizer/tokenizer.h"

namespace myna::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using Ids = std::vector<int>;

class FolderTokenizer : public testing::Test {
 protected:
  void write(const char* name, std::string_view contents) const { write_file_atomically(folder / name, contents); }

  // `patch` is merged into the style's tokenizer.json.
  Tokenizer load(const std::string& style, std::string_view patch = "{}") const {
    json file = json::parse(recorded["styles"][style]["file"].get<std::string>());
    file.merge_patch(json::parse(patch));
    write("tokenizer.json", file.dump());
    return Tokenizer::from_folder(folder.path());
  }

  const json recorded = read_json_file(source_path("tests/data/tokenizers.json"));
  TemporaryFolder folder;
};

TEST_F(FolderTokenizer, EncodesAsHuggingFaceDoes) {
  const std::vector<std::string> texts = recorded["texts"], pair_texts = recorded["pair_texts"];
  ASSERT_EQ(recorded["styles"].size(), 7);
  for (const auto& [name, style] : recorded["styles"].items()) {
    SCOPED_TRACE(name);
    const Tokenizer tokenizer = load(name);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      EXPECT_EQ(tokenizer.encode(texts[i]), style["plain"][i].get<Ids>()) << texts[i];
      EXPECT_EQ(tokenizer.encode(texts[i], {.add_special = true, .parse_special = true}),
                style["special"][i].get<Ids>())
          << texts[i];
    }
    for (int i = 0; i < 4; ++i) {
      const EncodedPair pair = tokenizer.encode_pair(pair_texts[i / 2], pair_texts[i % 2], 20);
      EXPECT_EQ(pair.ids, style["pair_ids"][i].get<Ids>());
      EXPECT_EQ(pair.types, style["pair_types"][i].get<Ids>());
    }
    EXPECT_EQ(tokenizer.decode(tokenizer.encode("the birds sing", {.add_special = true})), "the birds sing");
  }
}

TEST_F(FolderTokenizer, FindsNoNormalizedTokenInLiteralText) {
  const Tokenizer tokenizer = load("bert");
  const int finch = *tokenizer.find("Finch");
  // Lowering the case and stripping the accents shortens the text before the literal range.
  const std::string text = "ÉÉÉÉÉÉ Finch FINCH Finch";
  EXPECT_EQ(std::ranges::count(tokenizer.encode(text), finch), 3);
  Ids markers(tokenizer.size());
  std::iota(markers.begin(), markers.end(), 0);
  const Ids ids = tokenizer.encode(text, {}, {{{{text.find("FINCH"), text.find("FINCH") + 5}}}, markers});
  EXPECT_EQ(std::ranges::count(ids, finch), 2);
  EXPECT_EQ(ids.back(), finch);
}

TEST_F(FolderTokenizer, GivesBackTheSpaceThatANormalizedTokenTakesIn) {
  const Tokenizer tokenizer = load("llama2");
  EXPECT_EQ(tokenizer.decode(tokenizer.encode("Finch the Finch sings")), "Finch the Finch sings");
}

TEST_F(FolderTokenizer, ReadsMergesAsStringsAndGemmasSteps) {
  const Tokenizer tokenizer = load("llama2", R"({
    "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    "pre_tokenizer": {"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious", "invert": false},
    "model": {"vocab": {"s▁t": 200, "s▁": 201}, "merges": ["s ▁", "s▁ t", "t ?", "alone"]}})");
  EXPECT_THAT(tokenizer.encode("s t"), ElementsAre(200));
  EXPECT_FALSE(tokenizer.drops_leading_space());
  EXPECT_EQ(tokenizer.pieces()[199], "");
}

TEST_F(FolderTokenizer, TakesSpecialTokensFromTheConfiguration) {
  EXPECT_EQ(load("llama2").bos(), std::nullopt);
  write("config.json", R"({"bos_token_id": 0, "eos_token_id": 1})");
  EXPECT_EQ(load("llama2").bos(), 0);
  write("special_tokens_map.json", R"({"bos_token": {"content": "<s>"}})");
  write("generation_config.json", R"({"eos_token_id": [9, 8, -1, 99999]})");
  write("tokenizer_config.json", R"({"eos_token": "<new>", "add_bos_token": false, "add_eos_token": true,
                                     "added_tokens_decoder": {"300": {"content": "<new>", "special": true}}})");
  const Tokenizer tokenizer = load("llama2");
  EXPECT_EQ(tokenizer.bos(), 1);
  EXPECT_TRUE(tokenizer.is_control(300));
  EXPECT_THAT(tokenizer.encode("", {.add_special = true}), ElementsAre(300));
  EXPECT_THAT(tokenizer.end_tokens(), ElementsAre(2, 8, 9, *tokenizer.find("<|end|>"), 300));
}

TEST_F(FolderTokenizer, FindsTheChatTemplate) {
  EXPECT_EQ(load("qwen").chat_template(true), "");
  write("tokenizer_config.json", R"({"chat_template": "one"})");
  EXPECT_EQ(load("qwen").chat_template(true), "one");
  write("tokenizer_config.json",
        R"({"chat_template": [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "plain"}]})");
  EXPECT_EQ(load("qwen").chat_template(false), "plain");
  EXPECT_EQ(load("qwen").chat_template(true), "tools");
  write("chat_template.jinja", "\uFEFFown\r\n");
  EXPECT_EQ(load("qwen").chat_template(false), "own\n");
}

TEST_F(FolderTokenizer, NamesWhatIsWrong) {
  EXPECT_ERROR(Tokenizer::from_folder(folder.path()), "has no tokenizer.json");
  EXPECT_ERROR(load("llama2", R"({"model": {"type": "Unigram"}})"), R"(its model is "Unigram")");
  EXPECT_ERROR(load("qwen", R"({"normalizer": {"type": "Nmt"}})"), R"(normalizer of type "Nmt")");
  EXPECT_ERROR(load("xlm_roberta", R"({"normalizer": {"precompiled_charsmap": "AAAAAAAA"}})"), "map is damaged");
  EXPECT_ERROR(load("qwen", R"({"pre_tokenizer": {"type": "Whitespace"}})"), R"(pre-tokenizer of type "Whitespace")");
  EXPECT_ERROR(load("qwen", R"({"model": {"vocab": {"a": 4000000000}}})"), "token id 4000000000");
  EXPECT_ERROR(load("qwen", R"({"model": {"vocab": null}})"), "no vocabulary");
  EXPECT_ERROR(load("qwen", R"({"added_tokens": [{"id": -1}]})"), "token id");
  EXPECT_ERROR(load("bert", R"({"post_processor": {"cls": ["<s>", 9999]}})"), "token id");
  EXPECT_ERROR(load("llama2", R"({"post_processor": {"single": []}})"), "drops or repeats a text");
  EXPECT_ERROR(load("mistral", R"({"normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
                    "pre_tokenizer": {"type": "Split", "pattern": {"Regex": "("}, "behavior": "Isolated"}})"),
               "is invalid");
  write("tokenizer_config.json", "[]");
  EXPECT_ERROR(load("qwen"), "configuration is damaged");
}

TEST_F(FolderTokenizer, SurvivesAValueOfTheWrongTypeAnywhere) {
  int refused = 0;
  for (const auto& [name, style] : recorded["styles"].items()) {
    const json whole = json::parse(style["file"].get<std::string>()), leaves = whole.flatten();
    for (const auto& [path, leaf] : leaves.items()) {
      if (path.starts_with("/model/vocab/") || path.starts_with("/model/merges/")) continue;
      json damaged = whole;
      damaged[json::json_pointer(path)] = leaf.is_string() ? json(1e30) : json::array({"x"});
      write("tokenizer.json", damaged.dump());
      try {
        const Tokenizer tokenizer = Tokenizer::from_folder(folder.path());
        EXPECT_NO_THROW(tokenizer.decode(tokenizer.encode_pair("the <think>", "é", 99).ids)) << path;
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace myna::test
