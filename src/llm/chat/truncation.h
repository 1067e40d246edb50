#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "llm/generation/generator.h"

// Leaving out the oldest turns of a conversation that has filled its context.
namespace myna {

// The tokens that truncating keeps free. A prompt that only just fitted would have its answer cut short.
int room_for_answer(const GenerationOptions& options, int context);

// The first of `cuts` places to begin a conversation from which its prompt has at most `most_tokens`, or else the last.
// Later places give shorter prompts. It tries them from the end, so its work does not grow with what is left out.
int first_cut_within(int cuts, int most_tokens, const std::function<int(int cut)>& length_from);

// The newest of `messages`, whose prompt has at most `most_tokens` by `length_of`, or else the fewest that can be
// answered. System messages stay, a call stays with its results, and those stay with the request that led to them.
// Up to half of the room is left free, and the cut falls where it will mostly fall again when the conversation has
// grown, so a cached prefix serves many turns even if the client sends every message each time.
nlohmann::ordered_json newest_messages(const nlohmann::ordered_json& messages, int most_tokens,
                                       const std::function<int(const nlohmann::ordered_json&)>& length_of);

}  // namespace myna
