#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "asr/output/writer.h"
#include "core/atomic_file.h"
#include "tts/synthesizer.h"

// Subtitles for made speech: the author's own text, at the times when it is said.
namespace myna {

// About a sentence. Times are in seconds.
struct SpokenLine {
  double start = 0;
  double end = 0;
  std::string text;
};

// Finds where the sound of each piece starts and ends, without the silence that models leave round it.
class LineTimer {
 public:
  explicit LineTimer(int rate) : rate_(rate) {}

  void add(const SpeechOutput& output);
  void add_silence(std::size_t samples) { position_ += samples; }

  std::vector<SpokenLine> take_finished();  // All but the last, whose sound may go on.
  std::vector<SpokenLine> take_all();

 private:
  double rate_;
  std::size_t position_ = 0;  // In samples.
  std::vector<SpokenLine> lines_;
  bool has_sounded_ = false;  // The last line.
};

struct SubtitleOptions {
  std::filesystem::path path;  // Its extension names the format. Empty for no subtitles.
  CueLayout layout;
};

// The file appears only at `finish`. Within a line, time is shared among the words by their lengths.
class SubtitleFile {
 public:
  explicit SubtitleFile(const SubtitleOptions& options);  // Throws an OptionError for an unknown extension.

  void add(const std::vector<SpokenLine>& lines, double offset = 0);
  void finish(double duration);

 private:
  std::unique_ptr<TranscriptWriter> writer_;
  AtomicFile file_;
};

}  // namespace myna
