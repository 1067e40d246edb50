#pragma once

#include "formats/converted_model.h"
#include "llm/models/checkpoint.h"

namespace myna {

// A BERT embedder or reranker from a Hugging Face folder. It is loaded on `ops` first, which checks it.
ConvertedModel convert_bert(Ops& ops, const Checkpoint& checkpoint);

}  // namespace myna
