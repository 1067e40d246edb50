// The inverse of gguf_spec.cpp.

#include "text/tokenizer/gguf_keys.h"

#include <functional>
#include <utility>

#include "core/error.h"
#include "text/tokenizer/named_pre_tokenizers.h"
#include "text/tokenizer/spec.h"
#include "text/tokenizer/spelling.h"
#include "text/tokenizer/world_vocabulary.h"

namespace myna {
namespace {

class GgufKeyWriter {
 public:
  GgufKeyWriter(const std::filesystem::path& folder, int size)
      : name_(folder.string()), spec_(spec_from_folder(folder)), size_(size) {}

  GgufMetadata write() && {
    switch (spec_.algorithm) {
        // clang-format off
      case Algorithm::byte_pairs:      write_byte_level(); break;
      case Algorithm::character_pairs: write_sentence_piece(); break;
      case Algorithm::longest_match:   write_world(); break;
      case Algorithm::word_piece:      write_word_piece(); break;
      case Algorithm::unigram:         write_unigram(); break;
        // clang-format on
    }
    set_id("unknown", spec_.unknown);
    write_infill_tokens();
    write_token_flags();
    if (!spec_.chat_template.empty()) keys_["tokenizer.chat_template"] = GgufValue::text(spec_.chat_template);
    if (!spec_.tool_template.empty()) {
      keys_["tokenizer.chat_template.tool_use"] = GgufValue::text(spec_.tool_template);
      keys_["tokenizer.chat_templates"] = GgufValue::texts({"tool_use"});
    }
    return std::move(keys_);
  }

 private:
  void write_byte_level() {
    const std::optional<std::string_view> pre = name_of_pre_tokenizer(spec_);
    require_held(pre && spec_.leading_space == LeadingSpace::none, "way of cutting text into words");
    set("model", GgufValue::text("gpt2"));
    set("pre", GgufValue::text(*pre));
    write_tokens(Spelling::byte_level);
    write_merges(Spelling::byte_level);
    write_normalizer(find_pre_tokenizer(*pre).value_or(NamedPreTokenizer()).uses_nfc);
    write_ends();
  }

  // A token's score is the better the earlier the first merge that makes it.
  void write_sentence_piece() {
    const bool is_gemma4 = spec_.added_id("<turn|>") && spec_.leading_space == LeadingSpace::none;
    set("model", GgufValue::text(is_gemma4 ? "gemma4" : "llama"));
    if (is_gemma4) {
      write_merges(Spelling::sentence_piece);
    } else {
      set("pre", GgufValue::text("default"));
    }
    set("add_space_prefix", GgufValue::flag(spec_.leading_space != LeadingSpace::none));
    write_tokens(Spelling::sentence_piece);
    std::vector<double> scores(size_, -static_cast<double>(spec_.merges.size()));
    for (int rank = static_cast<int>(spec_.merges.size()) - 1; rank >= 0; --rank) {
      if (const int token = spec_.merges[rank].result; token < size_) scores[token] = -rank;
    }
    set("scores", GgufValue::numbers(std::move(scores)));
    write_normalizer(/*implies_nfc=*/false);
    write_ends();
  }

  void write_unigram() {
    require_held(spec_.normalizer == Normalizer(), "normalizer");
    set("model", GgufValue::text("t5"));
    set("pre", GgufValue::text("default"));
    set("add_space_prefix", GgufValue::flag(spec_.leading_space != LeadingSpace::none));
    set("remove_extra_whitespaces", GgufValue::flag(spec_.spacing != Spacing::kept));
    if (const std::string& map = spec_.character_map.compiled(); !map.empty()) {
      const std::vector<unsigned char> bytes(map.begin(), map.end());
      set("precompiled_charsmap", {GgufType::u8, std::vector<std::int64_t>(bytes.begin(), bytes.end())});
    }
    write_tokens(Spelling::sentence_piece);
    spec_.scores.resize(size_);
    set("scores", GgufValue::numbers(spec_.scores));
    write_ends();
  }

  void write_word_piece() {
    require_held(spec_.single_layout.size() == 3, "markers round a text");
    set("model", GgufValue::text("bert"));
    set("pre", GgufValue::text("default"));
    set("normalizer.lowercase", GgufValue::flag(spec_.normalizer.lowers_case));
    set("normalizer.strip_accents", GgufValue::flag(spec_.normalizer.strips_accents));
    write_tokens(Spelling::sentence_piece);
    set_id("bos", spec_.single_layout.front().id);
    set_id("eos", spec_.single_layout.back().id);
    set_id("seperator", spec_.single_layout.back().id);
  }

  void write_world() {
    set("model", GgufValue::text("rwkv"));
    write_tokens(escaped_bytes);
    set_id("bos", spec_.bos);
    set_id("eos", spec_.eos);
    set_id("eot", TokenIndex(spec_.pieces).id_of("\n\n"));  // llama.cpp has no other way to end a turn.
  }

  void write_merges(Spelling spelling) {
    std::vector<std::string> merges;
    merges.reserve(spec_.merges.size());
    for (const MergeRule& rule : spec_.merges) {
      merges.push_back(fmt::format("{} {}", token_of(spec_.pieces[rule.left], spelling),
                                   token_of(spec_.pieces[rule.right], spelling)));
    }
    set("merges", GgufValue::texts(std::move(merges)));
  }

  // GGUF's keys imply that the prefix comes first, so the tokens of any other order are left to their spellings.
  void write_infill_tokens() {
    find_infill_tokens(spec_);
    if (!spec_.infill || !spec_.infill->middle) return;
    const InfillTokens infill = *spec_.infill;
    set_id("fim_pre", infill.prefix);
    set_id("fim_suf", infill.suffix);
    set_id("fim_mid", infill.middle);
    set_id("fim_rep", infill.repository);
    set_id("fim_sep", infill.file);
  }

  void write_tokens(Spelling spelling) {
    write_tokens([spelling](std::string_view piece) { return token_of(piece, spelling); });
  }

  void write_tokens(const std::function<std::string(std::string_view piece)>& spell) {
    using namespace token_type;
    std::vector<std::string> tokens;
    std::vector<std::int64_t> types;
    const auto add = [&](std::string token, std::int64_t type) {
      types.push_back(std::ssize(tokens) == spec_.unknown ? kUnknown : type);
      tokens.push_back(std::move(token));
    };
    for (int id = 0; id < size_; ++id) {
      if (id >= std::ssize(spec_.pieces) || spec_.pieces[id].empty()) {
        add(fmt::format("[PAD{}]", id), kUnused);
      } else if (spec_.kinds[id] == TokenKind::normal) {
        add(spell(spec_.pieces[id]), kNormal);
      } else if (spec_.kinds[id] == TokenKind::byte) {
        add(fmt::format("<0x{:02X}>", static_cast<unsigned char>(spec_.pieces[id].front())), kByte);
      } else {
        add(spec_.pieces[id], spec_.kinds[id] == TokenKind::control ? kControl : kUserDefined);
      }
    }
    set("tokens", GgufValue::texts(std::move(tokens)));
    set("token_type", GgufValue::integers(std::move(types)));
  }

  void write_token_flags() {
    for (const auto [name, member] : kAddedTokenFlags) {
      std::vector<std::int64_t> ids;
      for (const AddedToken& token : spec_.added) {
        if (token.*member) ids.push_back(token.id);
      }
      if (!ids.empty()) keys_[flagged_tokens_key(name)] = GgufValue::integers(std::move(ids));
    }
  }

  // `implies_nfc` is what a reader assumes of a file without the key.
  void write_normalizer(bool implies_nfc) {
    const bool uses_nfc = spec_.normalizer == Normalizer{.form = UnicodeForm::nfc};
    const bool has_other_steps = spec_.spacing != Spacing::kept || !spec_.character_map.compiled().empty();
    const bool uses_nfkc = spec_.normalizer == Normalizer{.form = UnicodeForm::nfkc};
    require_held(!has_other_steps && (uses_nfc || uses_nfkc || spec_.normalizer == Normalizer()), "normalizer");
    if (uses_nfkc) keys_[kNfkcKey] = GgufValue::flag(true);
    if (uses_nfc != implies_nfc) keys_[kNfcKey] = GgufValue::flag(uses_nfc);
  }

  void write_ends() {
    const std::vector<Slot>& layout = spec_.single_layout;
    const bool adds_bos = layout.front().id >= 0, adds_eos = layout.back().id >= 0;
    require_held(std::ssize(layout) == 1 + adds_bos + adds_eos, "markers round a text");
    const std::optional<int> eos = adds_eos ? layout.back().id : spec_.eos;
    set_id("bos", adds_bos ? layout.front().id : spec_.bos);
    set_id("eos", eos);
    set("add_bos_token", GgufValue::flag(adds_bos));
    set("add_eos_token", GgufValue::flag(adds_eos));
    // RoBERTa has a second marker between the texts of a pair.
    if (adds_eos && spec_.pair_layout.size() == layout.size() + 3) {
      set_id("seperator", spec_.pair_layout[layout.size()].id);
      set("add_sep_token", GgufValue::flag(true));
    }

    // Readers know the usual ends of a turn by their spelling. There are keys for two more.
    std::vector<std::string_view> free_keys{"eom", "eot"};
    for (const int id : spec_.end_tokens) {
      if (id == eos || is_end_marker(spec_.pieces[id]) || free_keys.empty()) continue;
      set_id(free_keys.back(), id);
      free_keys.pop_back();
    }
  }

  void set(std::string_view name, GgufValue value) { keys_[fmt::format("tokenizer.ggml.{}", name)] = std::move(value); }

  void set_id(std::string_view name, std::optional<int> id) {
    if (id && *id >= 0 && *id < size_) set(fmt::format("{}_token_id", name), GgufValue::count(*id));
  }

  void require_held(bool is_held, std::string_view what) const {
    require(is_held, "{}: GGUF cannot hold its tokenizer's {}", name_, what);
  }

  std::string name_;
  TokenizerSpec spec_;
  int size_;
  GgufMetadata keys_;
};

}  // namespace

GgufMetadata tokenizer_gguf_keys(const std::filesystem::path& folder, int size) {
  return GgufKeyWriter(folder, size).write();
}

}  // namespace myna
