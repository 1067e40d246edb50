#pragma once

#include <filesystem>
#include <functional>

namespace myna {

// OpenAI's own checkpoints hold no vocabulary, and the engine downloads nothing. So its caller may give it this, which
// returns a folder with the vocab.json of the multilingual or of the English-only models. It may be empty.
using VocabularySource = std::function<std::filesystem::path(bool multilingual)>;

}  // namespace myna
