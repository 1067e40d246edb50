#include "asr/whisper/timing/runs.h"

#include <algorithm>

#include "text/utf8.h"

namespace myna {

std::vector<Run> find_runs(const Vocabulary& vocabulary, std::span<const int> tokens, int window_samples) {
  const auto count = static_cast<int>(tokens.size());
  const auto time = [&](int index) { return std::min(window_samples, vocabulary.time_in_samples(tokens[index])); };
  std::vector<Run> runs;
  for (int first = 0; first < count;) {
    int last = first + 1;
    while (last < count && !vocabulary.is_time(tokens[last])) ++last;
    const bool closed = last < count;
    const Range range{vocabulary.is_time(tokens[first]) ? time(first) : 0, closed ? time(last++) : window_samples};
    std::string text = vocabulary.decode(tokens.subspan(first, last - first));
    if (!trim(text).empty()) runs.push_back({first, last, range, closed, std::move(text)});
    first = last;
  }
  return runs;
}

}  // namespace myna
