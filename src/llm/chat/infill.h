#pragma once

#include <string>
#include <vector>

#include "core/warning.h"
#include "text/tokenizer/tokenizer.h"

// Fill-in-the-middle: a prompt that shows a model the text on both sides of a gap.
namespace myna {

// Every text here is a user's, so a special token that is spelled in it stays text.
struct InfillRequest {
  struct File {
    std::string name, text;
  };

  std::string prefix, suffix;
  std::vector<File> files;    // Others of the project, the least relevant first.
  bool suffix_first = false;  // For a model that was trained in both orders.
};

// Throws if the model has no tokens for it, and PromptTooLong if the prompt leaves no room in `context`.
std::vector<int> encode_infill(const Tokenizer& tokenizer, const InfillRequest& request, int context);

// The same, but what would take more than `most_tokens` is left out, with a warning: the first files, and then the text
// that is farthest from the gap.
std::vector<int> encode_infill_within(const Tokenizer& tokenizer, const InfillRequest& request, int most_tokens,
                                      const WarningSink& warn);

}  // namespace myna
