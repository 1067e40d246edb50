#include "llm/models/architectures/architectures.h"
#include "llm/models/rope_settings.h"

// Ministral 3 and Devstral 2: Llama with queries that grow with their position. In GGUF, Mistral Small 3 may also go by
// this name.
namespace myna {
namespace {

constexpr SettingKey kGrowthRate{"llama_4_scaling_beta", "attention.temperature_scale"};

QueryGrowth read_growth(const NetworkSource& source) {
  const ModelSettings settings = rope_settings(source.settings);
  if (source.architecture == "ministral3") require_rope_settings(source.settings);
  const auto rate = static_cast<float>(settings.number(kGrowthRate, 0));
  return rate == 0 ? QueryGrowth() : QueryGrowth{rate, settings.count(keys::kOriginalContext)};
}

LanguageNetwork build(const NetworkSource& source) {
  NetworkBuilder model(source, ModelSizes::read(source.settings));
  const AttentionForm form{
      .rotary = model.add_rotary(), .window = source.settings.count_or_zero(keys::kWindow), .pairs_in_gguf = true};
  const QueryGrowth growth = read_growth(source);
  model.for_each_layer([&](int layer) {
    SelfAttention attention = model.attention(layer, form);
    attention.growth = growth;
    model.add(std::move(attention));
    model.add(model.gated_mlp(layer));
  });
  return model.finish();
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const ModelSizes sizes = ModelSizes::read(settings);
  gguf.set_architecture("mistral3");
  gguf.set_sizes(sizes);
  gguf.set(keys::kMlpWidth, GgufValue::count(settings.count(keys::kMlpWidth)));
  gguf.require_activation(settings, Activation::silu);

  const double below = rope_settings(settings).number(keys::kYarnBelow, 0);
  describe_rope(source, sizes, gguf,
                yarn_growth(settings, sizes.context, 1) / yarn_growth(settings, sizes.context, below));
  gguf.set(keys::kYarnBelow, GgufValue::number(below));
  if (const QueryGrowth growth = read_growth(source); growth.rate != 0) {
    gguf.set(kGrowthRate, GgufValue::number(growth.rate));
    gguf.set(keys::kOriginalContext, GgufValue::count(growth.period));
  }
  if (settings.has(keys::kWindow)) gguf.set_window_that_llama_cpp_ignores(settings.count_or_zero(keys::kWindow));
}

}  // namespace

Architecture mistral3_architecture() {
  return {.names = {"mistral3", "ministral3"},
          .build = build,
          .defaults = {{"head_dim", 128}, {"rms_norm_eps", 1e-5}, {std::string(keys::kYarnAbove.gguf), 1}},
          .describe = describe,
          .arrange = llama_architecture().arrange};
}

}  // namespace myna
