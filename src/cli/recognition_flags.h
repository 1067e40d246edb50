#pragma once

#include <vector>

#include "cli/flags.h"
#include "runtime/jobs/transcription.h"

namespace myna::cli {

// A command's own groups, and then those that say how its recording is recognised.
inline std::vector<FlagGroup> with_recognition_flags(TranscriptionRequest& request, std::vector<FlagGroup> groups) {
  groups.emplace_back("Transcription", bind_options(request.options, kTranscribeFields) +
                                           bind_options(request, kTranscriptionRequestFields));
  groups.emplace_back("Search", bind_options(request.options.search, kSearchFields));
  groups.emplace_back("Speech detection", bind_options(*request.options.vad, kVadFields).with_prefix("vad_"));
  return groups;
}

}  // namespace myna::cli
