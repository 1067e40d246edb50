#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

// A phrase is what a network says in one go. This appends a sentence of phonemes and punctuation to `phrases`, in parts
// if it is longer than `limit`. A sentence with nothing to pronounce gives none.
void add_phrases(std::u32string_view sentence, std::size_t limit, std::vector<std::u32string>& phrases);

}  // namespace myna
