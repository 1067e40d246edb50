#include <algorithm>

#include "llm/models/architectures/architectures.h"

// Mistral: Llama with a sliding window.
namespace myna {
namespace {

std::vector<int> layer_windows(const NetworkSource& source, const NetworkBuilder& model) {
  return model.windows(source.settings.count_or_zero(keys::kWindow), [](int) { return true; });
}

LanguageNetwork build(const NetworkSource& source) {
  NetworkBuilder model(source, ModelSizes::read(source.settings));
  const int rotary = model.add_rotary();
  const std::vector<int> windows = layer_windows(source, model);
  model.for_each_layer([&](int layer) {
    model.add(model.attention(layer, {.rotary = rotary, .window = windows[layer], .pairs_in_gguf = true}));
    model.add(model.gated_mlp(layer));
  });
  return model.finish();
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSizes sizes = ModelSizes::read(source.settings);
  gguf.set_decoder(source, "llama");
  const auto [least, most] = std::ranges::minmax(layer_windows(source, NetworkBuilder(source, sizes)));
  if (least != most) return gguf.limit_context(most);
  if (most > 0) gguf.set_window_that_llama_cpp_ignores(most);
}

}  // namespace

Architecture mistral_architecture() {
  return {.names = {"mistral", "ministral"},
          .build = build,
          .defaults = {{"sliding_window", 4096}},
          .describe = describe,
          .arrange = llama_architecture().arrange};
}

}  // namespace myna
