#include "asr/align/labels.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "asr/output/pieces.h"
#include "asr/saved/readers.h"
#include "core/ascii.h"
#include "text/characters.h"
#include "text/lists.h"
#include "text/unicode_category.h"
#include "text/utf8.h"

namespace myna {
namespace {

// The lower-case words within a name, the words that start a heading, and those that give a sentence away.
constexpr std::string_view kParticles =
    "af al and av ben bin da das de del della den der di dos du el ibn la le of "
    "ten ter the van von y zu";
constexpr std::string_view kHeadings = "act chapter example figure note part scene section step table warning";
constexpr std::string_view kSentenceWords =
    "am are asked asks be had has have he here i is it it's replied said say "
    "says she that there they this told was we were what wrote you";

bool is_capital(char32_t character) { return unicode_category(character) == UTF8PROC_CATEGORY_LU; }
bool starts_in_lower_case(const std::string& word) {
  return !word.empty() && characters::is_lower_case(code_points(word).front());
}

// A colon within brackets or a quotation ends no label.
bool is_balanced(std::u32string_view text) {
  const auto count = [&](char32_t mark) { return std::ranges::count(text, mark); };
  return count(U'(') == count(U')') && count(U'[') == count(U']') && count(U'“') == count(U'”') && count(U'"') % 2 == 0;
}

// What may be a label, with the bytes that it takes up.
struct Candidate {
  std::string_view name;
  std::size_t bytes = 0;
  Resemblance resemblance = Resemblance::none;
};

Candidate candidate_in(std::string_view line) {
  constexpr std::string_view kWideColon = "：";
  const std::size_t narrow = std::min(line.find(": "), line.ends_with(':') ? line.size() - 1 : std::string_view::npos);
  const std::size_t colon = std::min(narrow, line.find(kWideColon));
  if (colon == std::string_view::npos) return {};
  const std::string_view name = name_in_label(line.substr(0, colon));
  const Resemblance resemblance = resemblance_to_name(name);
  if (resemblance == Resemblance::none) return {};
  return {name, colon + (colon == narrow ? 1 : kWideColon.size()), resemblance};
}

// The candidate of each line of a text, weighed against the others.
class Candidates {
 public:
  explicit Candidates(std::span<const ScriptLine> lines) : lines_(lines) {
    std::size_t labelled = 0, unlabelled = 0;
    bool follows_lone_label = false;
    for (const ScriptLine& line : lines) {
      const bool is_speech = follows_lone_label && !line.follows_blank;
      const Candidate& candidate = candidates_.emplace_back(is_speech ? Candidate() : candidate_in(line.text));
      if (candidate.bytes > 0) {
        ++labelled, ++uses_[candidate.name];
      } else if (labelled > 0 && !follows_lone_label && !line.is_wrapped) {
        ++unlabelled;
      }
      follows_lone_label = candidate.bytes == line.text.size();
    }
    is_regular_ = labelled >= 9 * unlabelled;
    has_wraps_ = labelled < lines.size() || lines.size() <= 2;
  }

  const Candidate& at(std::size_t line) const { return candidates_[line]; }

  // None, if the text is prose.
  std::set<std::string_view> speakers() const {
    std::set<std::string_view> names;
    if (!is_dialogue()) return names;
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      const Resemblance resemblance = resemblance_at(line);
      if (resemblance > Resemblance::phrase || (resemblance == Resemblance::phrase && (is_regular_ || recurs(line))))
        names.insert(candidates_[line].name);
    }
    if (names.size() > kMaxSpeakers) names.clear();  // It is a dictionary.
    return names;
  }

 private:
  bool recurs(std::size_t line) const { return uses_.at(candidates_[line].name) > 1; }

  // A wrapped line may start anywhere in a sentence, as "follows: " does.
  Resemblance resemblance_at(std::size_t line) const {
    const Candidate& candidate = candidates_[line];
    if (candidate.resemblance == Resemblance::none || candidate.resemblance == Resemblance::name)
      return candidate.resemblance;
    if (has_wraps_ && lines_[line].is_wrapped && !ends_sentence(lines_[line - 1].text)) return Resemblance::none;
    const bool is_telling = candidate.resemblance == Resemblance::possible || is_regular_ ||
                            characters::is_ascii_digit(candidate.name.back());
    return is_telling && recurs(line) ? Resemblance::name : candidate.resemblance;
  }

  // Prose has the odd "Listen: " too, so it takes many labels, of which one is beyond doubt.
  bool is_dialogue() const {
    constexpr int kMostParagraphsForEachLabel = 5;
    std::ptrdiff_t labels = 0;
    bool has_name = false;
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      if (is_anonymous_label(candidates_[line].name)) return true;
      labels += resemblance_at(line) > Resemblance::phrase ? 1 : 0;
      has_name |= resemblance_at(line) == Resemblance::name;
    }
    return has_name && labels > 1 &&
           labels * kMostParagraphsForEachLabel >= std::ranges::count_if(lines_, &ScriptLine::follows_blank);
  }

  std::span<const ScriptLine> lines_;
  std::vector<Candidate> candidates_;
  std::map<std::string_view, int> uses_;
  bool is_regular_ = false;  // From the first label on, nine in ten of the lines that could have one do.
  bool has_wraps_ = false;   // A text with a label on every line has none, however full its lines are.
};

}  // namespace

Resemblance resemblance_to_name(std::string_view words) {
  constexpr std::size_t kMostUsualWords = 4, kMostWords = 8;
  constexpr std::ptrdiff_t kMostUnspacedCharacters = 8;
  if (words.size() > kMaxNameBytes) return Resemblance::none;
  const std::u32string all = code_points(words);
  if (std::ranges::none_of(all, characters::is_letter) || all.find_first_of(U"!?;，。、") != std::u32string::npos ||
      !is_balanced(all) || std::ranges::count_if(all, characters::is_unspaced) > kMostUnspacedCharacters)
    return Resemblance::none;
  if (is_anonymous_label(words)) return Resemblance::name;

  // A note after the name, as in "Ada (on the phone)", may say anything.
  const std::vector<std::string> parts = split(trim(words.substr(0, words.find_first_of("([<", 1))), ' ');
  if (parts.empty() || parts.size() > kMostWords || has_word(kHeadings, lower_case(parts.front())))
    return Resemblance::none;
  const auto is_common = [](const std::string& word) {
    return starts_in_lower_case(word) && std::ranges::none_of(code_points(word), is_capital);  // Not "al-Farsi".
  };
  const bool has_common_words = is_common(parts.back()) || std::ranges::any_of(parts, [&](const std::string& word) {
                                  return is_common(word) && !has_word(kParticles, word);
                                });
  if (has_common_words) {
    const auto is_of_sentence = [](const std::string& word) { return has_word(kSentenceWords, lower_case(word)); };
    if (std::ranges::any_of(parts, is_of_sentence)) return Resemblance::none;
    return parts.size() <= 2 && starts_in_lower_case(parts.front()) ? Resemblance::possible : Resemblance::phrase;
  }
  const bool is_numbered =
      parts.size() > 1 && !parts.back().empty() && characters::is_ascii_digit(parts.back().front());
  if (is_numbered || !characters::is_letter(all.front())) return Resemblance::phrase;
  if (parts.size() > kMostUsualWords) return is_capital(all.front()) ? Resemblance::possible : Resemblance::phrase;
  const bool is_plain = !starts_in_lower_case(parts.front()) && all.find_first_of(U",\"“") == std::u32string::npos;
  return is_plain ? Resemblance::name : Resemblance::possible;
}

void find_labels(std::span<ScriptLine> lines) {
  const Candidates candidates(lines);
  const std::set<std::string_view> speakers = candidates.speakers();
  for (std::size_t line = 0; line < lines.size(); ++line) {
    const Candidate& candidate = candidates.at(line);
    if (!speakers.contains(candidate.name)) continue;
    lines[line].label = candidate.name;
    lines[line].label_bytes = candidate.bytes;
  }
}

}  // namespace myna
