#include <algorithm>

#include "llm/models/architectures/architectures.h"
#include "llm/models/expert_weights.h"

// Qwen2 and 2.5 are Llama with biases in attention. Qwen3 has norms on its heads instead, and may have experts.
namespace myna {
namespace {

constexpr SettingKey kNormalizeShares{"norm_topk_prob", "expert_weights_norm"};

std::vector<int> layer_windows(const NetworkSource& source, const NetworkBuilder& model) {
  const ModelSettings& settings = source.settings;
  const int window = settings.flag({"use_sliding_window"}) ? settings.count_or_zero({"sliding_window"}) : 0;
  const int first_sliding = source.architecture == "qwen3_moe" ? 0 : settings.count_or_zero({"max_window_layers"});
  return model.windows(window, [&](int layer) { return layer >= first_sliding; });
}

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  NetworkBuilder model(source, ModelSizes::read(settings));
  const int rotary = model.add_rotary();
  const bool head_norms = source.architecture != "qwen2";
  const std::vector<int> windows = layer_windows(source, model);
  const ExpertForm experts{.renormalize = settings.flag(kNormalizeShares, settings.is_gguf())};

  model.for_each_layer([&](int layer) {
    const AttentionForm form{.rotary = rotary, .window = windows[layer], .head_norms = head_norms};
    model.add(model.attention(layer, form));
    model.add(experts_or_mlp(source, model, layer, experts));
  });
  return model.finish();
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const bool is_sparse = source.architecture == "qwen3_moe";
  gguf.set_decoder(source, is_sparse ? "qwen3moe" : source.architecture);
  gguf.limit_context(
      std::ranges::max(layer_windows(source, NetworkBuilder(source, ModelSizes::read(source.settings)))));
  if (!is_sparse) return;
  describe_experts(source, gguf);
  warn_of_dense_layers(source, gguf);
  if (!source.settings.flag(kNormalizeShares)) {
    gguf.set(kNormalizeShares, GgufValue::flag(false));
    gguf.warn_that_llama_cpp_ignores(kNormalizeShares.json);
  }
}

}  // namespace

Architecture qwen_architecture() {
  return {.names = {"qwen2", "qwen3", "qwen3moe", "qwen3_moe"},
          .build = build,
          .defaults = {{"sliding_window", 4096}, {"max_window_layers", 28}},
          .describe = describe};
}

}  // namespace myna
