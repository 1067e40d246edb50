#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nn/decoder_stack.h"
#include "text/sampling/sampling_options.h"
#include "text/tokenizer/tokenizer.h"

namespace myna {

struct AdapterFile {
  std::filesystem::path path;  // A GGUF adapter, or a PEFT folder.
  float scale = 1;
};

struct LoadOptions {
  Precision precision = Precision::int8;  // For weights that the file does not hold quantized.
  int context = 0;                        // The longest wanted, where that changes the model (LongRoPE). 0: its own.
  std::vector<AdapterFile> adapters;
};

// From tokens to logits.
struct LanguageNetwork {
  // The last hidden state of each of the batch's rows.
  Tensor operator()(Ops& ops, const StackBatch& batch, std::span<const int> tokens) const;
  Tensor logits(Ops& ops, Tensor hidden) const;

  int vocabulary_size() const { return output.weights->outputs; }

  Matrix embedding;
  float embedding_scale = 1;
  Buffer positions;  // Learned, or empty.
  DecoderStack stack;
  Norm final_norm;
  Linear output;
  int context_length = 0;
};

// A loaded model. It never changes, so any number of generators may share it.
struct LanguageModel {
  std::string architecture;
  Tokenizer tokenizer;
  SamplingOptions sampling;  // What the model's files recommend.
  LanguageNetwork network;
};

// `path` is a GGUF file or a Hugging Face folder. An architecture that Myna lacks is refused by name.
LanguageModel load_language_model(Ops& ops, const std::filesystem::path& path, const LoadOptions& options = {});

// The same without the tokenizer, which the files then need not have.
LanguageNetwork load_language_network(Ops& ops, const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace myna
