#include <algorithm>
#include <array>

#include "core/error.h"
#include "formats/draft_vocabulary.h"
#include "llm/models/heads/heads.h"

// EAGLE-3 (arXiv 2503.01840): one Llama block, whose attention reads the token's embedding beside the features. Those
// start as a projection of the inputs of three of the model's layers. Its logits cover only the commonest tokens.
namespace myna {
namespace {

constexpr auto kEagleNames = std::to_array<Replacement>(
    {{"midlayer.", "layers.0."}, {"hidden_norm", "attn_norm_2"}, {"input_norm", "enc.output_norm"}});

std::vector<int> tapped_sublayers(const ModelSettings& settings, const LanguageNetwork& model) {
  constexpr int kMostTaps = 8;
  const SettingKey key{"eagle_aux_hidden_state_layer_ids", "target_layers"};
  const ModelSettings lifted = settings.lifting("eagle_config");
  const std::vector<std::int64_t> layers = lifted.has(key)
                                               ? lifted.integers(key, kMostTaps)
                                               : std::vector<std::int64_t>{2, model.layers / 2, model.layers - 3};
  std::vector<int> sublayers;
  for (const std::int64_t layer : layers) {
    require(layer >= 0 && layer <= model.layers, "{} reads the model's layer {}, but that has only {}", settings.file(),
            layer, model.layers);
    sublayers.push_back(layer == 0 ? 0 : model.layer_ends[layer - 1].sublayers);
  }
  return sublayers;
}

// GGUF lists the tokens, and transformers how far each lies from its logit.
std::vector<int> read_vocabulary(const Checkpoint& checkpoint, int logits, int of_model) {
  const ModelFile& file = checkpoint.file;
  if (!file.has(kDraftVocabulary)) {
    require_suits(checkpoint, "number of tokens", logits, of_model);
    return {};
  }
  const std::vector<std::int64_t>& listed = file.integers(kDraftVocabulary);
  require(std::ssize(listed) == logits, "{}: d2t lists {} tokens, expected {}", file.name, listed.size(), logits);
  std::vector<int> tokens;
  for (const std::int64_t value : listed) {
    const std::int64_t base = checkpoint.is_gguf() ? 0 : std::ssize(tokens);
    require(value >= -base && value < of_model - base, "{} drafts tokens beyond the model's {}", file.name, of_model);
    tokens.push_back(static_cast<int>(base + value));
  }
  return tokens;
}

Matrix read_embedding(const Checkpoint& checkpoint, const Weights& weights, int width, const LanguageNetwork& model) {
  if (!weights.has("token_embd.weight")) {
    require_suits(checkpoint, "width", width, model.width());
    return model.embedding;
  }
  const int rows = weights.rows("token_embd.weight", ModelSettings::kMaxCount);
  return weights.matrix("token_embd.weight", rows, width, std::max(0, model.embedding->outputs - rows));
}

struct EagleAttention {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const {
    if (starts_normalized) ops.copy(context.carried.slice_columns(x.columns, x.columns), x);
    ops.add_linear(x, attention.attend(ops, context, context.carried), attention.out);
  }

  SelfAttention attention;
  bool starts_normalized = false;  // The residual stream starts as the features after their norm.
};

SelfAttention eagle_attention(NetworkBuilder& builder) {
  const ModelSizes& sizes = builder.sizes();
  const int queries = sizes.heads * sizes.head_size, keys = sizes.key_heads * sizes.head_size;
  const RowOrder in_gguf = paired_channels(sizes.head_size);
  const PagedForm form{.heads = sizes.key_heads, .key_size = sizes.head_size};
  return {.qkv = builder.block(0).joined_linear(2 * sizes.width, {{"attn_q", queries, Bias::if_stored, {}, in_gguf},
                                                                  {"attn_k", keys, Bias::if_stored, {}, in_gguf},
                                                                  {"attn_v", keys, Bias::if_stored}}),
          .out = builder.block(0).linear("attn_output", {queries, sizes.width, Bias::if_stored}),
          .rotary = builder.add_rotary(),
          .form = form,
          .slot = builder.reserve_cache(form)};
}

}  // namespace

bool is_eagle3(const Checkpoint& checkpoint) {
  return checkpoint.architecture == "eagle3" || checkpoint.settings.has({"draft_vocab_size"});
}

DraftHead read_eagle3(Ops& ops, const Checkpoint& checkpoint, const LoadOptions& options,
                      const LanguageNetwork& model) {
  NetworkSource source =
      model_source(ops, checkpoint, {.tensor_names = {kEagleNames.begin(), kEagleNames.end()}}, options.precision);
  source.part.has_ends = false;
  const ModelSettings& settings = source.settings;
  const Weights& weights = source.weights;
  NetworkBuilder builder(source, ModelSizes::read(settings));
  const int width = builder.sizes().width;
  require_suits(checkpoint, "width", settings.count({"target_hidden_size", "target_hidden_size"}, width),
                model.width());

  DraftHead head{.taps = tapped_sublayers(settings, model),
                 .embedding = read_embedding(checkpoint, weights, width, model),
                 .embedding_norm = builder.norm(0, "attn_norm"),
                 .feature_norm = builder.norm(0, "attn_norm_2"),
                 .output = model.output,
                 .features_are_residual = true};
  const int states = static_cast<int>(head.taps.size()) * model.width();
  if (weights.has("enc.output_norm.weight")) head.state_norm = builder.norm(weights, "enc.output_norm", states);
  head.state_projection = weights.linear("fc", {states, width, Bias::if_stored});
  if (weights.has("output.weight"))
    head.output =
        weights.linear("output", {width, weights.rows("output.weight", ModelSettings::kMaxCount), Bias::none});
  require_suits(checkpoint, "width", width, head.output.weights->inputs);
  head.vocabulary = read_vocabulary(checkpoint, head.output.weights->outputs, model.vocabulary_size());

  continue_cache(model, builder);
  builder.add(
      EagleAttention{eagle_attention(builder), settings.flag({"norm_before_residual", "norm_before_residual"})});
  builder.add(builder.gated_mlp(0));
  adopt_layers(builder.finish(), 2 * width, head);
  weights.require_all_used();
  return head;
}

}  // namespace myna
