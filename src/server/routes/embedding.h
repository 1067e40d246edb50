#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/jobs/embedding.h"
#include "server/field.h"
#include "server/routes/api.h"

// What the protocols for embeddings share.
namespace myna::server {

inline constexpr std::size_t kMaxTexts = 2048;           // As OpenAI's.
inline constexpr std::size_t kMaxTextBytes = 256 << 10;  // Tokenizing one is a single step of the scheduler.

void check_texts(const Field& field, std::span<const std::string> texts);  // Against those limits.
void normalize(std::span<float> values);                                   // To a length of 1.

// Waits for them, and counts them towards the metrics.
std::vector<Embedding> compute_embeddings(const Api& api, const Request& request, std::shared_ptr<LoadedEmbedder> model,
                                          std::vector<EmbeddingInput> inputs);

// OpenAI's list, in the `encoding_format` and the `dimensions` that the fields ask for.
Response embeddings_response(const Request& request, const Field& fields, const LoadedEmbedder& model,
                             std::vector<Embedding> embeddings);

}  // namespace myna::server
