#include "text/word_errors.h"

#include <algorithm>
#include <unordered_map>

#include "text/spoken_words.h"

namespace myna {

double WordErrors::rate() const {
  return static_cast<double>(errors()) / static_cast<double>(std::max<std::int64_t>(words, 1));
}

WordErrors& WordErrors::operator+=(const WordErrors& other) {
  words += other.words;
  substitutions += other.substitutions;
  deletions += other.deletions;
  insertions += other.insertions;
  return *this;
}

WordErrors count_word_errors(std::span<const std::string> reference, std::span<const std::string> heard) {
  std::unordered_map<std::string_view, std::size_t> ids;
  const auto id_of = [&](std::string_view word) { return ids.try_emplace(word, ids.size()).first->second; };
  std::vector<std::size_t> heard_ids(heard.size());
  std::ranges::transform(heard, heard_ids.begin(), id_of);

  // A cost counts edits in its high half, and in its low half the gaps among them: deletions and insertions.
  constexpr std::int64_t kEdit = std::int64_t{1} << 32, kGap = kEdit + 1;
  std::vector<std::int64_t> costs(heard.size() + 1);  // Of the reference so far against each prefix of `heard`.
  for (std::size_t j = 1; j < costs.size(); ++j) costs[j] = costs[j - 1] + kGap;
  for (const std::string& word : reference) {
    const std::size_t id = id_of(word);
    std::int64_t diagonal = costs[0];
    costs[0] += kGap;
    for (std::size_t j = 1; j < costs.size(); ++j) {
      const std::int64_t paired = diagonal + (id == heard_ids[j - 1] ? 0 : kEdit);
      diagonal = costs[j];
      costs[j] = std::min(paired, std::min(costs[j], costs[j - 1]) + kGap);
    }
  }
  const std::int64_t edits = costs.back() / kEdit, gaps = costs.back() % kEdit;
  const std::int64_t surplus = std::ssize(heard) - std::ssize(reference);
  return {.words = std::ssize(reference),
          .substitutions = edits - gaps,
          .deletions = (gaps - surplus) / 2,
          .insertions = (gaps + surplus) / 2};
}

WordErrors count_word_errors(std::string_view reference, std::string_view heard) {
  return count_word_errors(spoken_words(reference), spoken_words(heard));
}

}  // namespace myna
