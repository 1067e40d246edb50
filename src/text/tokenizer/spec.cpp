#include "text/tokenizer/spec.h"

#include <algorithm>
#include <array>
#include <utility>

#include "text/tokenizer/spelling.h"

namespace myna {

void TokenizerSpec::add(AddedToken token) {
  pieces.resize(std::max<std::size_t>(pieces.size(), token.id + 1));
  kinds.resize(pieces.size(), TokenKind::normal);
  const bool has_marked_spaces = algorithm == Algorithm::character_pairs && !token.is_control;
  pieces[token.id] = has_marked_spaces ? piece_of(token.spelling, Spelling::sentence_piece) : token.spelling;
  kinds[token.id] = token.is_control ? TokenKind::control : TokenKind::added;
  // Templates spell control tokens exactly, and must find them whatever the normalizer would make of the spelling.
  if (token.is_control) token.is_normalized = false;
  if (!token.spelling.empty()) added.push_back(std::move(token));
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
      "<EOT>", "_<EOT>", "[EOT]", "[e~[", "<|return|>", "<|flush|>",
      "<|call|>", "<|calls|>", "<|tool_response>",                                                     // Of a tool call.
      "<|fim_pad|>", "<fim_pad>", "<fim-pad>", "<|file_sep|>", "<|repo_name|>", "<|fim_repo|>", "<reponame>",  // Of a file.
  });
  // clang-format on
  // A whole vocabulary is asked about, and this is quicker than a search.
  if (!spelling.ends_with('>') && !spelling.starts_with('[')) return false;
  return std::ranges::find(kMarkers, spelling) != kMarkers.end();
}

void find_end_tokens(TokenizerSpec& spec) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(spec.added, name, &AddedToken::spelling) > 0;
  };
  // In gpt-oss's format and those like it, <|end|> closes one message of several in a turn.
  const bool has_channels = (has("<|call|>") || has("<|calls|>")) && (has("<|return|>") || has("<|flush|>"));
  for (AddedToken& token : spec.added) {
    // Gemma has </s> as a tag of HTML.
    const bool ends = is_end_marker(token.spelling) || (token.spelling == "</s>" && token.is_control);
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

}  // namespace myna
