// GGUF files name their patterns instead of holding them. The names are llama.cpp's, and the patterns the models' own.

#include "text/tokenizer/named_pre_tokenizers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/spec.h"

namespace myna {
namespace {

std::vector<NamedPreTokenizer> all_pre_tokenizers() {
  const std::string contraction = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
  const std::string lead = R"([^\r\n\p{L}\p{N}]?)";
  const std::string spaces = R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
  const std::string digit = R"(\p{N})", digits = R"(\p{N}{1,3})";

  // GPT-4's pattern, with a choice of how to cut numbers.
  const auto gpt4 = [&](const std::string& number) {
    return contraction + "|" + lead + R"(\p{L}+|)" + number + R"(| ?[^\s\p{L}\p{N}]+[\r\n]*)" + spaces;
  };
  // GPT-4o's also begins a word at a capital.
  const auto gpt4o = [&](const std::string& suffix, const std::string& number) {
    const std::string upper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])", lower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
    return lead + upper + "*" + lower + "+" + suffix + "|" + lead + upper + "+" + lower + "*" + suffix + "|" + number +
           R"(| ?[^\s\p{L}\p{N}]+[\r\n/]*)" + spaces;
  };
  const std::string qwen35 =
      contraction + "|" + lead + R"([\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*)" + spaces;
  // Digits in threes from the right. Looking ahead from every group, as the original does, takes quadratic time.
  const std::string thousands = R"(\G(?<=\d)\d{3}|(?<!\d)\d{1,3}(?=(?:\d{3})*+\b))";
  const std::string bloom = " ?[^(\\s|.,!?…。，、।۔،)]+";

  const std::string deepseek_scripts = R"([\x{800}-\x{9FA5}\x{AC00}-\x{D7FF}]+)";
  // The letters that have a case, less those that its authors' list lacks.
  const std::string deepseek_word =
      R"(\s?[^\P{L&}\x{560}-\x{588}\x{10C7}-\x{10FF}\x{1C80}-\x{1C88}\x{2D00}-\x{2D2D}\x{A790}-\x{AB68})"
      R"(\x{10570}-\x{105BC}\x{16E40}-\x{1DF1E}]+)";
  const std::string deepseek_punctuation = R"(\s?[!-/:-~！-／：-～‘-‟\x{3000}-。]+)";
  const std::string final_spaces = R"((?<!\s)\s+\z)";  // Without the look behind, a search takes quadratic time.
  const std::string deepseek_v3 =
      R"([!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*)" + spaces;

  return {
      {{"default"}, {R"([\p{P}$+<=>^~|]+)", kGpt2Pattern, R"(\p{N}+)", "[0-9]{3}"}},
      {{"gpt-2", "phi-2", "jais", "trillion", "granite-docling", "exaone4", "gigachat", "a.x-4.0", "mellum",
        "modern-bert", "roberta-bpe", "jina-es", "jina-de", "jina-v1-en", "jina-v2-es", "jina-v2-de", "jina-v2-code"},
       {kGpt2Pattern}},
      {.names = {"olmo", "mpt"}, .patterns = {kGpt2Pattern}, .uses_nfc = true},
      {{"smollm", "starcoder", "refact", "codeshell", "exaone", "minerva-7b", "mellum2"}, {digit, kGpt2Pattern}},
      {.names = {"command-r"}, .patterns = {digit, kGpt2Pattern}, .uses_nfc = true},
      {{"falcon"}, {R"([\p{P}$+<=>^~|`]+)", kGpt2Pattern, "[0-9]{3}"}},
      {.names = {"llama-bpe", "llama3", "llama-v3", "falcon3", "falcon-h1", "pixtral", "midm-2.0", "lfm2",
                 "jina-v5-nano"},
       .patterns = {gpt4(digits)},
       .prefers_whole_words = true,
       .adds_bos = true},
      {{"dbrx", "smaug-bpe", "chatglm-bpe"}, {gpt4(digits)}},
      {.names = {"glm4", "glm5"}, .patterns = {gpt4(digits)}, .prefers_whole_words = true},
      {.names = {"minicpm5"}, .patterns = {digits, gpt4(R"(\p{N}+)")}, .prefers_whole_words = true},
      {.names = {"qwen2", "deepseek-r1-qwen"}, .patterns = {gpt4(digit)}, .uses_nfc = true},
      {{"stablelm2", "megrez", "kormo", "f2llmv2", "hunyuan", "solar-open", "grok-2", "bailingmoe", "bailingmoe2",
        "llada-moe"},
       {gpt4(digit)}},
      {.names = {"qwen35"}, .patterns = {qwen35}, .uses_nfc = true},
      {{"seed-coder"}, {contraction + "|" + lead + R"(\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+)" + spaces}},
      {.names = {"gpt-4o", "llama4"}, .patterns = {gpt4o(contraction + "?", digits)}, .prefers_whole_words = true},
      {{"kanana2", "talkie", "minimax-m2"}, {gpt4o(contraction + "?", digits)}},
      {{"tiny_aya", "cohere2moe"}, {thousands, gpt4o(contraction + "?", digits)}},
      {.names = {"tekken"}, .patterns = {gpt4o("", digit)}, .prefers_whole_words = true, .adds_bos = true},
      {{"bloom", "poro-chat", "gpt3-finnish"}, {bloom}},
      {{"viking"}, {bloom, digit}},
      {{"deepseek-llm"},
       {R"([\r\n])", deepseek_word, deepseek_punctuation, final_spaces, deepseek_scripts, R"(\p{N}+)"}},
      {{"deepseek-coder"}, {R"([\r\n])", R"(\s?\p{L}+)", R"(\s?\p{P}+)", deepseek_scripts, digit}},
      {{"deepseek-v3", "hunyuan-dense", "joyai-llm", "hy_v4"},
       {digits, R"([\x{4E00}-\x{9FA5}\x{3040}-\x{30FF}]+)", deepseek_v3}},
  };
}

// Many names mean the same. These are the ones that llama.cpp's converter gives to the families that have these tokens.
constexpr auto kNamesByToken = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"[gMASK]", "glm4"},
    {"<|header_start|>", "llama4"},
    {"<|START_OF_TURN_TOKEN|>", "command-r"},
    {"<|tool_call_start|>", "lfm2"},
    {"[|endofturn|]", "exaone4"},
    {"[|endofturn|]", "exaone"},
    {"<|start_of_role|>", "refact"},
    {"<|padding|>", "olmo"},
});

std::optional<std::string_view> name_in_family(const NamedPreTokenizer& entry, const TokenizerSpec& spec) {
  for (const auto& [token, name] : kNamesByToken) {
    if (std::ranges::count(entry.names, name) > 0 && spec.added_id(token)) return name;
  }
  return std::nullopt;
}

}  // namespace

std::optional<NamedPreTokenizer> find_pre_tokenizer(std::string_view name) {
  for (NamedPreTokenizer& entry : all_pre_tokenizers()) {
    if (std::ranges::count(entry.names, name) > 0) return std::move(entry);
  }
  return std::nullopt;
}

std::optional<std::string_view> name_of_pre_tokenizer(const TokenizerSpec& spec) {
  // It tells all the known patterns apart.
  constexpr std::string_view kProbe =
      "It's HE'LL we'Ve camelCase  two   three\n\n\t tab \r\n x   1 12 1234567 a1b ½ ٣٤ 3.14 (a) --flag, ok?!\n/path/\n"
      "`code` $5+<=>^~| _under … 。、中文字 テスト 한국어 e\u0301a हिन्दी ქართული 🙂🙂 end.\n  ";
  const std::vector<std::string_view> words = PreTokenizer(spec.patterns).split(kProbe);
  std::optional<std::string_view> name;
  int best_fit = -1;
  for (const NamedPreTokenizer& entry : all_pre_tokenizers()) {
    if (PreTokenizer(entry.patterns).split(kProbe) != words) continue;
    const std::optional<std::string_view> own = name_in_family(entry, spec);
    const int fit = (entry.prefers_whole_words == spec.prefers_whole_words ? 2 : 0) + (own ? 1 : 0);
    if (fit <= best_fit) continue;
    best_fit = fit;
    name = own.value_or(entry.names.front());
  }
  return name;
}

}  // namespace myna
