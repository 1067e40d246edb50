#include "asr/edits/glossary.h"

#include <utf8proc.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "asr/output/pieces.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "text/characters.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr std::size_t kMaxTerms = 32;     // In a phrase.
constexpr std::size_t kMaxSpellings = 8;  // Of one phrase, which differ in their capitals.

bool is_capital(char32_t c) { return utf8proc_isupper(static_cast<utf8proc_int32_t>(c)) != 0; }
char32_t capital_of(char32_t c) { return static_cast<char32_t>(utf8proc_toupper(static_cast<utf8proc_int32_t>(c))); }

// For each letter that has a case, whether it is a capital.
std::vector<bool> capitals_of(std::string_view text) {
  std::vector<bool> capitals;
  for (const char32_t c : code_points(text)) {
    if (is_capital(c) || characters::is_lower_case(c)) capitals.push_back(is_capital(c));
  }
  return capitals;
}

std::ptrdiff_t count_capitals(std::string_view text) { return std::ranges::count_if(code_points(text), is_capital); }

bool has_capitals_of(std::string_view phrase, std::string_view found) {
  const std::vector<bool> wanted = capitals_of(phrase), present = capitals_of(found);
  for (std::size_t i = 0; i < std::min(wanted.size(), present.size()); ++i) {
    if (wanted[i] && !present[i]) return false;
  }
  return true;
}

// A space matters only beside a mark: ".net" is not the end of one sentence and the start of the next.
void append_key(std::string& key, std::span<const Term> terms, std::size_t i) {
  const bool is_parted = i > 0 && terms[i].begin > terms[i - 1].end && !(terms[i].is_word && terms[i - 1].is_word);
  key.append(is_parted ? "\t" : " ").append(terms[i].key);
}

std::string with_capitals(std::string_view text, std::size_t count) {
  std::u32string letters = code_points(text);
  for (std::size_t i = 0; i < std::min(count, letters.size()); ++i) letters[i] = capital_of(letters[i]);
  return to_utf8(letters);
}

std::string replacement_for(std::string_view found, const GlossaryEntry& entry) {
  if (count_capitals(entry.phrase) + count_capitals(entry.replacement) > 0) return entry.replacement;
  const std::vector<bool> capitals = capitals_of(found);
  if (capitals.empty() || !capitals.front()) return entry.replacement;
  const bool is_shouted = capitals.size() > 1 && std::ranges::count(capitals, false) == 0;
  return with_capitals(entry.replacement, is_shouted ? entry.replacement.size() : 1);
}

// The text as it is written out, term by term. It mends the punctuation and capitals round a phrase that is removed.
class Rewriter {
 public:
  explicit Rewriter(std::string_view text) : text_(text) {}

  void replace(std::size_t begin, std::size_t end, std::string_view written) {
    const std::size_t new_begin = write(begin, end, written);
    changes_.push_back({begin, end, new_begin, result_.size()});
  }

  void keep(const Term& term) {
    const std::string_view own = text_.substr(term.begin, term.end - term.begin);
    if (removed_space_ && term.begin == at_ && !term.is_word) {
      const bool is_comma = own == "," || own == "，" || own == "、";
      if (at_sentence_start() ? is_comma || ends_sentence(own) : is_comma && result_.ends_with(own)) {
        at_ = term.end;
        return;
      }
      if (ends_sentence(own) && result_.ends_with(',')) result_.pop_back();
      removed_space_ = "";
    }
    write(term.begin, term.end, own);
  }

  void remove(std::size_t begin, std::size_t end) {
    if (!removed_space_) removed_space_ = text_.substr(at_, begin - at_);
    needs_capital_ |= at_sentence_start() && is_capital(code_points(text_.substr(begin, end - begin)).front());
    changes_.push_back({begin, end, result_.size(), result_.size()});
    at_ = end;
  }

  Rewording finish() { return {std::move(result_.append(text_.substr(at_))), std::move(changes_)}; }

 private:
  // Writes the space before `begin`, and then `written` for the text up to `end`. Returns where that starts.
  std::size_t write(std::size_t begin, std::size_t end, std::string_view written) {
    constexpr std::size_t kMostGrowth = 8, kLeastRoom = 1024;
    result_ += removed_space_.value_or(text_.substr(at_, begin - at_));
    const std::size_t start = result_.size();
    result_ += with_capitals(written, std::exchange(needs_capital_, false) ? 1 : 0);
    require(result_.size() <= kMostGrowth * text_.size() + kLeastRoom,
            "the glossary makes a text more than {} times as long", kMostGrowth);
    removed_space_.reset();
    at_ = end;
    return start;
  }

  bool at_sentence_start() const {
    constexpr std::size_t kLongestEnding = 16;  // In bytes.
    return result_.empty() ||
           ends_sentence(std::string_view(result_).substr(result_.size() - std::min(result_.size(), kLongestEnding)));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::string result_;
  std::vector<Rewording::Change> changes_;
  std::optional<std::string_view> removed_space_;  // What stood before a phrase that has just been removed.
  bool needs_capital_ = false;
};

}  // namespace

Glossary::Glossary(std::string_view file) {
  for (GlossaryEntry& entry : read_glossary(file)) {
    const std::vector<Term> terms = terms_of(entry.phrase);
    require(terms.size() <= kMaxTerms, "line {}: a phrase has more than the limit of {} words and marks", entry.line,
            kMaxTerms);
    std::string key;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      append_key(key, terms, i);
      entries_.try_emplace(key);
    }
    std::vector<GlossaryEntry>& spellings = entries_[key];
    const auto same = std::ranges::find(spellings, entry.phrase, &GlossaryEntry::phrase);
    if (same != spellings.end()) {
      require(same->replacement == entry.replacement, "lines {} and {} give {} different replacements", same->line,
              entry.line, excerpt(entry.phrase));
      continue;
    }
    require(spellings.size() < kMaxSpellings, "line {}: {} has more than the limit of {} spellings", entry.line,
            excerpt(entry.phrase), kMaxSpellings);
    const auto capitals = [](const GlossaryEntry& spelling) { return count_capitals(spelling.phrase); };
    const auto place = std::ranges::upper_bound(spellings, capitals(entry), std::greater(), capitals);
    spellings.insert(place, std::move(entry));
  }
}

Rewording Glossary::apply(std::string_view text) const {
  const std::vector<Term> all = terms_of(text);
  Rewriter rewriter(text);
  for (std::span<const Term> terms = all; !terms.empty();) {
    const Match match = longest_match(text, terms);
    if (match.entry == nullptr) {
      rewriter.keep(terms.front());
    } else if (const std::size_t begin = terms[0].begin, end = terms[match.terms - 1].end;
               match.entry->replacement.empty()) {
      rewriter.remove(begin, end);
    } else {
      rewriter.replace(begin, end, replacement_for(text.substr(begin, end - begin), *match.entry));
    }
    terms = terms.subspan(std::max<std::size_t>(match.terms, 1));
  }
  return rewriter.finish();
}

Glossary::Match Glossary::longest_match(std::string_view text, std::span<const Term> terms) const {
  Match longest;
  std::string key;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    append_key(key, terms, i);
    const auto spellings = entries_.find(key);
    if (spellings == entries_.end()) break;
    const std::string_view found = text.substr(terms[0].begin, terms[i].end - terms[0].begin);
    const auto entry = std::ranges::find_if(
        spellings->second, [&](const GlossaryEntry& spelling) { return has_capitals_of(spelling.phrase, found); });
    if (entry != spellings->second.end()) longest = {&*entry, i + 1};
  }
  return longest;
}

}  // namespace myna
