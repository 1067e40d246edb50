#pragma once

#include "asr/edits/text_edits.h"
#include "asr/output/writer.h"
#include "asr/saved/read.h"

namespace myna {

// All that a caller can ask of a saved transcript, apart from the format.
struct ConversionOptions {
  TextEdits edits;
  CueLayout cues;
  bool recut = false;
};

inline constexpr std::tuple kConversionFields{
    field("recut", &ConversionOptions::recut, rule::Switch(),
          "Cut the cues of SRT or WebVTT anew, as any change to the layout of subtitles also does")};

Options conversion_options(ConversionOptions& options);

// Edits the transcript's text, and gives the options to write it with.
OutputOptions prepare_conversion(SavedTranscript& saved, const ConversionOptions& options);

}  // namespace myna
