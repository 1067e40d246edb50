#include "asr/align/report.h"

#include <algorithm>
#include <functional>

#include "asr/align/script.h"
#include "asr/output/fields.h"

namespace myna {
namespace {

std::string text_of(std::span<const Word> words) {
  std::string text;
  for (const Word& word : words) text += word.text;
  return text;
}

std::string quotation_of(std::span<const Word> words) {
  constexpr std::size_t kWordsAtEachEnd = 4, kMostCharacters = 100;
  const std::string text = words.size() <= 2 * kWordsAtEachEnd + 1
                               ? text_of(words)
                               : text_of(words.first(kWordsAtEachEnd)) + " ... " + text_of(words.last(kWordsAtEachEnd));
  return fmt::format("\"{:.{}}\" ({} word{})", trimmed_line(text), kMostCharacters, words.size(),
                     words.size() == 1 ? "" : "s");
}

std::string describe(const Side& script, const Side& heard, const WordMatch& match) {
  if (match.mismatch == Mismatch::not_said) {
    const auto words = std::span(script.words).subspan(match.script.begin, match.script.size());
    return fmt::format("not said, at {}: {}", whole_seconds(words.front().start), quotation_of(words));
  }
  const auto words = std::span(heard.words).subspan(match.heard.begin, match.heard.size());
  return fmt::format("not in the text, from {} to {}: {}", whole_seconds(words.front().start),
                     whole_seconds(words.back().end), quotation_of(words));
}

// The share of the shorter side's letters that the other has too. So a chapter agrees with its whole book.
double agreement_of(const Wording& script, const Wording& heard, std::span<const WordMatch> matches) {
  double shared = 0;
  for (const WordMatch& match : matches) shared += match.shared_letters;
  const double written = script.certain_letters_in({0, script.words()});
  return shared / std::max(1.0, std::min<double>(written, heard.letters_in({0, heard.words()})));
}

}  // namespace

std::vector<std::string> report_on(const Side& script, const Side& heard, std::span<const WordMatch> matches) {
  constexpr double kLeastAgreement = 0.15, kDoubtfulAgreement = 0.5;
  constexpr std::size_t kMostListed = 10;
  std::vector<const WordMatch*> mismatches;
  for (const WordMatch& match : matches) {
    if (match.mismatch != Mismatch::none) mismatches.push_back(&match);
  }

  // A few words may all be misheard, which leaves no mismatch.
  if (heard.words.empty()) throw ScriptMismatch("the recording has no speech to align the text with");
  const double agreement = agreement_of(script.wording, heard.wording, matches);
  if (agreement < kLeastAgreement && !mismatches.empty()) {
    throw ScriptMismatch(
        fmt::format("the text is not that of the recording, in which was heard {}", quotation_of(heard.words)));
  }
  std::vector<std::string> warnings;
  if (agreement < kDoubtfulAgreement) {
    warnings.push_back(
        fmt::format("only {:.0f}% of the text was heard as it is written, so its times are doubtful", 100 * agreement));
  }

  const std::size_t count = mismatches.size();
  std::ranges::stable_sort(mismatches, std::greater(),
                           [](const WordMatch* match) { return match->script.size() + match->heard.size(); });
  mismatches.resize(std::min(count, kMostListed));
  std::ranges::sort(mismatches);
  for (const WordMatch* match : mismatches) warnings.push_back(describe(script, heard, *match));
  if (count > kMostListed)
    warnings.push_back(
        fmt::format("the text and the speech differ in {} places, of which those are the largest", count));
  return warnings;
}

}  // namespace myna
