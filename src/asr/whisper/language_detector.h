#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "asr/whisper/model.h"

namespace myna {

// What the model makes of some audio's language. Languages are indices among the language tokens.
struct LanguageScores {
  int best() const;

  std::vector<float> probabilities;  // By language. All but the likeliest 20 are zero.
  double seconds = 0;                // Of speech in that audio.
};

// Decides the languages of one recording. It follows real changes, but short or doubtful speech is taken to be in a
// language that the recording is already known to have.
class LanguageDetector {
 public:
  // `allowed` are ISO codes, and none allows all. With `eager`, far less evidence is needed for a new language.
  LanguageDetector(const Whisper& model, std::span<const std::string> allowed, bool eager);

  // A window's language, and what it adds to the evidence for the recording's.
  struct Decision {
    int language = 0;
    double seconds = 0;
    double evidence = 0;  // The seconds times their probability.
  };

  Decision decide(const LanguageScores& scores);
  void withdraw(const Decision& decision);  // For a window that held no speech after all, or is scored again.

  // Runs the decoder once on the start token, for each of these ranges of the window that `audio` holds.
  std::vector<LanguageScores> score(Ops& ops, const Window& window, const KvSequence& audio,
                                    std::span<const Range> ranges, const std::shared_ptr<KvCache>& texts) const;

  struct Part {
    Range range;
    LanguageScores scores;
  };

  // Cuts a window where its language changes. The scores of all of `audio` mostly reflect its
  // opening, so stretches that seem to differ are encoded alone, in spare pages of the audio's cache. There is at least
  // one part.
  std::vector<Part> find_parts(Ops& ops, const Window& window, const KvSequence& audio,
                               const WhisperCaches& caches) const;

  // The sum of the decisions for the language that has the most evidence. It has no seconds if there are none.
  const Decision& main() const;

 private:
  int choose(const LanguageScores& scores, int presumed) const;
  LanguageScores score_alone(Ops& ops, const Window& window, Range range, const WhisperCaches& caches) const;

  const Whisper& model_;
  bool eager_;
  std::vector<std::uint32_t> mask_;
  std::vector<Decision> tallies_;  // The sums, by language.
};

}  // namespace myna
