#include "llm/models/architectures/architectures.h"

// Phi-3 and Phi-4: Llama with its projections stored joined, a sliding window, and often LongRoPE.
namespace myna {
namespace {

LanguageNetwork build(const NetworkSource& source) {
  NetworkBuilder model(source, ModelSizes::read(source.settings));
  const int rotary = model.add_partial_rotary();
  const int window = source.settings.count_or_zero(keys::kWindow);
  model.for_each_layer([&](int layer) {
    model.add(model.attention(layer, {.rotary = rotary, .window = window}));
    model.add(model.gated_mlp(layer));
  });
  return model.finish();
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  gguf.set_decoder(source, "phi3");
  gguf.set_window_that_llama_cpp_ignores(source.settings.count_or_zero(keys::kWindow));
}

}  // namespace

Architecture phi3_architecture() {
  return {.names = {"phi3"},
          .build = build,
          .tensor_names = {{"mlp.gate_up_proj", "ffn_up"}},
          .defaults = {{"rms_norm_eps", 1e-5}, {"original_max_position_embeddings", 4096}},
          .describe = describe};
}

}  // namespace myna
