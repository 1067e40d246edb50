#include "quantize/evaluation/questions.h"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/client_json.h"
#include "formats/excerpt.h"
#include "text/chat/markers.h"
#include "text/chat/tool_schemas.h"
#include "text/utf8.h"

namespace myna {
namespace {

using chat::member;
using chat::replace_all;
using Json = nlohmann::ordered_json;
using Texts = std::vector<std::string>;

constexpr std::size_t kMaxChoices = 26;  // One for each letter.

// A choice such as 4 may have been saved as a number.
std::string text_of(const Json& value, std::string_view what) {
  require(value.is_string() || value.is_number(), "expected a text as {}, found {}", what,
          value.is_null() ? "none" : value.type_name());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string text_at(const Json& object, const char* key) { return text_of(member(object, key), excerpt(key)); }

// The elements of `list`, or their members of the name `key`.
Texts choices_of(const Json& list, const char* key = nullptr) {
  require(list.is_array() && list.size() >= 2 && list.size() <= kMaxChoices, "expected an array of 2 to {} choices",
          kMaxChoices);
  Texts texts;
  for (const Json& item : list) texts.push_back(key != nullptr ? text_at(item, key) : text_of(item, "a choice"));
  return texts;
}

// The names of that many choices, such as A, B and C.
Texts letters_for(std::size_t count) {
  Texts letters;
  for (std::size_t i = 0; i < count; ++i) letters.emplace_back(1, static_cast<char>('A' + i));
  return letters;
}

Texts indices_for(std::size_t count) {
  Texts indices;
  for (std::size_t i = 0; i < count; ++i) indices.push_back(std::to_string(i));
  return indices;
}

// `namings` has each way in which the answer may name the choices. They must not disagree.
int answer_among(const std::string& answer, const std::vector<Texts>& namings) {
  require(!answer.empty(), "the question has no answer, as in a test set whose answers are withheld");
  int index = -1;
  for (const Texts& names : namings) {
    const auto found = static_cast<int>(std::ranges::find(names, answer) - names.begin());
    if (found == std::ssize(names)) continue;
    require(index < 0 || index == found,
            "the answer {} could mean choice {} or choice {}; give the choices as texts, and it as a number from 0",
            excerpt(answer), index, found);
    index = found;
  }
  require(index >= 0, "the answer {} names none of the {} choices", excerpt(answer), namings.front().size());
  return index;
}

// A number is an index, unless choices are numbers too. A text is a choice itself, its letter, or its index.
int answer_of(const Json& record, const Texts& choices) {
  const std::string answer = text_at(record, "answer");
  const bool is_index =
      member(record, "answer").is_number() && std::ranges::none_of(member(record, "choices"), &Json::is_number);
  if (is_index) return answer_among(answer, {indices_for(choices.size())});
  return answer_among(answer, {choices, letters_for(choices.size()), indices_for(choices.size())});
}

std::string as_question(const std::string& text) { return fmt::format("Question: {}\nAnswer:", text); }

// HellaSwag's texts from wikiHow have tags such as [header] and [step].
std::string without_tags(std::string_view text) {
  const std::string titled = replace_all(trim(text), " [title]", ". ");
  std::string plain;
  std::string_view rest = titled;
  while (chat::contains(chat::after(rest, "["), "]")) {
    plain += chat::before(rest, "[");
    rest = chat::after(chat::after(rest, "["), "]");
  }
  return replace_all(plain.append(rest), "  ", " ");
}

ChoiceQuestion read_hellaswag(const Json& record) {
  std::string begun = lower_case(text_at(record, "ctx_b"));
  if (!begun.empty() && begun[0] >= 'a' && begun[0] <= 'z') begun[0] = static_cast<char>(std::toupper(begun[0]));
  ChoiceQuestion question{.context = without_tags(fmt::format("{}: {} {}", text_at(record, "activity_label"),
                                                              text_at(record, "ctx_a"), begun)),
                          .choices = choices_of(member(record, "endings"))};
  for (std::string& choice : question.choices) choice = without_tags(choice);
  const std::string label = record.contains("label") ? text_at(record, "label") : "";
  question.answer = answer_among(label, {indices_for(question.choices.size())});
  return question;
}

// Its authors' files have a list of choices within the question, and Hugging Face's have lists of texts and of labels.
ChoiceQuestion read_arc(const Json& record) {
  const Json& asked = member(record, "question");
  const bool is_nested = asked.is_object();
  const Json& given = member(is_nested ? asked : record, "choices");
  const auto column = [&](const char* key) {
    return is_nested ? choices_of(given, key) : choices_of(member(given, key));
  };
  const Texts choices = column("text"), labels = column("label");
  require(choices.size() == labels.size(), "there are {} choices but {} labels", choices.size(), labels.size());
  return {.context = as_question(is_nested ? text_at(asked, "stem") : text_at(record, "question")),
          .choices = choices,
          .answer = answer_among(text_at(record, "answerKey"), {labels})};
}

// The model is shown the choices, and answers with a letter.
ChoiceQuestion read_mmlu(const Json& record) {
  const Texts shown = choices_of(member(record, "choices"));
  ChoiceQuestion question{
      .context = fmt::format("The following are multiple choice questions (with answers) about {}.\n\n{}\n",
                             replace_all(text_at(record, "subject"), "_", " "), trim(text_at(record, "question"))),
      .choices = letters_for(shown.size()),
      .answer = answer_of(record, shown)};
  for (std::size_t i = 0; i < shown.size(); ++i)
    question.context += fmt::format("{}. {}\n", question.choices[i], shown[i]);
  question.context += "Answer:";
  return question;
}

ChoiceQuestion read_question(const Json& record) {
  require(record.is_object(), "expected an object, found {}", record.type_name());
  if (record.contains("endings")) return read_hellaswag(record);
  if (record.contains("answerKey")) return read_arc(record);
  if (record.contains("subject")) return read_mmlu(record);
  ChoiceQuestion question{.context = as_question(text_at(record, "question")),
                          .choices = choices_of(member(record, "choices"))};
  question.answer = answer_of(record, question.choices);
  return question;
}

}  // namespace

std::vector<ChoiceQuestion> parse_questions(std::string_view text) {
  require(!trim(text).starts_with('['), "expected JSON Lines, with an object on each line, found an array");
  std::vector<ChoiceQuestion> questions;
  for (int number = 1; !text.empty(); ++number, text = chat::after(text, "\n")) {
    const std::string_view line = trim(chat::before(text, "\n"));
    if (line.empty()) continue;
    try {
      ChoiceQuestion& question = questions.emplace_back(read_question(parse_client_json(line)));
      require(std::ranges::none_of(question.choices, &std::string::empty), "a choice is empty");
      question.line = number;
    } catch (const Error& error) {
      fail("line {}: {}", number, error.what());
    }
  }
  require(!questions.empty(), "there are no questions");
  return questions;
}

}  // namespace myna
