#include "asr/saved/conversion.h"

#include <algorithm>

namespace myna {

Options conversion_options(ConversionOptions& options) {
  return bind_options(options.edits, kTextEditFields) + bind_options(options, kRenamingFields) +
         bind_options(options.cues, kCueFields) + bind_options(options, kConversionFields);
}

OutputOptions prepare_conversion(SavedTranscript& saved, const ConversionOptions& options) {
  rename_speakers(saved, options.renamings);
  options.edits.apply(saved.segments);
  return {.name = saved.name,
          .speakers = std::ranges::any_of(saved.segments, [](const Segment& one) { return one.speaker.has_value(); }),
          .words = saved.has_words,
          .paragraphs = options.edits.paragraphs,
          .keeps_cues = saved.is_subtitles && !options.recut && options.cues == CueLayout(),
          .cues = options.cues};
}

}  // namespace myna
