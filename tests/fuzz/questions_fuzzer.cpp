#include <algorithm>
#include <string>

#include "quantize/evaluation/questions.h"
#include "target.h"
#include "text/tokenizer/world_vocabulary.h"

namespace myna::fuzz {

// The input is tried as two kinds of file with a record on each line: questions, and RWKV's vocabulary.
void try_input(std::string_view input) {
  succeeds([&] {
    for (const ChoiceQuestion& question : parse_questions(input)) {
      check(question.answer >= 0 && question.answer < std::ssize(question.choices), "the answer is one of the choices");
      check(std::ranges::none_of(question.choices, &std::string::empty), "no choice is empty");
    }
  });
  succeeds([&] { check(parse_world_vocabulary(input).front().empty(), "no line has id 0"); });
  succeeds([&] { check(unescaped_bytes(input).size() <= input.size(), "an escape is longer than its byte"); });
  check(unescaped_bytes(escaped_bytes(input)) == input, "any bytes come back from their escapes");
}

}  // namespace myna::fuzz
