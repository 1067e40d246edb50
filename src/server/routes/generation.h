#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/jobs/generation.h"
#include "server/field.h"
#include "server/routes/api.h"

// What chat and completions share.
namespace myna::server {

inline constexpr int kMaxChoices = 64;  // Of one request.
inline constexpr int kMaxAlternatives = 20;

// Tokenizing takes dozens of times a text's size, so large requests do it one at a time, while they hold this.
[[nodiscard]] std::unique_lock<std::mutex> turn_to_tokenize(const Request& request);

// Sets the sampling, the length, the stop strings, and the schema or grammar. What the request leaves out of the
// sampling is as the model recommends.
void read_answer(const Request& request, const Field& fields, const LanguageModel& model, ChatRequest& answer);

// How a route words its choices.
class ChoiceWriter {
 public:
  virtual ~ChoiceWriter() = default;

  virtual const char* id_prefix() const = 0;
  virtual const char* object(bool is_streamed) const = 0;

  // What follows "index" in a choice: for one update of a stream, or for all the updates of a text joined.
  virtual Json piece(const GenerationUpdate& update) = 0;
  virtual Json whole(const GenerationUpdate& update) = 0;
};

// Generates `n` texts for each prompt, and answers at once or as a stream.
Response respond_with_choices(const Api& api, const Request& request, const Field& fields,
                              const std::shared_ptr<LoadedLanguageModel>& model, const std::vector<ChatPrompt>& prompts,
                              const std::shared_ptr<ChoiceWriter>& writer);

int choices_per_prompt(const Field& fields);

std::string_view token_text(const Tokenizer& tokenizer, int id);
double json_safe(float log_probability);  // JSON has no infinity.

}  // namespace myna::server
