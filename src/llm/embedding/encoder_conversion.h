#pragma once

#include "formats/converted_model.h"
#include "llm/models/checkpoint.h"

namespace myna {

// A folder's BERT, RoBERTa or ModernBERT. `ops` only checks the weights' shapes.
ConvertedModel convert_encoder(Ops& ops, const Checkpoint& checkpoint);

// Completes a converted language model that is an embedder with its pooling.
void add_embedding_recipe(const Checkpoint& checkpoint, ConvertedModel& model);

}  // namespace myna
