#include <algorithm>
#include <cmath>
#include <random>

#include "core/files.h"
#include "formats/model_file.h"
#include "support/files.h"
#include "support/model_writers.h"
#include "text/tokenizer/named_pre_tokenizers.h"
#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/tokenizer.h"
#include "text/utf8.h"

namespace myna::test {
namespace {

using testing::ElementsAre;
using Strings = std::vector<std::string>;

constexpr EncodeOptions kParse{.parse_special = true};

// `changes` has keys without their prefix, tokenizer.ggml.
Metadata vocabulary(const std::string& model, const Strings& control, const Strings& added, const Strings& normal,
                    Metadata changes) {
  Strings tokens;
  std::vector<std::int64_t> types;
  for (const auto& [group, type] : {std::pair(control, 3), {added, 4}, {normal, 1}}) {
    tokens.insert(tokens.end(), group.begin(), group.end());
    types.resize(tokens.size(), type);
  }
  changes.insert({{"model", model}, {"tokens", tokens}, {"token_type", types}});
  Metadata metadata;
  for (const auto& [key, value] : changes) metadata["tokenizer.ggml." + key] = value;
  return metadata;
}

Tokenizer load(const Metadata& metadata) {
  const std::string contents = gguf_file(metadata);
  return Tokenizer::from_gguf(parse_model_file(std::as_bytes(std::span(contents)), "model"));
}

Metadata byte_level(Metadata changes = {}) {
  changes.insert({{"pre", std::string("qwen2")}, {"merges", Strings{"b c", "a b", "a a", "Ġ Ġ"}}, {"bos_token_id", 0}});
  return vocabulary("gpt2", {"<s>", "<|im_end|>"}, {"<think>"},
                    {"a", "b", "c", "ab", "bc", "abc", "aa", "Ġ", "ĠĠ", "Ċ"}, changes);
}

// Its merges could build <s> and <b>.
Metadata sentence_piece(Metadata changes = {}) {
  Strings normal{"▁", "a", "b", "s", "<", ">", "/", "<s", "<b", "▁a", "ab", "aa", "a▁", "▁▁"};
  for (int byte = 0; byte < 256; ++byte) normal.push_back(fmt::format("<0x{:02X}>", byte));
  std::vector<double> scores(normal.size() + 6);
  for (int id = 0; id < std::ssize(scores); ++id) scores[id] = -id;
  changes.emplace("scores", scores);
  return vocabulary("llama", {"<unk>", "<s>", "</s>"}, {"<b>", "<b>b", "\n"}, normal, changes);
}

Metadata word_piece() {
  return vocabulary("bert", {"[UNK]", "[CLS]", "[SEP]"}, {}, {"▁a", "▁ab", "a", "c", "▁,", "▁日"},
                    {{"unknown_token_id", 0}, {"bos_token_id", 1}, {"seperator_token_id", 2}});
}

Strings cut(const Tokenizer& tokenizer, std::string_view text, EncodeOptions options = {},
            const std::vector<ByteRange>& literal = {}) {
  Strings pieces;
  const std::vector<int> markers = {3, 4, 5};  // The added tokens of sentence_piece().
  for (const int id : tokenizer.encode(text, options, {literal, markers})) pieces.push_back(tokenizer.pieces()[id]);
  return pieces;
}

TEST(GgufTokenizer, MergesByRankUnlessWholeWordsComeFirst) {
  EXPECT_THAT(cut(load(byte_level()), "abc aaa", {.add_special = true}), ElementsAre("a", "bc", " ", "aa", "a"));
  const Tokenizer llama3 = load(byte_level({{"pre", std::string("llama-bpe")}}));
  EXPECT_THAT(cut(llama3, "abc", {.add_special = true}), ElementsAre("<s>", "abc"));
}

TEST(GgufTokenizer, ComposesCharactersAsQwensOwnTokenizerDoes) {
  const auto decoded = [](const std::string& pre) {
    const Tokenizer tokenizer =
        load(vocabulary("gpt2", {}, {}, {"e", "Ã", "©", "Ì", "ģ"}, {{"pre", pre}, {"merges", Strings{"e e"}}}));
    return tokenizer.decode(tokenizer.encode("e\u0301"));
  };
  EXPECT_EQ(decoded("qwen2"), "\u00E9");
  EXPECT_EQ(decoded("qwen35"), "\u00E9");
  EXPECT_EQ(decoded("llama-bpe"), "e\u0301");
}

TEST(GgufTokenizer, MergesByScoreAndFallsBackOnBytes) {
  const Tokenizer tokenizer = load(sentence_piece());
  EXPECT_THAT(cut(tokenizer, "abab▁é", {.add_special = true}),
              ElementsAre("<s>", " a", "b", "ab", " ", "\xC3", "\xA9"));
  EXPECT_THAT(cut(tokenizer, "ba b"), ElementsAre(" ", "b", "a ", "b"));
  EXPECT_THAT(cut(tokenizer, "a<s>a", kParse), ElementsAre(" a", "<s>", " a"));
  EXPECT_THAT(cut(load(sentence_piece({{"add_space_prefix", 0}, {"add_bos_token", 0}, {"add_eos_token", 1}})), "a",
                  {.add_special = true}),
              ElementsAre("a", "</s>"));
}

TEST(GgufTokenizer, CutsWordPiecesAndPairs) {
  const Tokenizer tokenizer = load(word_piece());
  EXPECT_THAT(cut(tokenizer, "ÁBCa,日a abx"), ElementsAre(" ab", "c", "a", " ,", " 日", " a", "[UNK]"));
  EXPECT_EQ(tokenizer.decode(tokenizer.encode("Abc  a", {.add_special = true})), "abc a");
  const EncodedPair pair = tokenizer.encode_pair("a", "ab ab ab", 6);
  EXPECT_EQ(tokenizer.decode(pair.ids, {.special = true}), "[CLS] a[SEP] ab ab[SEP]");
  EXPECT_THAT(pair.types, ElementsAre(0, 0, 0, 1, 1, 1));
  EXPECT_ERROR(tokenizer.encode_pair("a", "a", 2), "at least 3 tokens");
}

TEST(GgufTokenizer, KeepsLiteralTextFromBecomingMarkers) {
  const Tokenizer tokenizer = load(sentence_piece({{"add_space_prefix", 0}}));
  EXPECT_THAT(cut(tokenizer, "<s><b>b"), ElementsAre("<s", ">", "<b>b"));
  EXPECT_THAT(cut(tokenizer, "<s><s><b><s>", kParse, {{3, 9}}), ElementsAre("<s>", "<s", ">", "<b", ">", "<s>"));
  EXPECT_THAT(cut(tokenizer, "<b>b", kParse, {{3, 4}}), ElementsAre("<b>", "b"));
  EXPECT_THAT(cut(tokenizer, "<s><s><s>", kParse, {{8, 99}, {4, 4}, {1, 2}}), ElementsAre("<s", ">", "<s>", "<s", ">"));
  EXPECT_THAT(cut(tokenizer, "\xFF<s>", kParse, {{0, 1}}), ElementsAre("\xEF", "\xBF", "\xBD", "<s>"));
  EXPECT_THAT(tokenizer.encode("\n", kParse, {{{{0, 1}}}, {{5}}}), ElementsAre(5));    // The added token, not the byte.
  EXPECT_THAT(tokenizer.encode("<b>b", kParse, {{{{0, 4}}}, {{3}}}), ElementsAre(4));  // A word that is no marker.
}

TEST(GgufTokenizer, AnyTextComesBackAndLiteralRangesAddNoCuts) {
  const Tokenizer tokenizer = load(sentence_piece());
  const Strings atoms{"a", "b", "s", " ", "<s", "é", "\xE2\x82", "🙂", {'\0'}};
  std::mt19937 random(3);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text;
    for (auto count = random() % 12; count > 0; --count) text += atoms[random() % atoms.size()];
    const std::vector<int> ids = tokenizer.encode(text, {.add_special = true});
    ASSERT_EQ(tokenizer.decode(ids), valid_utf8(text));
    const ByteRange range{random() % 10, random() % 20};
    ASSERT_EQ(tokenizer.encode("<s>" + text, kParse, {.ranges = {{{range.begin + 3, range.end + 3}}}}), ids);
  }
}

// There are more words than the encoder can remember, so they take each other's places.
TEST(GgufTokenizer, AWordHasTheSameTokensAloneAsInALongText) {
  std::mt19937 random(4);
  for (const Metadata& metadata : {byte_level(), word_piece()}) {
    const Tokenizer tokenizer = load(metadata);
    std::string text;
    std::vector<int> expected;
    for (int count = 0; count < 3000; ++count) {
      std::string word = " ";
      for (auto length = 1 + random() % 8; length > 0; --length) word += "aabc"[random() % 4];
      text += word;
      std::ranges::copy(tokenizer.encode(word), std::back_inserter(expected));
    }
    EXPECT_EQ(tokenizer.encode(text), expected);
  }
}

TEST(GgufTokenizer, DescribesItsTokens) {
  Metadata metadata = byte_level({{"eos_token_id", 0}, {"eot_token_id", 5}, {"eom_token_id", -1}});
  metadata["tokenizer.chat_template"] = std::string("plain");
  EXPECT_EQ(load(metadata).chat_template(true), "plain");
  metadata["tokenizer.chat_template.tool_use"] = std::string("tools");
  const Tokenizer tokenizer = load(metadata);
  EXPECT_EQ(tokenizer.chat_template(false), "plain");
  EXPECT_EQ(tokenizer.chat_template(true), "tools");
  EXPECT_EQ(tokenizer.size(), 13);
  EXPECT_THAT(tokenizer.end_tokens(), ElementsAre(0, 1, 5));
  EXPECT_EQ(tokenizer.find("<think>"), 2);
  EXPECT_EQ(tokenizer.find("\n"), 12);
  EXPECT_EQ(tokenizer.find("<think"), std::nullopt);
  EXPECT_EQ(tokenizer.decode({{10, 2, 1}}), " <think>");
  EXPECT_EQ(tokenizer.decode({{10, 2, 1}}, {.special = true}), " <think><|im_end|>");
  EXPECT_ERROR(tokenizer.decode({{13}}), "from 0 to 12, found 13");
}

TEST(GgufTokenizer, KnowsWhichMarkersEndATurn) {
  const auto ends = [](const Strings& control, const Strings& added) {
    const Tokenizer tokenizer = load(vocabulary("gemma4", control, added, {"a"}, {{"merges", Strings{}}}));
    return tokenizer.decode(tokenizer.end_tokens(), {.special = true});
  };
  EXPECT_EQ(ends({"</s>", "<|user|>"}, {"<|end|>"}), "</s><|end|>");
  EXPECT_EQ(ends({"<|end|>", "<|call|>", "<|return|>"}, {"</s>"}), "<|call|><|return|>");
}

TEST(GgufTokenizer, Phi3SwallowsSpaceAfterMarkers) {
  Metadata metadata = sentence_piece();
  metadata["general.name"] = std::string("Phi-3 mini");
  EXPECT_THAT(cut(load(metadata), "</s> \ta", kParse), ElementsAre("</s>", " a"));
}

TEST(GgufTokenizer, NamesWhatIsWrong) {
  EXPECT_ERROR(load({}), "has no tokenizer.ggml.tokens");
  EXPECT_ERROR(load(byte_level({{"model", std::string("plamo2")}})), R"(its tokenizer is "plamo2")");
  EXPECT_ERROR(load(byte_level({{"pre", std::string("new")}})), R"(its pre-tokenizer is "new")");
  EXPECT_ERROR(load(byte_level({{"token_type", std::vector<std::int64_t>{1}}})), "13 tokens but 1 token types");
  EXPECT_ERROR(load(byte_level({{"tokens", Strings{std::string(5000, 'a')}}})), "a token of 5000 bytes");
  EXPECT_ERROR(load(sentence_piece({{"scores", std::vector{1.0}}})), "have a score");
  EXPECT_ERROR(load(sentence_piece({{"scores", std::vector(999, std::nan(""))}})), "have a score");
  EXPECT_ERROR(load(vocabulary("bert", {}, {}, {"a"}, {})), "no [CLS]");
}

TEST(GgufTokenizer, SurvivesRandomDamage) {
  std::mt19937 random(9);
  int loaded = 0;
  for (const Metadata& metadata : {byte_level(), sentence_piece(), word_piece()}) {
    const std::string whole = gguf_file(metadata);
    for (int trial = 0; trial < 400; ++trial) {
      std::string damaged = whole;
      damaged[random() % damaged.size()] = static_cast<char>(random());
      try {
        const Tokenizer tokenizer = Tokenizer::from_gguf(parse_model_file(std::as_bytes(std::span(damaged)), "model"));
        ++loaded;
        EXPECT_NO_THROW(
            tokenizer.decode(tokenizer.encode("<s>abc é\n<b>", {.add_special = true, .parse_special = true})));
      } catch (const Error&) {
        continue;
      }
    }
  }
  EXPECT_GT(loaded, 100);
}

// Quadratic time would not finish.
TEST(GgufTokenizer, TakesRunsOfAMegabyte) {
  const std::string word(1 << 20, 'a'), spaces(1 << 20, ' ');
  for (const Metadata& metadata : {byte_level(), sentence_piece({{"add_space_prefix", 0}})}) {
    EXPECT_EQ(load(metadata).encode(word).size(), 1 << 19);
    EXPECT_EQ(load(metadata).encode(spaces).size(), 1 << 19);
  }
  std::string accents = "a";
  while (accents.size() < 1 << 20) accents += "\u0301\u0316";
  EXPECT_THAT(cut(load(word_piece()), word + spaces + accents), ElementsAre("[UNK]", " a"));

  const std::string runs = word + spaces + std::string(1 << 20, 'A') + std::string(1 << 20, '\r');
  for (const char* name :
       {"default", "qwen35", "gpt-4o", "tekken", "seed-coder", "viking", "deepseek-llm", "deepseek-v3"}) {
    const std::vector<std::string_view> words = PreTokenizer(find_pre_tokenizer(name)->patterns).split(runs);
    EXPECT_EQ(words.front(), word) << name;
  }
}

TEST(PreTokenizer, LimitsBacktrackingByTheLengthOfTheText) {
  EXPECT_EQ(PreTokenizer(find_pre_tokenizer("qwen2")->patterns).split(std::string(24 << 20, ' ') + "x").size(), 2);
  EXPECT_ERROR(PreTokenizer({"(a|aa)+$"}).split(std::string(100, 'a') + "b"), "pattern fails");
}

TEST(GgufTokenizer, MatchesThePublishedCases) {
  constexpr std::string_view kSeparator = "\n__ggml_vocab_test__\n";
  for (const char* name : {"bert-bge", "deepseek-coder", "deepseek-llm", "falcon", "gpt-2", "llama-spm", "mpt", "phi-3",
                           "refact", "starcoder"}) {
    const std::string path = shared_path(fmt::format("tokenizers/ggml-vocab-{}.gguf", name));
    SKIP_WITHOUT(path);
    const Tokenizer tokenizer = Tokenizer::from_gguf(open_model_file(path));
    const std::string texts = read_file(path + ".inp", 1 << 20);
    std::string lines;
    for (std::size_t at = 0; at < texts.size(); at = texts.find(kSeparator, at) + kSeparator.size()) {
      for (const int id : tokenizer.encode(texts.substr(at, texts.find(kSeparator, at) - at)))
        lines += fmt::format(" {}", id);
      lines += '\n';
    }
    EXPECT_EQ(lines, read_file(path + ".out", 1 << 20)) << name;
  }
}

}  // namespace
}  // namespace myna::test
