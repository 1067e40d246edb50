#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace myna {

// A multiple-choice question, worded as the model reads it.
struct ChoiceQuestion {
  std::string context;
  std::vector<std::string> choices;  // Each continues the context, after a space. None is empty.
  int answer = 0;                    // The index of the right one.
  int line = 0;                      // Of its file.
};

// Reads JSON Lines in the form of HellaSwag, ARC or MMLU, or with a "question", its "choices" and the "answer". The
// wording is that of lm-evaluation-harness without examples. An error names the line.
std::vector<ChoiceQuestion> parse_questions(std::string_view text);

}  // namespace myna
