#include "audiobook/subtitles.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "asr/output/fields.h"
#include "core/ascii.h"
#include "formats/excerpt.h"
#include "text/lists.h"

namespace myna {
namespace {

std::unique_ptr<TranscriptWriter> writer_for(const SubtitleOptions& options) {
  constexpr auto kNames = std::to_array<std::string_view>({"srt", "vtt", "lrc", "ass", "ttml", "tsv", "csv"});
  const std::string extension = lower_case(options.path.extension().string());
  const std::string name = extension.empty() ? "" : extension.substr(1);
  if (std::ranges::count(kNames, name) == 0) {
    throw OptionError(fmt::format("expected subtitles of type {}, found {}", alternatives(kNames), excerpt(extension)));
  }
  return format_info(find_format(name).value()).make_writer({.cues = options.layout});
}

}  // namespace

void LineTimer::add(const SpeechOutput& output) {
  constexpr float kFaintestSpeech = 0.01F;  // -40 dB.
  auto piece = output.pieces.begin();
  for (std::size_t at = 0; at <= output.samples.size(); ++at) {
    const auto now = [&] { return static_cast<double>(position_ + at) / rate_; };
    for (; piece != output.pieces.end() && piece->first_sample <= at; ++piece) {
      lines_.push_back({now(), now(), trimmed_line(piece->text)});
      has_sounded_ = false;
    }
    if (lines_.empty() || at == output.samples.size() || std::abs(output.samples[at]) < kFaintestSpeech) continue;
    lines_.back().end = now();
    if (!std::exchange(has_sounded_, true)) lines_.back().start = now();
  }
  position_ += output.samples.size();
}

std::vector<SpokenLine> LineTimer::take_finished() {
  std::vector<SpokenLine> finished = take_all();
  if (finished.empty()) return finished;
  lines_.push_back(std::move(finished.back()));
  finished.pop_back();
  return finished;
}

std::vector<SpokenLine> LineTimer::take_all() { return std::exchange(lines_, {}); }

SubtitleFile::SubtitleFile(const SubtitleOptions& options)
    : writer_(writer_for(options)), file_(options.path, /*size=*/0) {}

void SubtitleFile::add(const std::vector<SpokenLine>& lines, double offset) {
  for (const SpokenLine& line : lines) {
    if (!line.text.empty())
      writer_->add({.start = offset + line.start, .end = offset + line.end, .text = ' ' + line.text});
  }
  file_.write(writer_->take());
}

void SubtitleFile::finish(double duration) {
  writer_->finish({.end = duration});
  file_.write(writer_->take());
  file_.commit();
}

}  // namespace myna
