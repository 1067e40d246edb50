#include "text/tokenizer/spec.h"

#include <algorithm>
#include <array>
#include <utility>

#include "text/tokenizer/spelling.h"

namespace myna {
namespace {

struct InfillSpellings {
  std::string_view prefix, suffix, middle;
};

constexpr auto kInfillSpellings = std::to_array<InfillSpellings>({
    {"<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"},     // Qwen, Granite 4, CodeGemma
    {"<fim_prefix>", "<fim_suffix>", "<fim_middle>"},           // StarCoder, Granite 3
    {"<fim-prefix>", "<fim-suffix>", "<fim-middle>"},           // SantaCoder
    {"<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"},     // DeepSeek
    {"<|code_prefix|>", "<|code_suffix|>", "<|code_middle|>"},  // GLM
    {"<|prefix|>", "<|suffix|>", "<|middle|>"},                 // Falcon
    {"▁<PRE>", "▁<SUF>", "▁<MID>"},                             // Code Llama
    {"<PRE>", "<SUF>", "<MID>"},
    {"[PREFIX]", "[SUFFIX]", ""},  // Codestral has a [MIDDLE] too, but was trained without it.
});

// GGUF files of Code Llama have its markers as normal tokens.
std::optional<int> marker_id(const TokenizerSpec& spec, std::string_view spelling) {
  const std::optional<int> added = spec.added_id(spelling);
  if (added || spec.algorithm != Algorithm::character_pairs || !spelling.starts_with("▁")) return added;
  const auto found = std::ranges::find(spec.pieces, piece_of(spelling, Spelling::sentence_piece));
  return found == spec.pieces.end() ? std::nullopt : std::optional<int>(found - spec.pieces.begin());
}

std::optional<int> first_added_id(const TokenizerSpec& spec, std::initializer_list<std::string_view> spellings) {
  for (const std::string_view spelling : spellings) {
    if (const std::optional<int> id = spec.added_id(spelling)) return id;
  }
  return std::nullopt;
}

// These end a text only as control tokens. Gemma has </s> as a tag of HTML.
bool is_ending_control(std::string_view spelling) {
  constexpr auto kControls = std::to_array<std::string_view>(
      {"</s>", "<|eot|>", "<|eom|>", "<|END_OF_TURN_TOKEN|>", "[|endofturn|]", "<|file_separator|>"});
  return std::ranges::find(kControls, spelling) != kControls.end();
}

}  // namespace

std::optional<int> TokenizerSpec::added_id(std::string_view spelling) const {
  const auto found = std::ranges::find(added, spelling, &AddedToken::spelling);
  return found == added.end() ? std::nullopt : std::optional(found->id);
}

void TokenizerSpec::add(AddedToken token) {
  pieces.resize(std::max<std::size_t>(pieces.size(), token.id + 1));
  kinds.resize(pieces.size(), TokenKind::normal);
  const bool has_marked_spaces = is_sentence_piece() && !token.is_control;
  pieces[token.id] = has_marked_spaces ? piece_of(token.spelling, Spelling::sentence_piece) : token.spelling;
  kinds[token.id] = token.is_control ? TokenKind::control : TokenKind::added;
  // Templates spell control tokens exactly, and must find them whatever the normalizer would make of the spelling.
  if (token.is_control) token.is_normalized = false;
  if (!token.spelling.empty()) added.push_back(std::move(token));
}

TokenizerSpec world_spec(std::vector<std::string> tokens) {
  TokenizerSpec spec{.pieces = std::move(tokens), .algorithm = Algorithm::longest_match, .bos = 0, .eos = 0};
  // Hugging Face's templates have the first spelling, and GGUF files the second.
  for (const char* spelling : {"<|rwkv_tokenizer_end_of_text|>", "<s>"})
    spec.add({.spelling = spelling, .id = 0, .is_control = true});
  // The models were trained on turns with a blank line between them, and none within.
  spec.chat_template = R"({{- bos_token }}
{%- for message in messages %}
  {{- message.role | capitalize }}: {{ message.content | trim | replace('\n\n', '\n') + '\n\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
  {{- 'Assistant:' }}{{ ' <think>' if enable_thinking }}
{%- endif %})";
  return spec;
}

std::vector<MergeRule> merge_rules(std::span<const std::string> tokens, std::span<const std::string> merges,
                                   char separator) {
  const TokenIndex index(tokens);
  std::vector<MergeRule> rules;
  rules.reserve(merges.size());
  std::string joined;
  for (const std::string_view merge : merges) {
    const std::size_t middle = merge.find(separator, 1);
    if (middle == std::string_view::npos) continue;
    const std::string_view left = merge.substr(0, middle), right = merge.substr(middle + 1);
    const MergeRule rule{index.id_of(left), index.id_of(right), index.id_of(joined.assign(left).append(right))};
    if (rule.left != kNoToken && rule.right != kNoToken && rule.result != kNoToken) rules.push_back(rule);
  }
  return rules;
}

bool is_end_marker(std::string_view spelling) {
  // clang-format off
  constexpr auto kMarkers = std::to_array<std::string_view>({
      "<|endoftext|>", "<|end_of_text|>", "<eos>", "[EOS]", "<｜end▁of▁sentence｜>",                  // Of a text.
      "<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end|>", "<end_of_turn>", "<turn|>", "<end_of_utterance>",  // Of a turn.
      "<EOT>", "_<EOT>", "▁<EOT>", "[EOT]", "[e~[", "<|return|>", "<|flush|>",
      "<|call|>", "<|calls|>", "<|tool_response>",                                                     // Of a tool call.
      "<|fim_pad|>", "<fim_pad>", "<fim-pad>", "<|file_sep|>", "<|repo_name|>", "<|fim_repo|>", "<reponame>",  // Of a file.
  });
  // clang-format on
  // A whole vocabulary is asked about, and this is quicker than a search.
  if (!spelling.ends_with('>') && !spelling.starts_with('[')) return false;
  return std::ranges::find(kMarkers, spelling) != kMarkers.end();
}

void find_end_tokens(TokenizerSpec& spec) {
  const auto has = [&](std::string_view name) { return spec.added_id(name).has_value(); };
  // In gpt-oss's format and those like it, <|end|> closes one message of several in a turn.
  const bool has_channels = (has("<|call|>") || has("<|calls|>")) && (has("<|return|>") || has("<|flush|>"));
  // GLM ends its turn by opening the user's, or a tool's.
  const bool opens_next_turn = has("[gMASK]") && has("<|observation|>");
  for (AddedToken& token : spec.added) {
    const bool ends = is_end_marker(token.spelling) || (token.is_control && is_ending_control(token.spelling)) ||
                      (opens_next_turn && (token.spelling == "<|user|>" || token.spelling == "<|observation|>"));
    if (!ends || (has_channels && token.spelling == "<|end|>")) continue;
    token.is_control = true;
    token.is_normalized = false;
    spec.kinds[token.id] = TokenKind::control;
    spec.end_tokens.push_back(token.id);
  }
  if (spec.eos) spec.end_tokens.push_back(*spec.eos);
  std::ranges::sort(spec.end_tokens);
  spec.end_tokens.erase(std::ranges::unique(spec.end_tokens).begin(), spec.end_tokens.end());
}

void find_infill_tokens(TokenizerSpec& spec) {
  for (const auto& [prefix_spelling, suffix_spelling, middle_spelling] : kInfillSpellings) {
    const std::optional<int> prefix = marker_id(spec, prefix_spelling);
    if (!prefix || (spec.infill && spec.infill->prefix != prefix)) continue;
    const std::optional<int> suffix = marker_id(spec, suffix_spelling), middle = marker_id(spec, middle_spelling);
    if (!suffix || (!middle && !middle_spelling.empty())) continue;
    if (!spec.infill) spec.infill = InfillTokens{*prefix, *suffix, middle};
    if (middle_spelling.empty()) spec.infill->middle.reset();
  }
  if (!spec.infill) return;
  InfillTokens& infill = *spec.infill;
  if (!infill.repository)
    infill.repository = first_added_id(spec, {"<|repo_name|>", "<|fim_repo|>", "<repo_name>", "<reponame>"});
  if (!infill.file) infill.file = first_added_id(spec, {"<|file_sep|>", "<file_sep>", "<|file_separator|>"});
}

}  // namespace myna
