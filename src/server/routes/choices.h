#pragma once

#include <memory>
#include <vector>

#include "server/field.h"
#include "server/routes/generation.h"

// The list of choices with which OpenAI's chat and completions both answer.
namespace myna::server {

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

}  // namespace myna::server
