#include "asr/align/report.h"

#include <algorithm>
#include <utility>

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

struct Agreement {
  double overall;  // The share of the shorter side's letters that the other has too, so a chapter agrees with its book.
  double timed;    // The same of the script's letters, without those that are marked as not said.
};

Agreement agreement_of(const Wording& script, const Wording& heard, std::span<const WordMatch> matches) {
  double shared = 0, timed = 0;
  for (const WordMatch& match : matches) {
    shared += match.shared_letters;
    if (match.mismatch == Mismatch::none) timed += script.certain_letters_in(match.script);
  }
  const double shorter =
      std::min<double>(script.certain_letters_in({0, script.words()}), heard.letters_in({0, heard.words()}));
  return {shared / std::max(1.0, shorter), shared / std::max(1.0, timed)};
}

}  // namespace

std::vector<std::string> report_on(const Side& script, const Side& heard, std::span<const WordMatch> matches) {
  constexpr double kLeastAgreement = 0.15, kDoubtfulAgreement = 0.5;
  constexpr std::size_t kMostListed = 10;
  std::vector<const WordMatch*> mismatches;
  for (const WordMatch& match : matches) {
    if (match.mismatch != Mismatch::none) mismatches.push_back(&match);
  }

  if (heard.words.empty()) throw ScriptMismatch("the recording has no speech to align the text with");
  const Agreement agreement = agreement_of(script.wording, heard.wording, matches);
  // A few words may all be misheard, which leaves no mismatch.
  if (agreement.overall < kLeastAgreement && !mismatches.empty()) {
    throw ScriptMismatch(
        fmt::format("the text is not that of the recording, in which was heard {}", quotation_of(heard.words)));
  }
  std::vector<std::string> warnings;
  if (agreement.timed < kDoubtfulAgreement) {
    warnings.push_back(fmt::format("only {:.0f}% of the text was heard as it is written, so its times are doubtful",
                                   100 * agreement.timed));
  }

  const std::size_t count = mismatches.size();
  std::ranges::sort(mismatches, {}, [](const WordMatch* match) {
    return std::pair(-match->script.size() - match->heard.size(), match);
  });
  mismatches.resize(std::min(count, kMostListed));
  std::ranges::sort(mismatches);
  for (const WordMatch* match : mismatches) warnings.push_back(describe(script, heard, *match));
  if (count > kMostListed)
    warnings.push_back(
        fmt::format("the text and the speech differ in {} places, of which those are the largest", count));
  return warnings;
}

}  // namespace myna
