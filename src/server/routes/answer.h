#pragma once

#include <vector>

#include "llm/chat/chat.h"
#include "server/field.h"
#include "server/routes/api.h"

namespace myna::server {

// Sets the sampling, the length, the stop strings, the adapters, and the schema or grammar, from the fields that
// OpenAI's API and llama-server give them. It refuses by name those of llama-server's that Myna cannot honour. What the
// request leaves out is as the operator says, or else as the model recommends.
void read_answer(const Api& api, const Request& request, const Field& fields, const LoadedLanguageModel& model,
                 ChatRequest& answer);

void read_alternatives(const Field& count, GenerationOptions& options);  // As llama-server's `n_probs`: 0 is none.

// From a list of {"id", "scale"}. An adapter that it leaves out is off.
std::vector<float> read_adapter_scales(const Field& list, const ModelSpec& model);

void refuse_reasoning_budget(const Field& fields);  // For a plain completion.

}  // namespace myna::server
