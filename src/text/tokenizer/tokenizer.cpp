#include "text/tokenizer/tokenizer.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "text/tokenizer/added_token_splitter.h"
#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/spec.h"
#include "text/tokenizer/spelling.h"
#include "text/tokenizer/word_encoder.h"
#include "text/utf8.h"

namespace myna {
namespace {

// To trim is to cut a text into words, which any white space does.
std::string with_spacing(std::string_view text, Spacing spacing) {
  if (spacing == Spacing::kept) return std::string(text);
  const bool trims = spacing == Spacing::joined_and_trimmed;
  std::u32string letters = code_points(trims ? trim(text) : text);
  const auto is_white = [](char32_t letter) { return (letter < ' ' || letter > '~') && trim(to_utf8(letter)).empty(); };
  if (trims) std::ranges::replace_if(letters, is_white, U' ');
  const auto are_spaces = [](char32_t one, char32_t next) { return one == ' ' && next == ' '; };
  letters.erase(std::ranges::unique(letters, are_spaces).begin(), letters.end());
  return to_utf8(letters);
}

// The text as Hugging Face's normalizer step leaves it. That step is also what puts a space before every stretch.
std::string normalized(const TokenizerSpec& spec, std::string_view text, bool starts_stretch = true) {
  const bool has_map = !spec.character_map.compiled().empty();
  std::string normal = has_map ? spec.normalizer(spec.character_map(valid_utf8(text))) : spec.normalizer(text);
  // SentencePiece cannot tell its mark for a space from a space.
  if (spec.is_sentence_piece()) normal = piece_of(normal, Spelling::sentence_piece);
  if (starts_stretch && spec.leading_space == LeadingSpace::each && !normal.empty()) normal.insert(normal.begin(), ' ');
  return normal;
}

// The other rules for a leading space belong to the pre-tokenizer, which runs after all added tokens have been found.
bool lacks_leading_space(LeadingSpace rule, std::string_view text, bool is_first) {
  if (text.empty() || text.starts_with(' ')) return false;
  return rule == LeadingSpace::each_if_missing || (rule == LeadingSpace::first_if_missing && is_first);
}

// The tokens that are looked for after normalisation, as they are spelled in the normalised text.
std::vector<AddedToken> normalized_tokens(const TokenizerSpec& spec) {
  std::vector<AddedToken> tokens;
  for (AddedToken token : spec.added) {
    if (!std::exchange(token.is_normalized, false)) continue;
    token.spelling = normalized(spec, token.spelling);
    if (!token.spelling.empty()) tokens.push_back(std::move(token));
  }
  return tokens;
}

// For each byte of a text, whether it lies in one of the ranges.
std::vector<bool> byte_mask(std::size_t size, std::span<const ByteRange> ranges) {
  std::vector<bool> mask(size);
  for (const ByteRange range : ranges) {
    for (std::size_t at = range.begin; at < std::min(range.end, size); ++at) mask[at] = true;
  }
  return mask;
}

EncodedPair fill(std::span<const Slot> layout, const std::vector<int>& first, const std::vector<int>& second) {
  EncodedPair input;
  for (const auto [id, type] : layout) {
    if (id == Slot::kFirstText || id == Slot::kSecondText) {
      const std::vector<int>& text = id == Slot::kFirstText ? first : second;
      input.ids.insert(input.ids.end(), text.begin(), text.end());
    } else {
      input.ids.push_back(id);
    }
    input.types.resize(input.ids.size(), type);
  }
  return input;
}

}  // namespace

struct Tokenizer::State {
  explicit State(TokenizerSpec given)
      : spec(std::move(given)),
        splitter(spec.added),
        normalized_splitter(normalized_tokens(spec)),
        pre_tokenizer(spec.patterns),
        word_encoder(spec) {}

  // `plain` is a stretch that starts at `offset` in its text, and holds no token that is found before normalisation.
  // `is_literal` is the text's byte mask, or empty if nothing is literal.
  void append_plain(std::string_view plain, std::size_t offset, const std::vector<bool>& is_literal,
                    std::span<const int> markers, std::vector<int>& ids) const {
    // Normalisation moves offsets, so literal and other runs are normalised apart.
    std::string normal;
    std::vector<ByteRange> literal;
    for (std::size_t begin = 0, end = 0; begin < plain.size(); begin = end) {
      if (is_literal.empty()) end = plain.size();
      while (end < plain.size() && is_literal[offset + end] == is_literal[offset + begin]) ++end;
      const std::size_t start = normal.size();
      normal += normalized(spec, plain.substr(begin, end - begin), normal.empty());
      if (!is_literal.empty() && is_literal[offset + begin]) literal.push_back({start, normal.size()});
    }
    for (const auto [words, token] : normalized_splitter.split(normal, /*finds_controls=*/false, {literal, markers})) {
      const bool is_first = offset == 0 && words.data() == normal.data();
      std::string spaced = with_spacing(words, spec.spacing);
      if (lacks_leading_space(spec.leading_space, spaced, is_first)) spaced.insert(spaced.begin(), ' ');
      word_encoder.append(pre_tokenizer.split(spaced), ids);
      if (token != kNoToken) ids.push_back(token);
    }
  }

  TokenizerSpec spec;
  AddedTokenSplitter splitter, normalized_splitter;
  PreTokenizer pre_tokenizer;
  WordEncoder word_encoder;
};

Tokenizer::Tokenizer(TokenizerSpec spec) {
  find_end_tokens(spec);
  find_infill_tokens(spec);
  for (const AddedToken& token : spec.added) {
    // Such a token takes in the space before it, so it must give that space back.
    if (token.is_normalized && spec.leading_space == LeadingSpace::each)
      spec.pieces[token.id] = normalized(spec, token.spelling);
  }
  state_ = std::make_shared<const State>(std::move(spec));
}

Tokenizer Tokenizer::from_gguf(const ModelFile& file) { return Tokenizer(spec_from_gguf(file)); }
Tokenizer Tokenizer::from_folder(const std::filesystem::path& folder) { return Tokenizer(spec_from_folder(folder)); }

std::vector<int> Tokenizer::encode(std::string_view text, EncodeOptions options, const LiteralText& literal) const {
  check_text_size(text);
  const bool needs_mask = !literal.ranges.empty() && !state_->normalized_splitter.empty();
  const std::vector<bool> is_literal = needs_mask ? byte_mask(text.size(), literal.ranges) : std::vector<bool>();
  std::vector<int> ids;
  for (const auto [plain, token] : state_->splitter.split(text, options.parse_special, literal)) {
    if (!plain.empty()) state_->append_plain(plain, plain.data() - text.data(), is_literal, literal.markers, ids);
    if (token != kNoToken) ids.push_back(token);
  }
  return options.add_special ? fill(state_->spec.single_layout, ids, {}).ids : ids;
}

// Cutting a text into blocks changes its count of tokens a little, which the factor of two more than allows for.
bool Tokenizer::is_far_longer(std::string_view text, std::size_t tokens) const {
  constexpr std::size_t kBlockBytes = 32 << 10;
  constexpr std::size_t kUsualBytesPerToken = 6;  // Prose has about four, so a text that fits is rarely read twice.
  if (text.size() <= kBlockBytes + kUsualBytesPerToken * tokens) return false;
  for (std::size_t counted = 0; !text.empty();) {
    const std::string_view block = text.substr(0, kBlockBytes);
    counted += encode(block, {.parse_special = true}).size();
    if (counted > 2 * tokens) return true;
    text.remove_prefix(block.size());
  }
  return false;
}

EncodedPair Tokenizer::encode_pair(std::string_view first, std::string_view second, int max_tokens) const {
  const std::span<const Slot> layout = state_->spec.pair_layout;
  const std::ptrdiff_t own_tokens = std::ssize(fill(layout, {}, {}).ids);
  require(max_tokens >= own_tokens, "a pair of texts needs at least {} tokens, but the limit is {}", own_tokens,
          max_tokens);
  const std::size_t room = max_tokens - own_tokens;

  std::vector<int> first_ids = encode(first), second_ids = encode(second);
  const bool is_first_longer = first_ids.size() > second_ids.size();
  std::vector<int>& shorter = is_first_longer ? second_ids : first_ids;
  std::vector<int>& longer = is_first_longer ? first_ids : second_ids;
  shorter.resize(std::min(shorter.size(), room / 2));
  longer.resize(std::min(longer.size(), room - shorter.size()));
  return fill(layout, first_ids, second_ids);
}

std::string Tokenizer::decode(std::span<const int> ids, DecodeOptions options) const {
  std::string text;
  for (const int id : ids) {
    require(id >= 0 && id < size(), "expected a token id from 0 to {}, found {}", size() - 1, id);
    if (options.special || !is_control(id)) text += pieces()[id];
  }
  if (drops_leading_space() && text.starts_with(' ')) text.erase(0, 1);
  return text;
}

int Tokenizer::size() const { return static_cast<int>(pieces().size()); }
std::span<const std::string> Tokenizer::pieces() const { return state_->spec.pieces; }

bool Tokenizer::is_control(int id) const {
  return id >= 0 && id < size() && state_->spec.kinds[id] == TokenKind::control;
}

std::optional<int> Tokenizer::find(std::string_view spelling) const {
  int id = state_->splitter.id_of(spelling);
  if (id == kNoToken) id = state_->word_encoder.id_of(spelling);
  return id == kNoToken ? std::nullopt : std::optional(id);
}

bool Tokenizer::drops_leading_space() const {
  return state_->spec.leading_space != LeadingSpace::none || state_->spec.algorithm == Algorithm::word_piece;
}

std::optional<int> Tokenizer::bos() const { return state_->spec.bos; }
std::optional<int> Tokenizer::eos() const { return state_->spec.eos; }
std::span<const int> Tokenizer::end_tokens() const { return state_->spec.end_tokens; }
const std::optional<InfillTokens>& Tokenizer::infill_tokens() const { return state_->spec.infill; }

const std::string& Tokenizer::chat_template(bool with_tools) const {
  const TokenizerSpec& spec = state_->spec;
  return with_tools && !spec.tool_template.empty() ? spec.tool_template : spec.chat_template;
}

}  // namespace myna
