#include "llm/models/architectures/architectures.h"
#include "llm/models/mamba_weights.h"

// Mamba, Falcon Mamba and Mamba 2. A block is one state space layer, with neither attention nor an MLP.
namespace myna {
namespace {

constexpr SettingKey kMambaEpsilon{"layer_norm_epsilon", keys::kRmsEpsilon.gguf};
constexpr Mamba2Names kPlainNames{"expand", "conv_kernel", "state_size", "num_heads", "n_groups"};

LanguageNetwork build(const NetworkSource& source) {
  NetworkBuilder model(source, ModelSizes::without_attention(source.settings, kMambaEpsilon));
  model.for_each_layer([&](int layer) {
    if (source.architecture == "mamba2") {
      model.add(read_mamba2(source, kPlainNames, model, layer, model.sizes().epsilon));
    } else {
      model.add(read_mamba(source, model, layer));
    }
  });
  return model.finish();
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const bool is_second = source.architecture == "mamba2";
  gguf.set_architecture(is_second ? "mamba2" : "mamba");
  gguf.set_sizes(ModelSizes::without_attention(source.settings, kMambaEpsilon));
  gguf.set(keys::kMlpWidth, GgufValue::count(0));
  if (is_second) {
    describe_mamba2(source, kPlainNames, gguf);
  } else {
    describe_mamba(source, gguf);
  }
}

std::vector<Replacement> tensor_names() {
  return after_mixer_names({{"backbone.", ""},
                            {"embeddings.", "token_embd."},
                            {"embedding.", "token_embd."},
                            {"norm_f", "output_norm"},
                            {".norm.", ".attn_norm."}});
}

}  // namespace

Architecture mamba_architecture() {
  return {.names = {"mamba", "falcon_mamba"},
          .build = build,
          .tensor_names = tensor_names(),
          .defaults = {{"conv_kernel", 4}, {"state_size", 16}},
          .describe = describe};
}

Architecture mamba2_architecture() {
  return {.names = {"mamba2"},
          .build = build,
          .tensor_names = tensor_names(),
          .defaults = {{"expand", 2}, {"conv_kernel", 4}, {"state_size", 128}, {"num_heads", 128}, {"n_groups", 8}},
          .describe = describe};
}

}  // namespace myna
