#pragma once

#include <optional>

namespace myna {

// The tokens with which a model was trained to fill in the middle of a text.
struct InfillTokens {
  int prefix = 0, suffix = 0;           // Each comes before that part of the text.
  std::optional<int> middle;            // Without it the suffix comes first, and the model continues the prefix.
  std::optional<int> repository, file;  // Each comes before a name.

  bool operator==(const InfillTokens&) const = default;
};

}  // namespace myna
