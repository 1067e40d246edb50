#pragma once

#include "formats/model_settings.h"
#include "ops/operands.h"

// The settings that most architectures have, which are both read from GGUF and written to it.
namespace myna::keys {

constexpr SettingKey kLayers{"num_hidden_layers", "block_count"};
constexpr SettingKey kWidth{"hidden_size", "embedding_length"};
constexpr SettingKey kMlpWidth{"intermediate_size", "feed_forward_length"};
constexpr SettingKey kHeads{"num_attention_heads", "attention.head_count"};
constexpr SettingKey kKeyHeads{"num_key_value_heads", "attention.head_count_kv"};
constexpr SettingKey kHeadSize{"head_dim", "attention.key_length"};
constexpr SettingKey kValueSize{.gguf = "attention.value_length"};
constexpr SettingKey kContext{"max_position_embeddings", "context_length"};
constexpr SettingKey kWindow{"sliding_window", "attention.sliding_window"};
constexpr SettingKey kWindowPattern{"sliding_window_pattern", "attention.sliding_window_pattern"};
constexpr SettingKey kScoreCap{"attn_logit_softcapping", "attn_logit_softcapping"};
constexpr SettingKey kLogitCap{"final_logit_softcapping", "final_logit_softcapping"};
constexpr SettingKey kRmsEpsilon{"rms_norm_eps", "attention.layer_norm_rms_epsilon"};

constexpr SettingKey activation(Activation usual) {
  return {usual == Activation::silu ? "hidden_act" : "hidden_activation", "hidden_activation"};
}

}  // namespace myna::keys
