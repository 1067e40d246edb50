#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "llm/models/control_vectors.h"
#include "nn/decoder_stack.h"
#include "text/sampling/sampling_options.h"
#include "text/tokenizer/tokenizer.h"

namespace myna {

struct AdapterFile {
  std::filesystem::path path;  // A GGUF adapter, or a PEFT folder.
  float scale = 1;
};

class LaterLayers;
struct DraftHead;

// The share of a model that one device holds. The default is all of it; llm/split/placement.h chooses others.
struct ModelPart {
  int first_layer = 0;
  int end_layer = std::numeric_limits<int>::max();
  bool has_ends = true;                // The embedding and the output layer.
  std::shared_ptr<LaterLayers> later;  // For the part with the ends, the layers from `end_layer` on.
};

struct LoadOptions {
  Precision precision = Precision::int8;  // For weights that the file does not hold quantized.
  int context = 0;                        // The longest wanted, where that changes the model (LongRoPE). 0: its own.
  std::vector<AdapterFile> adapters;
  ModelPart part;
  ControlVectors control;
};

// How much of a stack there is up to the end of one of its layers.
struct LayerEnd {
  int sublayers = 0;
  StateLayout state;
};

// From tokens to logits.
struct LanguageNetwork {
  // The last hidden state of each of the batch's rows. Of a split model, it has yet to pass the `later` layers.
  Tensor operator()(Ops& ops, const StackBatch& batch, std::span<const int> tokens, const StackTaps& taps = {}) const;
  Tensor logits(Ops& ops, Tensor hidden) const;

  int width() const { return final_norm.scale.columns; }
  int row_width() const { return width() + stack.carried_width; }  // Of a hidden state.
  int vocabulary_size() const { return output.weights->outputs; }

  Matrix embedding;
  float embedding_scale = 1;
  float residual_scale = 1;  // The stack holds the residual stream divided by this. Its taps give the stream itself.
  Buffer positions;          // Learned, or empty.

  // Optional. From the tokens and their embeddings, it fills the columns that the stack carries.
  std::function<void(Ops& ops, std::span<const int> tokens, Tensor x, Tensor carried)> fill_carried;
  DecoderStack stack;
  std::vector<LayerEnd> layer_ends;  // Of the layers that this part has.
  Norm final_norm;
  Linear output;
  float logit_scale = 1;
  float logit_cap = 0;  // As AttentionOptions::soft_cap.
  int context_length = 0;
  int layers = 0;                      // Of the whole model.
  std::vector<float> adapter_scales;   // As the adapters were loaded.
  std::shared_ptr<LaterLayers> later;  // Null unless the model is split.

  // The last layer at which a later part may begin. Layers after it read keys and values that it or later ones write.
  int last_boundary = std::numeric_limits<int>::max();

  std::uint64_t fingerprint = 0;  // See fingerprint.h.

  bool file_has_head = false;             // The model's own files hold a head that `add_own_head` can load.
  std::shared_ptr<const DraftHead> head;  // Optional. The stack's state includes its keys and values.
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
