#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "asr/saved/read.h"

namespace myna {

struct Renaming {
  std::string speaker;  // The present name, or else the number from 1.
  std::string name;
};

std::optional<Renaming> parse_renaming(std::string_view text);  // "1=Ada"

// Renames all at once, so two names can be swapped. Speakers who end up with one name become one speaker. Throws an
// OptionError if the transcript has no such speaker, or if one is given two names.
void rename_speakers(SavedTranscript& saved, std::span<const Renaming> renamings);

}  // namespace myna
