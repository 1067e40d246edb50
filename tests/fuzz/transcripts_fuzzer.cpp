// An input is a saved transcript, and after a § a glossary.
#include <algorithm>
#include <string>

#include "asr/saved/conversion.h"
#include "target.h"
#include "text/utf8.h"

namespace myna::fuzz {
namespace {

std::string written(const FormatInfo& format, const SavedTranscript& saved, const OutputOptions& options) {
  const auto writer = format.make_writer(options);
  for (const Segment& segment : saved.segments) writer->add(segment);
  writer->finish(saved.summary);
  return writer->take();
}

}  // namespace

void try_input(std::string_view input) {
  const std::string_view text = take_part(input);
  ConversionOptions options{.edits = {.paragraphs = input.size() % 2 == 0}};
  succeeds([&] { options.edits.glossary = parse_glossary(input).value(); });
  SavedTranscript saved;
  OutputOptions writing;
  const bool is_read = succeeds([&] {
    saved = read_transcript(text);
    writing = prepare_conversion(saved, options);
  });
  if (!is_read) return;

  check(std::ranges::is_sorted(saved.segments, {}, &Segment::start), "segments are in order");
  for (const Segment& segment : saved.segments) {
    check(is_valid_utf8(segment.text) && !trim(segment.text).empty(), "a segment has text");
    check(segment.start >= 0 && segment.start <= segment.end, "a segment does not end before it starts");
  }
  for (const FormatInfo& format : transcript_formats()) {
    const std::string file = written(format, saved, writing);
    check(is_valid_utf8(file), "every format is UTF-8");
    if (format.format != TranscriptFormat::json) continue;
    check(read_transcript(file).segments.size() == saved.segments.size(), "JSON that was written can be read");
  }
}

}  // namespace myna::fuzz
