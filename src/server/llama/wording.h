#pragma once

#include <span>

#include "runtime/jobs/generation.h"
#include "server/json.h"

// The parts of answers that llama-server has on several routes.
namespace myna::server::llama {

// In the form of llama.cpp's own, "bNUMBER-COMMIT", which clients parse.
extern const char* const kBuild;

inline constexpr std::uint64_t kRandomSeed = 0xFFFFFFFF;

Json timings(const GenerationUsage& usage);
Json prompt_progress(const GenerationUsage& usage);
bool is_progress(const GenerationUpdate& update);  // It only tells how much of the prompt has been read.

Json generation_settings(const GenerationOptions& options);

// Each token with its alternatives: under "prob" if `are_final`, and otherwise under "logprob".
Json completion_probabilities(const Tokenizer& tokenizer, std::span<const GeneratedToken> tokens, bool are_final);

// The answer of /completion for a whole text, without its tokens. Other routes have it as `__verbose`.
Json whole_completion(const LoadedLanguageModel& model, const ChatPrompt& prompt, const GenerationUpdate& text);

}  // namespace myna::server::llama
