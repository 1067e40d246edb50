// Reads Hugging Face's tokenizer.json. A step that Myna lacks is refused by name.

#include <algorithm>
#include <map>
#include <utility>

#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/json_file.h"
#include "formats/json_scanner.h"
#include "text/base64.h"
#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/spec.h"
#include "text/tokenizer/spelling.h"

namespace myna {
namespace {

using nlohmann::json;

constexpr std::string_view kSpaceMark = "\u2581";
constexpr char kMergeSeparator = '\xFF';  // No UTF-8 holds it.
constexpr int kLongestWordLimit = 1000;
constexpr std::size_t kMaxSlots = 256;

// Takes model.vocab and model.merges as they are read. They are nearly all of the file, and slow to build a tree of.
class VocabularyCollector : public JsonVisitor {
 public:
  explicit VocabularyCollector(std::string name) : name_(std::move(name)) {}

  bool belongs_in_tree() const override { return part_ == Part::other; }

  void key(int depth, std::string_view text) override {
    if (depth == 1) in_model_ = text == "model";
    if (depth <= 2) part_ = Part::other;
    if (depth == 2 && in_model_ && text == "vocab") part_ = Part::vocabulary;
    if (depth == 2 && in_model_ && text == "merges") part_ = Part::merges;
    if (depth == 3) token_ = text;
  }

  void value(int depth, std::optional<std::uint64_t> id) override {
    if (part_ == Part::merges && depth == 3) {
      require(merges.size() < 2 * kMaxTokens, "{} has more than the limit of {} merges", name_, 2 * kMaxTokens);
      merges.emplace_back();
    } else if (part_ == Part::vocabulary && depth == 3 && id) {
      require(*id < kMaxTokens, "{} has the token id {}, expected one below {}", name_, *id, kMaxTokens);
      if (*id >= tokens.size()) tokens.resize(*id + 1);
      tokens[*id] = std::move(token_);
    }
  }

  // Unigram's vocabulary is a list of [token, score].
  void number(int depth, double score) override {
    if (part_ == Part::vocabulary && depth == 4 && scores.size() < tokens.size()) scores.push_back(score);
  }

  // A merge is "left right", or in newer files ["left", "right"].
  void string(int depth, std::string_view text) override {
    if (part_ == Part::vocabulary && depth == 4) {
      require(tokens.size() < kMaxTokens, "{} has more than the limit of {} tokens", name_, kMaxTokens);
      tokens.emplace_back(text);
    }
    if (part_ != Part::merges || depth < 3) return;
    std::string& merge = merges.back();
    if (!merge.empty()) merge += kMergeSeparator;
    merge += text;
    if (depth == 3) std::ranges::replace(merge, ' ', kMergeSeparator);
  }

  std::vector<std::string> tokens, merges;
  std::vector<double> scores;

 private:
  enum class Part : std::uint8_t { other, vocabulary, merges };

  std::string name_, token_;
  bool in_model_ = false;
  Part part_ = Part::other;
};

// A member that may be absent or null.
template <class Value>
Value member_or(const json& object, const char* key, const Value& otherwise) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? otherwise : found->get<Value>();
}

std::string type_of(const json& step) { return member_or<std::string>(step, "type", ""); }

// The steps of a stage, with its sequences opened up.
std::vector<json> steps_of(const json& stage, const char* list_key) {
  if (stage.is_null()) return {};
  if (type_of(stage) != "Sequence") return {stage};
  std::vector<json> steps;
  for (const json& part : stage.at(list_key)) std::ranges::move(steps_of(part, list_key), std::back_inserter(steps));
  return steps;
}

bool joins_spaces(const json& step) {
  return type_of(step) == "Replace" && step.at("pattern").value("Regex", "") == " {2,}" &&
         (step.at("content") == " " || step.at("content") == kSpaceMark);
}

class JsonSpecReader {
 public:
  explicit JsonSpecReader(const std::filesystem::path& path)
      : name_(path.string()), collected_(name_), root_(read_json_file(path, collected_)) {}

  TokenizerSpec read() && {
    for (const json& step : steps_of(root_["normalizer"], "normalizers")) read_normalizer(step);
    for (const json& step : steps_of(root_["pre_tokenizer"], "pretokenizers")) read_pre_tokenizer(step);
    read_model(root_.at("model"));
    for (const json& token : root_["added_tokens"]) read_added_token(token);
    for (const json& step : steps_of(root_["post_processor"], "processors")) read_post_processor(step);
    return std::move(spec_);
  }

 private:
  void read_normalizer(const json& step) {
    const std::map<std::string, UnicodeForm> forms{
        {"NFC", UnicodeForm::nfc}, {"NFD", UnicodeForm::nfd}, {"NFKC", UnicodeForm::nfkc}, {"NFKD", UnicodeForm::nfkd}};
    const std::string type = type_of(step);
    Normalizer& normalizer = spec_.normalizer;
    if (forms.contains(type)) {
      normalizer.form = forms.at(type);
    } else if (type == "Lowercase") {
      normalizer.lowers_case = true;
    } else if (type == "BertNormalizer") {
      normalizer.drops_controls = member_or(step, "clean_text", true);
      normalizer.spaces_ideographs = member_or(step, "handle_chinese_chars", true);
      normalizer.lowers_case = member_or(step, "lowercase", true);
      normalizer.strips_accents = member_or(step, "strip_accents", normalizer.lowers_case);
    } else if (type == "Prepend" && step.at("prepend") == kSpaceMark) {
      spec_.leading_space = LeadingSpace::each;
    } else if (type == "Replace" && step.at("pattern").value("String", "") == " " && step.at("content") == kSpaceMark) {
      marks_spaces_ = true;
    } else if (type == "Precompiled") {
      spec_.character_map = CharacterMap(from_base64(member_or<std::string>(step, "precompiled_charsmap", "")));
    } else if (joins_spaces(step)) {
      spec_.spacing = std::max(spec_.spacing, Spacing::joined);
    } else if (type == "Strip" && step.at("strip_right") == true && !spec_.character_map.compiled().empty()) {
      spec_.spacing = Spacing::joined_and_trimmed;  // Converters from SentencePiece join the spaces next.
    } else {
      refuse("normalizer", step);
    }
  }

  void read_pre_tokenizer(const json& step) {
    const std::string type = type_of(step);
    if (type == "ByteLevel") {
      is_byte_level_ = true;
      if (member_or(step, "add_prefix_space", true)) spec_.leading_space = LeadingSpace::each_if_missing;
      if (member_or(step, "use_regex", true)) spec_.patterns.emplace_back(kGpt2Pattern);
    } else if (type == "Metaspace" && step.at("replacement") == kSpaceMark) {
      read_metaspace(step);
    } else if (type == "Split") {
      read_split(step);
    } else if (type == "Digits") {
      spec_.patterns.emplace_back(member_or(step, "individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)");
    } else if (type == "Punctuation" && step.at("behavior") == "Contiguous") {
      spec_.patterns.emplace_back(R"([\p{P}!-/:-@\[-`{-~]+)");
    } else if (type == "WhitespaceSplit" && is_unigram()) {
      spec_.spacing = Spacing::joined_and_trimmed;  // Metaspace follows, and cuts at each space.
    } else if (type == "BertPreTokenizer") {
      spec_.patterns.emplace_back(kBertPattern);
    } else {
      refuse("pre-tokenizer", step);
    }
  }

  void read_metaspace(const json& step) {
    marks_spaces_ = true;
    const auto scheme =
        member_or<std::string>(step, "prepend_scheme", member_or(step, "add_prefix_space", true) ? "always" : "never");
    if (scheme == "always") spec_.leading_space = LeadingSpace::each_if_missing;
    if (scheme == "first") spec_.leading_space = LeadingSpace::first_if_missing;
    if (member_or(step, "split", true)) spec_.patterns.emplace_back(kMetaspacePattern);
  }

  void read_split(const json& step) {
    const json& pattern = step.at("pattern");
    if (marks_spaces_ && pattern.value("String", "") == " ") return;  // Gemma's, which finds no space left.
    // Files that remove what lies between matches have patterns that leave nothing there.
    const bool keeps_matches =
        step.at("behavior") == "Isolated" || (step.at("behavior") == "Removed" && step.at("invert") == true);
    if (!keeps_matches || !pattern.contains("Regex")) refuse("pre-tokenizer", step);
    spec_.patterns.push_back(pattern.at("Regex"));
  }

  bool is_unigram() const { return !collected_.scores.empty(); }

  void read_unigram(const json& model) {
    require(marks_spaces_ && collected_.scores.size() == collected_.tokens.size(),
            "{}: expected a Unigram model with a score for each token, and Metaspace", name_);
    spec_.algorithm = Algorithm::unigram;
    spec_.scores = std::move(collected_.scores);
    spec_.fuses_unknowns = true;
    read_tokens(Spelling::sentence_piece, member_or(model, "byte_fallback", false));
    if (const json id = member_or(model, "unk_id", json()); !id.is_null())
      spec_.unknown = checked_id(id, spec_.pieces.size());
  }

  void read_model(const json& model) {
    if (is_unigram()) return read_unigram(model);
    std::string type = type_of(model);
    if (type.empty()) type = model.contains("max_input_chars_per_word") ? "WordPiece" : "BPE";  // As old files have it.
    const auto prefix = member_or<std::string>(model, "continuing_subword_prefix", "");
    const bool has_suffix = !member_or<std::string>(model, "end_of_word_suffix", "").empty();
    if (type == "WordPiece" && prefix == "##") {
      spec_.algorithm = Algorithm::word_piece;
      const double longest_word = member_or(model, "max_input_chars_per_word", 100.0);
      spec_.max_word_characters = static_cast<int>(std::clamp<double>(longest_word, 0, kLongestWordLimit));
      read_tokens(Spelling::word_piece, /*has_bytes=*/false);
    } else if (type == "BPE" && prefix.empty() && !has_suffix && is_byte_level_ != marks_spaces_) {
      spec_.algorithm = is_byte_level_ ? Algorithm::byte_pairs : Algorithm::character_pairs;
      spec_.merges = merge_rules(collected_.tokens, collected_.merges, kMergeSeparator);
      spec_.prefers_whole_words = member_or(model, "ignore_merges", false);
      spec_.fuses_unknowns = member_or(model, "fuse_unk", false);
      read_tokens(is_byte_level_ ? Spelling::byte_level : Spelling::sentence_piece,
                  member_or(model, "byte_fallback", false));
    } else {
      fail(
          "{}: its model is {}, expected byte-level BPE, SentencePiece's BPE, Unigram with its scores or BERT's "
          "WordPiece",
          name_, excerpt(type));
    }
    if (const auto unknown = member_or<std::string>(model, "unk_token", ""); !unknown.empty()) {
      const auto found = std::ranges::find(collected_.tokens, unknown);
      if (found != collected_.tokens.end()) spec_.unknown = found - collected_.tokens.begin();
    }
  }

  void read_tokens(Spelling spelling, bool has_bytes) {
    require(!collected_.tokens.empty(), "{} has no vocabulary", name_);
    for (const std::string& token : collected_.tokens) {
      const std::optional<char> byte = has_bytes ? byte_named_by(token) : std::nullopt;
      spec_.pieces.push_back(byte ? std::string(1, *byte) : piece_of(token, spelling));
      spec_.kinds.push_back(byte ? TokenKind::byte : TokenKind::normal);
    }
  }

  void read_added_token(const json& token) {
    const int id = checked_id(token.at("id"), kMaxTokens);
    AddedToken added{.spelling = token.at("content"), .id = id, .is_control = member_or(token, "special", false)};
    for (const auto [name, member] : kAddedTokenFlags) added.*member = member_or(token, name, false);
    spec_.add(std::move(added));
  }

  void read_post_processor(const json& step) {
    const std::string type = type_of(step);
    if (type == "TemplateProcessing") {
      spec_.single_layout = read_layout(step.at("single"), step.at("special_tokens"));
      spec_.pair_layout = read_layout(step.at("pair"), step.at("special_tokens"));
    } else if (type == "BertProcessing" || type == "RobertaProcessing") {
      const int start = checked_id(step.at("cls").at(1), spec_.pieces.size());
      const int end = checked_id(step.at("sep").at(1), spec_.pieces.size());
      spec_.single_layout = {{start}, {Slot::kFirstText}, {end}};
      spec_.pair_layout = {{start}, {Slot::kFirstText}, {end}, {Slot::kSecondText, 1}, {end, 1}};
      if (type == "RobertaProcessing")
        spec_.pair_layout = {{start}, {Slot::kFirstText}, {end}, {end}, {Slot::kSecondText}, {end}};
    } else if (type != "ByteLevel") {  // Which only moves offsets.
      refuse("post-processor", step);
    }
  }

  std::vector<Slot> read_layout(const json& items, const json& special_tokens) const {
    std::vector<Slot> slots;
    for (const json& item : items) {
      const bool is_text = item.contains("Sequence");
      const json& fields = item.at(is_text ? "Sequence" : "SpecialToken");
      const int type = fields.at("type_id") == 0 ? 0 : 1;
      if (is_text) {
        slots.push_back({fields.at("id") == "A" ? Slot::kFirstText : Slot::kSecondText, type});
      } else {
        for (const json& id : special_tokens.at(fields.at("id").get<std::string>()).at("ids")) {
          slots.push_back({checked_id(id, spec_.pieces.size()), type});
        }
      }
      require(slots.size() <= kMaxSlots, "{}: its post-processor has more than the limit of {} parts", name_,
              kMaxSlots);
    }
    require(std::ranges::count(slots, Slot::kFirstText, &Slot::id) == 1 &&
                std::ranges::count(slots, Slot::kSecondText, &Slot::id) <= 1,
            "{} is damaged: its post-processor drops or repeats a text", name_);
    return slots;
  }

  int checked_id(const json& id, std::size_t limit) const {
    require(id.is_number_unsigned() && id < limit, "{} has the token id {}, expected one below {}", name_,
            excerpt(id.dump()), limit);
    return id;
  }

  [[noreturn]] void refuse(std::string_view stage, const json& step) const {
    fail("{}: Myna does not support this {} of type {}", name_, stage, excerpt(type_of(step)));
  }

  std::string name_;
  VocabularyCollector collected_;
  json root_;
  TokenizerSpec spec_;
  bool is_byte_level_ = false, marks_spaces_ = false;
};

}  // namespace

TokenizerSpec spec_from_tokenizer_json(const std::filesystem::path& path) {
  try {
    return JsonSpecReader(path).read();
  } catch (const json::exception& error) {
    fail("{} is damaged: {}", path.string(), excerpt(error.what()));
  }
}

}  // namespace myna
