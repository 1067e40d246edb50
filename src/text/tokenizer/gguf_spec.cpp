// Reads the tokenizer.* keys of a GGUF file. What a file leaves out has llama.cpp's default.

#include <algorithm>
#include <cmath>
#include <set>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/model_file.h"
#include "text/tokenizer/gguf_keys.h"
#include "text/tokenizer/named_pre_tokenizers.h"
#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/spec.h"
#include "text/tokenizer/spelling.h"
#include "text/tokenizer/world_vocabulary.h"

namespace myna {
namespace {

using namespace token_type;

std::string key(std::string_view name) { return std::string("tokenizer.ggml.").append(name); }

class GgufSpecReader {
 public:
  explicit GgufSpecReader(const ModelFile& file) : file_(file), tokens_(file.strings(key("tokens"))) {
    require(!tokens_.empty() && tokens_.size() <= kMaxTokens, "{} has {} tokens, expected 1 to {}", file.name,
            tokens_.size(), kMaxTokens);
  }

  TokenizerSpec read() && {
    const std::string& model = file_.string(key("model"));
    if (model == "rwkv") return read_world();
    if (model == "gpt2") {
      read_byte_level();
    } else if (model == "llama") {
      read_scored_sentence_piece();
    } else if (model == "gemma4") {
      read_ranked_sentence_piece();
    } else if (model == "t5") {
      read_unigram();
    } else if (model == "bert") {
      read_word_piece();
    } else {
      fail("{}: its tokenizer is {}, expected gpt2, llama, gemma4, rwkv, t5 or bert", file_.name, excerpt(model));
    }
    for (const char* name : {"eot", "eom", "fim_pad", "fim_rep", "fim_sep"}) {
      if (const std::optional<int> id = token_id(name)) spec_.end_tokens.push_back(*id);
    }
    read_infill_tokens();
    read_own_keys();
    spec_.chat_template = text("tokenizer.chat_template");
    spec_.tool_template = text("tokenizer.chat_template.tool_use");
    return std::move(spec_);
  }

 private:
  void read_byte_level() {
    const std::string name = text(key("pre"));
    const std::optional<NamedPreTokenizer> pre = find_pre_tokenizer(name.empty() ? "default" : name);
    require(pre.has_value(), "{}: its pre-tokenizer is {}, which Myna does not know", file_.name, excerpt(name));
    spec_.patterns = pre->patterns;
    spec_.prefers_whole_words = pre->prefers_whole_words;
    if (pre->uses_nfc) spec_.normalizer.form = UnicodeForm::nfc;
    spec_.merges = merge_rules(tokens_, file_.strings(key("merges")), ' ');
    read_tokens(Spelling::byte_level);
    spec_.bos = token_id("bos");
    spec_.eos = token_id("eos");
    lay_out(flag("add_bos_token", pre->adds_bos));
  }

  void read_scored_tokens() {
    spec_.scores = file_.has(key("scores")) ? file_.numbers(key("scores")) : std::vector(tokens_.size(), 0.0);
    const auto is_nan = [](double score) { return std::isnan(score); };
    require(spec_.scores.size() >= tokens_.size() && std::ranges::none_of(spec_.scores, is_nan),
            "{} is damaged: not all of its {} tokens have a score", file_.name, tokens_.size());
    read_tokens(Spelling::sentence_piece);
    spec_.fuses_unknowns = true;
  }

  void read_unigram() {
    spec_.algorithm = Algorithm::unigram;
    if (file_.has(key("precompiled_charsmap"))) {
      const std::vector<std::int64_t>& bytes = file_.integers(key("precompiled_charsmap"));
      spec_.character_map = CharacterMap({bytes.begin(), bytes.end()});
    }
    if (flag("remove_extra_whitespaces", false)) spec_.spacing = Spacing::joined_and_trimmed;
    if (flag("add_space_prefix", false)) spec_.leading_space = LeadingSpace::each_if_missing;
    spec_.patterns = {kMetaspacePattern};
    read_scored_tokens();
    spec_.unknown = token_id("unknown", 2);
    spec_.bos = token_id("bos");
    spec_.eos = token_id("eos", 1);
    lay_out(flag("add_bos_token", false), /*usually_adds_eos=*/true);
  }

  void read_scored_sentence_piece() {
    spec_.algorithm = Algorithm::character_pairs;
    if (flag("add_space_prefix", true)) spec_.leading_space = LeadingSpace::each;
    read_scored_tokens();
    spec_.unknown = token_id("unknown", 0);
    spec_.bos = token_id("bos", 1);
    spec_.eos = token_id("eos", 2);
    lay_out(flag("add_bos_token", true));
    if (is_phi3()) strip_after_markers();
  }

  void read_ranked_sentence_piece() {
    spec_.algorithm = Algorithm::character_pairs;
    spec_.merges = merge_rules(tokens_, file_.strings(key("merges")), ' ');
    read_tokens(Spelling::sentence_piece);
    spec_.bos = token_id("bos");
    spec_.eos = token_id("eos");
    lay_out(/*adds_bos=*/true);  // Early files wrongly say not to.
  }

  void read_word_piece() {
    spec_.algorithm = Algorithm::word_piece;
    const bool lowers_case = flag("normalizer.lowercase", true);
    spec_.normalizer = {.drops_controls = true,
                        .spaces_ideographs = true,
                        .strips_accents = flag("normalizer.strip_accents", lowers_case),
                        .lowers_case = lowers_case};
    spec_.patterns = {kBertPattern};
    read_tokens(Spelling::sentence_piece);  // The converter marks the starts of words instead of their continuations.
    spec_.unknown = token_id("unknown", 100);
    spec_.bos = token_id("bos", token_id("cls", 101).value_or(kNoToken));
    spec_.eos = token_id("eos");
    const std::optional<int> separator = token_id("seperator", 102);  // So the format spells it.
    require(spec_.bos && separator, "{} has no [CLS] or no [SEP] token", file_.name);
    spec_.single_layout = {{*spec_.bos}, {Slot::kFirstText}, {*separator}};
    spec_.pair_layout = {{*spec_.bos}, {Slot::kFirstText}, {*separator}, {Slot::kSecondText, 1}, {*separator, 1}};
  }

  // The file calls a blank line the end of a turn. That would end a plain text too, so a chat finds its own end.
  TokenizerSpec read_world() const {
    const std::vector<std::int64_t> types = token_types();
    std::vector<std::string> pieces(tokens_.size());
    for (std::size_t id = 0; id < pieces.size(); ++id) {
      if (types[id] != kUnused) pieces[id] = unescaped_bytes(tokens_[id]);
    }
    TokenizerSpec spec = world_spec(std::move(pieces));
    const std::string source = text("tokenizer.chat_template");
    if (!source.empty() && source != "rwkv-world") spec.chat_template = source;  // Early files have only that name.
    return spec;
  }

  void read_infill_tokens() {
    const std::optional<int> prefix = token_id("fim_pre"), suffix = token_id("fim_suf"), middle = token_id("fim_mid");
    if (prefix && suffix && middle)
      spec_.infill = InfillTokens{*prefix, *suffix, middle, token_id("fim_rep"), token_id("fim_sep")};
  }

  std::vector<std::int64_t> token_types() const {
    std::vector<std::int64_t> types =
        file_.has(key("token_type")) ? file_.integers(key("token_type")) : std::vector(tokens_.size(), kNormal);
    require(types.size() >= tokens_.size(), "{} is damaged: it has {} tokens but {} token types", file_.name,
            tokens_.size(), types.size());
    return types;
  }

  void read_tokens(Spelling spelling) {
    const std::vector<std::int64_t> types = token_types();
    spec_.pieces.resize(tokens_.size());
    spec_.kinds.resize(tokens_.size(), TokenKind::normal);
    for (int id = 0; id < std::ssize(tokens_); ++id) {
      const std::string& token = tokens_[id];
      // Old converters left end markers as normal tokens.
      const bool is_control = types[id] == kControl || types[id] == kUnknown || is_end_marker(token);
      const std::optional<char> byte = spec_.is_sentence_piece() ? byte_named_by(token) : std::nullopt;
      if (byte) {
        spec_.pieces[id] = *byte;
        spec_.kinds[id] = TokenKind::byte;
      } else if (is_control || types[id] == kUserDefined) {
        spec_.add({.spelling = token, .id = id, .is_control = is_control});
      } else if (types[id] != kUnused) {
        spec_.pieces[id] = piece_of(token, spelling);
      }
    }
  }

  void read_own_keys() {
    if (file_.has(kNfcKey)) spec_.normalizer.form = file_.integer(kNfcKey) != 0 ? UnicodeForm::nfc : UnicodeForm::any;
    if (file_.has(kNfkcKey) && file_.integer(kNfkcKey) != 0) spec_.normalizer.form = UnicodeForm::nfkc;
    for (const auto [name, member] : kAddedTokenFlags) {
      if (!file_.has(flagged_tokens_key(name))) continue;
      const std::vector<std::int64_t>& listed = file_.integers(flagged_tokens_key(name));
      const std::set<std::int64_t> ids(listed.begin(), listed.end());
      for (AddedToken& token : spec_.added) token.*member = ids.contains(token.id);
    }
  }

  void lay_out(bool adds_bos, bool usually_adds_eos = false) {
    std::vector<Slot>& single = spec_.single_layout;
    const bool adds_eos = spec_.eos && flag("add_eos_token", usually_adds_eos);
    if (spec_.bos && adds_bos) single.insert(single.begin(), {*spec_.bos});
    if (adds_eos) single.push_back({*spec_.eos});

    std::vector<Slot>& pair = spec_.pair_layout = single;
    // ModernBERT's files ask for a second separator, which it was not trained with.
    const bool adds_separator = flag("add_sep_token", false) && text("general.architecture") != "modern-bert";
    if (const auto separator = token_id("seperator"); separator && adds_separator) pair.push_back({*separator});
    pair.push_back({Slot::kSecondText});
    if (adds_eos) pair.push_back({*spec_.eos});
  }

  // GGUF has no key for tokens that swallow white space, so Phi-3 is known by its name.
  bool is_phi3() const {
    const std::string name = lower_case(text("general.name"));
    return name.find("phi-3") != std::string::npos || name.find("phi3") != std::string::npos;
  }

  void strip_after_markers() {
    for (AddedToken& token : spec_.added) {
      token.strips_right = token.spelling != "<unk>" && token.spelling != "<s>" && token.spelling != "<|endoftext|>";
    }
  }

  // Converters write an id outside the vocabulary for "none".
  std::optional<int> token_id(const std::string& name, int otherwise = kNoToken) const {
    const std::string full = key(name + "_token_id");
    const std::int64_t id = file_.has(full) ? file_.integer(full) : otherwise;
    return id >= 0 && id < std::ssize(tokens_) ? std::optional<int>(id) : std::nullopt;
  }

  bool flag(std::string_view name, bool otherwise) const {
    return file_.has(key(name)) ? file_.integer(key(name)) != 0 : otherwise;
  }

  std::string text(const std::string& full_key) const { return file_.has(full_key) ? file_.string(full_key) : ""; }

  const ModelFile& file_;
  const std::vector<std::string>& tokens_;
  TokenizerSpec spec_;
};

}  // namespace

TokenizerSpec spec_from_gguf(const ModelFile& file) { return GgufSpecReader(file).read(); }

}  // namespace myna
