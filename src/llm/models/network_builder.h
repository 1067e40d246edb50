#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "formats/model_settings.h"
#include "llm/models/language_model.h"
#include "llm/models/setting_keys.h"
#include "nn/gated_mlp.h"
#include "nn/rope.h"
#include "nn/self_attention.h"
#include "nn/weights.h"

namespace myna {

class NetworkBuilder;

// What an architecture builds a network from.
struct NetworkSource {
  Ops& ops;
  std::string_view architecture;
  ModelSettings settings;
  Weights weights;  // Under GGUF's names, whatever the format.
  int wanted_context = 0;
  int tokenizer_size = 0;      // The embedding is padded to it.
  bool mixes_formats = false;  // An adapter is in another format than the model.
  ModelPart part;

  // If set, it adds layers in place of the part's. A draft head is built so, since its layer is like the model's.
  std::function<void(NetworkBuilder& model, const std::function<void(int layer)>& add_sublayers)> add_other_layers;
};

// Whether the embedding is also the output layer. Some checkpoints then hold a second copy of it.
bool ties_embeddings(const NetworkSource& source);

struct ModelSizes {
  static constexpr int kMaxLayers = 1024;
  static constexpr int kMaxWidth = 1 << 18;
  static constexpr int kMaxHeads = 1024;
  static constexpr int kMaxTaps = 16;  // Of a causal convolution.

  static ModelSizes read(const ModelSettings& settings);  // By the names that most architectures use.
  static ModelSizes without_attention(const ModelSettings& settings, SettingKey epsilon);

  int layers = 0;
  int width = 0;
  int heads = 0;
  int key_heads = 0;
  int head_size = 0;
  int context = 0;
  float epsilon = 0;
  int guessing_layers = 0;  // Blocks after the `layers`, which guess further tokens. The network leaves them out.
};

// Reads `layers` and `guessing_layers` alone. GGUF counts the second among the first.
ModelSizes read_layer_counts(const ModelSettings& settings);

// For each layer, `window` if config.json's layer_types has it slide, or else 0. Without that list, `slides` says.
std::vector<int> windows_by_type(const ModelSettings& settings, int layers, int window,
                                 const std::function<bool(int layer)>& slides,
                                 std::string_view sliding = "sliding_attention");

// The same for the settings' own window. Without layer_types, their pattern says which layers slide: a flag for each
// layer, letters such as "LLLG", or the period at which global layers come.
std::vector<int> windows_by_pattern(const ModelSettings& settings, int layers, int usual_period);

// Where llama.cpp's converter moves a query's or a key's row, to make neighbours of the channels that turn together.
RowOrder paired_channels(int head_size);

struct ScaledRope {
  Rope rope;
  int context = 0;  // The longest that it serves.
};

struct AttentionForm {
  int rotary = 0;  // Among those added, or SelfAttention::kNoRotary.
  int window = 0;
  bool head_norms = false;
  bool output_gate = false;    // Each head's gate follows its query in one tensor.
  bool pairs_in_gguf = false;  // See `paired_channels`.
  bool always_paired = false;  // A folder's rows are in that order too.
};

// The parts that architectures are put together from, each bound to its weights. Sublayers run in the order of adding.
class NetworkBuilder {
 public:
  // Settings that change the arithmetic of related architectures are refused, unless `understood` has their keys.
  NetworkBuilder(const NetworkSource& source, const ModelSizes& sizes,
                 std::initializer_list<std::string_view> understood = {});

  const ModelSizes& sizes() const { return sizes_; }
  void for_each_layer(const std::function<void(int layer)>& add_sublayers);  // Of the part that is being built.
  Weights block(int layer) const { return source_.weights["blk"][layer]; }

  std::vector<int> windows(int window, const std::function<bool(int layer)>& slides) const {
    return windows_by_type(source_.settings, sizes_.layers, window, slides);
  }

  // Gemma and Qwen3.5 add 1 to a norm's scale, which in GGUF has been done.
  void count_norm_scales_from_one() { added_to_scales_ = source_.settings.is_gguf() ? 0 : 1; }
  void center_norms() { centers_norms_ = true; }         // They are layer norms without a shift, as in Cohere.
  void omit_first_norms() { has_first_norms_ = false; }  // Sublayers take the residual as it is, as in EXAONE 4.
  Norm norm(const Weights& weights, std::string_view name, int width) const;
  Norm norm(int layer, std::string_view name) const { return norm(block(layer), name, sizes_.width); }

  SelfAttention attention(int layer, const AttentionForm& form) const;
  GatedLayers gated_layers(int layer, Activation usual = Activation::silu) const;
  GatedLayers gated_layers(int layer, Activation usual, int hidden) const;  // Of another width than the settings'.
  GatedMlp gated_mlp(int layer) const { return {first_norm(layer, "ffn_norm"), gated_layers(layer)}; }

  // These return the rotary's index. The first two follow the settings, and only the second may turn part of a head.
  int add_rotary();
  int add_partial_rotary();
  int add_rotary(const Rope& rope);
  int add_scaled_rotary(const ScaledRope& scaled);  // It also sets the context.
  const Rotary& rotary(int index) const { return network_.stack.rotaries[index]; }

  void add(SelfAttention attention);  // It gives the layer its place in the cache.
  void add(Sublayer sublayer);
  CacheSlot reserve_cache(const PagedForm& form);
  int reserve_recurrent_floats(int count);  // Returns where they start in a sequence's state.

  // Adds the final norm, and the embedding and the output layer if the part has them.
  LanguageNetwork finish() { return finish(source_.weights, norm(source_.weights, "output_norm", sizes_.width)); }
  LanguageNetwork finish(const Weights& weights, Norm final_norm);

 private:
  Norm first_norm(int layer, std::string_view name) const { return has_first_norms_ ? norm(layer, name) : Norm(); }
  std::vector<JoinedPart> query_key_value(const Weights& weights, const AttentionForm& form) const;
  void add_ends(const Weights& weights);

  const NetworkSource& source_;
  ModelSizes sizes_;
  float added_to_scales_ = 0;
  bool centers_norms_ = false;
  bool has_first_norms_ = true;
  LanguageNetwork network_;
};

}  // namespace myna
