#pragma once

#include <vector>

#include "asr/edits/text_edits.h"
#include "asr/output/writer.h"
#include "asr/saved/read.h"
#include "asr/saved/renaming.h"

namespace myna {

// All that a caller can ask of a saved transcript, apart from the format.
struct ConversionOptions {
  TextEdits edits;
  CueLayout cues;
  bool recut = false;
  std::vector<Renaming> renamings;
};

inline constexpr std::tuple kRenamingFields{
    field("rename", &ConversionOptions::renamings,
          rule::Each{rule::Custom<Renaming>{OptionType::text, "WHO=NAME", "a speaker and a name, such as 1=Ada",
                                            parse_renaming}},
          "Name the speaker who has this number or name, as in 1=Ada. Speakers with one name become one")};

inline constexpr std::tuple kConversionFields{
    field("recut", &ConversionOptions::recut, rule::Switch(),
          "Cut the cues of SRT or WebVTT anew, as any change to the layout of subtitles also does")};

Options conversion_options(ConversionOptions& options);

// Edits the transcript's text and speakers, and gives the options to write it with.
OutputOptions prepare_conversion(SavedTranscript& saved, const ConversionOptions& options);

}  // namespace myna
