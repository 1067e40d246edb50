#include <algorithm>

#include "core/error.h"
#include "llm/models/heads/heads.h"

// Gemma 4's assistant: a few narrow Gemma layers with no keys or values of their own. Each reads those of the model's
// last layer of its kind, local or global. Its clusters of tokens, which only spare some logits, are not used.
namespace myna {
namespace {

constexpr SettingKey kBackboneWidth{"backbone_hidden_size", "embedding_length_out"};

struct AssistantSizes {
  int width = 0;
  int heads = 0;
  float epsilon = 0;
};

// Gemma 4 has two rotaries: that of its global layers, and then that of its local ones.
SelfAttention assistant_attention(const Checkpoint& checkpoint, const Weights& block, const AssistantSizes& sizes,
                                  bool is_local, const LanguageNetwork& model) {
  const auto [width, heads, epsilon] = sizes;
  const int size = block.rows("attn_q_norm.weight", CacheShape::kMaxHeadSize);
  const std::vector<PagedGroup>& groups = model.stack.state.groups;
  const auto group = std::ranges::find_if(groups, [&](const PagedGroup& tried) {
    return (tried.form.window > 0) == is_local && tried.form.key_size == size && sizes.heads % tried.form.heads == 0;
  });
  require(group != groups.end() && model.stack.rotaries.size() == 2,
          "{} drafts for a Gemma 4 whose {} heads have size {}, which this model is not", checkpoint.file.name,
          is_local ? "local" : "global", size);
  return {.norm = block.rms_norm("attn_norm", width, epsilon),
          .qkv = block.linear("attn_q", {width, heads * size, Bias::if_stored}),
          .query_norm = block.rms_norm("attn_q_norm", size, epsilon),
          .out = block.linear("attn_output", {heads * size, width, Bias::if_stored}),
          .post_norm = block.rms_norm("post_attention_norm", width, epsilon),
          .rotary = is_local ? 1 : 0,
          .form = group->form,
          .slot = {static_cast<int>(group - groups.begin()), group->layers - 1},
          .borrows_keys = true,
          .score_scale = 1};
}

GatedMlp assistant_mlp(const Weights& block, const AssistantSizes& sizes) {
  const int hidden = block.rows("ffn_up.weight", ModelSizes::kMaxWidth);
  return {.norm = block.rms_norm("ffn_norm", sizes.width, sizes.epsilon),
          .layers = {.gate = block.linear("ffn_gate", {sizes.width, hidden, Bias::none}),
                     .up = block.linear("ffn_up", {sizes.width, hidden, Bias::none}),
                     .down = block.linear("ffn_down", {hidden, sizes.width, Bias::none}),
                     .activation = Activation::gelu_tanh},
          .post_norm = block.rms_norm("post_ffw_norm", sizes.width, sizes.epsilon)};
}

}  // namespace

bool is_gemma4_assistant(const Checkpoint& checkpoint) {
  return checkpoint.architecture == "gemma4-assistant" || checkpoint.settings.has({kBackboneWidth.json});
}

DraftHead read_gemma4_assistant(Ops& ops, const Checkpoint& checkpoint, const LoadOptions& options,
                                const LanguageNetwork& model) {
  Architecture architecture = gemma4_architecture();
  architecture.tensor_names.insert(architecture.tensor_names.end(), {{"pre_projection", "nextn.pre_projection"},
                                                                     {"post_projection", "nextn.post_projection"}});
  const NetworkSource source = model_source(ops, checkpoint, architecture, options.precision);
  const ModelSettings& settings = source.settings;
  const Weights& weights = source.weights;
  require_suits(checkpoint, "width", settings.count(kBackboneWidth), model.width());
  const AssistantSizes sizes{settings.count(keys::kWidth, {}, ModelSizes::kMaxWidth),
                             settings.count(keys::kHeads, {}, ModelSizes::kMaxHeads),
                             static_cast<float>(settings.positive(keys::kRmsEpsilon, 1e-6))};
  const std::string_view output = weights.has("output.weight") ? "output.weight" : "token_embd.weight";
  const int logits = weights.rows(output, model.vocabulary_size());

  DraftHead head{
      .state_norm = model.final_norm,
      .embedding = model.embedding,
      .embedding_scale = model.embedding_scale,
      .stack = {.rotaries = model.stack.rotaries, .state = model.stack.state, .carried_width = 2 * model.width()},
      .has_own_keys = false,
      .final_norm = weights.rms_norm("output_norm", sizes.width, sizes.epsilon),
      .output = {weights.matrix(output, logits, sizes.width)},
      .feature_projection = weights.linear("nextn.post_projection", {sizes.width, model.width(), Bias::none})};
  std::vector<Sublayer>& sublayers = head.stack.sublayers;
  sublayers.push_back(
      projection_of_carried(weights.linear("nextn.pre_projection", {2 * model.width(), sizes.width, Bias::none})));
  const int layers = settings.count(keys::kLayers, {}, ModelSizes::kMaxLayers);
  const std::vector<int> windows = windows_by_pattern(settings, layers, layers);
  for (int layer = 0; layer < layers; ++layer) {
    const Weights block = weights["blk"][layer];
    sublayers.emplace_back(assistant_attention(checkpoint, block, sizes, windows[layer] > 0, model));
    sublayers.emplace_back(assistant_mlp(block, sizes));
    sublayers.emplace_back([scale = block.floats("layer_output_scale.weight", {1}).front()](
                               Ops& running, const StackContext& /*context*/, Tensor x) { running.scale(x, scale); });
  }
  for (const std::string_view unused : {"masked_emb", "rope_freqs.", "token_embd."}) weights.ignore(unused);
  weights.require_all_used();
  return head;
}

}  // namespace myna
