// An input is a script in plain text, and after a § what was heard.
#include <algorithm>
#include <string>

#include "asr/align/aligner.h"
#include "target.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna::fuzz {
namespace {

// Each word takes a third of a second, and a second space is a pause.
Segment heard_as(std::string_view text) {
  Segment heard;
  for (const std::string& word : split(text, ' ')) {
    if (!trim(word).empty()) heard.words.push_back({' ' + word, heard.end, heard.end + 0.33, 0.8F});
    heard.end += 0.33;
  }
  return heard;
}

}  // namespace

void try_input(std::string_view input) {
  const std::string text = valid_utf8(take_part(input));
  const Segment heard = heard_as(valid_utf8(input));
  Script script;
  AlignedScript aligned;
  const bool is_aligned = succeeds([&] {
    script = read_plain_script(text);
    script.has_cues = input.size() % 2 == 0;
    aligned = align_script(script, {&heard, 1}, {0, heard.end}, {});
  });
  if (!is_aligned) return;

  std::string given, kept;
  for (const Segment& segment : script.segments) given += segment.text;
  check(std::ranges::is_sorted(aligned.segments, {}, &Segment::start), "segments are in order");
  for (const Segment& segment : aligned.segments) {
    check(segment.start >= 0 && segment.start <= segment.end, "a segment does not end before it starts");
    if (segment.mismatch != Mismatch::not_in_text) kept += segment.text;
  }
  check(kept == given, "the script's text is kept");
}

}  // namespace myna::fuzz
