// The choices are llama-quantize's, so that a file has the size that its name leads people to expect.

#include "quantize/mixes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "blocks/block.h"
#include "core/ascii.h"
#include "core/error.h"
#include "formats/excerpt.h"

namespace myna {
namespace {

using enum ElementType;

// clang-format off
constexpr auto kMixes = std::to_array<Mix>({
    {"TQ1_0", 36, tq1_0},  {"TQ2_0", 37, tq2_0},    {"Q2_K_S", 21, q2_k},    {"Q2_K", 10, q2_k},
    {"Q3_K_S", 11, q3_k},  {"Q3_K_M", 12, q3_k},    {"Q3_K_L", 13, q3_k},
    {"IQ4_XS", 30, iq4_xs}, {"IQ4_NL", 25, iq4_nl}, {"Q4_0", 2, q4_0},       {"Q4_1", 3, q4_1},
    {"Q4_K_S", 14, q4_k},  {"Q4_K_M", 15, q4_k},
    {"Q5_0", 8, q5_0},     {"Q5_1", 9, q5_1},       {"Q5_K_S", 16, q5_k},    {"Q5_K_M", 17, q5_k},
    {"Q6_K", 18, q6_k},    {"Q8_0", 7, q8_0},
    {"F16", 1, f16},       {"BF16", 32, bf16},      {"F32", 0, f32},
});
// clang-format on

enum class Role : std::uint8_t { output, embedding, values, keys, attention_out, down, other };

// What the rules ask of a model.
struct ModelFacts {
  bool shares_values_widely = false;  // Among four or more query heads, so that they are small.
  bool is_70b = false;
  bool has_eight_experts = false;
  bool has_importance = false;
};

// A tensor's place among those of its role.
struct Rank {
  bool is_in_first(int parts) const { return index < count / parts; }
  bool is_favoured() const { return is_in_first(8) || index >= 7 * count / 8 || (index - count / 8) % 3 == 2; }

  int index = 0;
  int count = 0;
};

Role role_of(std::string_view name, bool is_tied) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (name == "output.weight" || name == "decoder.token_embedding.weight") return Role::output;
  if (name == "token_embd.weight") return is_tied ? Role::output : Role::embedding;
  if (name == "per_layer_token_embd.weight") return Role::embedding;
  if (has("attn_v.") || has("attn_qkv.") || has("attn_kv_b.") || has("attn.value.")) return Role::values;
  if (has("attn_k.")) return Role::keys;
  if (has("attn_output.") || has("attn.out.")) return Role::attention_out;
  return has("ffn_down") || has("mlp.2.") ? Role::down : Role::other;
}

// The first item of a list, and 0 for a key that is absent or of another type.
std::int64_t size_setting(const GgufMetadata& metadata, std::string_view name) {
  const auto& architecture = std::get<std::string>(metadata.at("general.architecture").value);
  const auto found = metadata.find(fmt::format("{}.{}", architecture, name));
  if (found == metadata.end()) return 0;
  if (const auto* value = std::get_if<std::int64_t>(&found->second.value)) return *value;
  const auto* values = std::get_if<std::vector<std::int64_t>>(&found->second.value);
  return values && !values->empty() ? values->front() : 0;
}

ModelFacts facts_of(const GgufMetadata& metadata, const MixOptions& options) {
  const std::int64_t key_heads = size_setting(metadata, "attention.head_count_kv");
  const std::int64_t sharing = key_heads > 0 ? size_setting(metadata, "attention.head_count") / key_heads : 1;
  return {.shares_values_widely = sharing >= 4,
          .is_70b = sharing > 1 && size_setting(metadata, "block_count") == 80,
          .has_eight_experts = size_setting(metadata, "expert_count") == 8,
          .has_importance = options.has_importance};
}

bool is_iq4(const Mix& mix) { return mix.base == iq4_nl || mix.base == iq4_xs; }
bool favours_layers(const Mix& mix) { return mix.name == "Q4_K_M" || mix.name == "Q5_K_M"; }

ElementType values_type(const Mix& mix, Rank rank, const ModelFacts& model) {
  if (model.has_eight_experts) return q8_0;
  if (favours_layers(mix) && rank.is_favoured()) return q6_k;
  if (model.is_70b && (mix.base == q2_k || mix.base == q3_k || mix.base == q4_k)) return q5_k;
  if (model.shares_values_widely && mix.base == q2_k) return q4_k;
  if (model.shares_values_widely && is_iq4(mix)) return q5_k;
  if (mix.name == "Q2_K") return q3_k;
  if (mix.name == "Q3_K_M") return rank.index < 2 ? q5_k : q4_k;
  if (mix.name == "Q3_K_L" || (mix.name == "Q4_K_S" && rank.index < 4)) return q5_k;
  return mix.base;
}

ElementType down_type(const Mix& mix, Rank rank, const ModelFacts& model) {
  if (mix.name == "Q2_K") return q3_k;
  if (mix.name == "Q3_K_M") return rank.is_in_first(16) ? q5_k : q4_k;
  if (mix.name == "Q3_K_L") return q5_k;
  if (favours_layers(mix) && rank.is_favoured()) return q6_k;
  if (!rank.is_in_first(8)) return mix.base;
  if (mix.name == "Q2_K_S") return q4_k;
  if (mix.name == "Q4_K_S" || (is_iq4(mix) && !model.has_importance)) return q5_k;
  if (mix.base == q4_0 && model.has_importance) return q4_1;
  if (mix.base == q5_0 && model.has_importance) return q5_1;
  return mix.base;
}

ElementType attention_out_type(const Mix& mix, const ModelFacts& model) {
  if (model.has_eight_experts) {
    const bool is_raised = mix.name == "Q2_K" || mix.name == "Q3_K_S" || mix.name == "Q3_K_M" || mix.base == q4_k;
    return is_raised || is_iq4(mix) ? q5_k : mix.base;
  }
  if (mix.name == "Q2_K") return q3_k;
  if (mix.name == "Q3_K_M") return q4_k;
  return mix.name == "Q3_K_L" ? q5_k : mix.base;
}

ElementType mixed_type(const Mix& mix, Role role, Rank rank, const ModelFacts& model) {
  // clang-format off
  switch (role) {
    case Role::output:        return mix.base == q8_0 ? q8_0 : q6_k;
    case Role::embedding:     return mix.base == tq1_0 || mix.base == tq2_0 ? q4_k : mix.base;
    case Role::values:        return values_type(mix, rank, model);
    case Role::keys:          return model.has_eight_experts ? q8_0 : mix.base;
    case Role::attention_out: return attention_out_type(mix, model);
    case Role::down:          return down_type(mix, rank, model);
    default:                  return mix.base;
  }
  // clang-format on
}

// Values are counted as they come, and all else by layer.
std::vector<Rank> ranks_of(const SourceModel& model) {
  std::map<std::string_view, int> layers, values;  // By stack.
  const auto holds_values = [](const SourceTensor& tensor) {
    return tensor.is_roundable && role_of(tensor.name, false) == Role::values;
  };
  std::vector<Rank> ranks;
  for (const SourceTensor& tensor : model.tensors) {
    const auto [stack, layer] = LayerPlace::of(tensor.name);
    layers[stack] = std::max(layers[stack], layer + 1);
    ranks.push_back({holds_values(tensor) ? values[stack]++ : layer});
  }
  for (std::size_t i = 0; i < ranks.size(); ++i)
    ranks[i].count = (holds_values(model.tensors[i]) ? values : layers)[LayerPlace::of(model.tensors[i].name).stack];
  return ranks;
}

std::int64_t bytes_of(const SourceTensor& tensor, ElementType type) {
  return static_cast<std::int64_t>(byte_count(type, tensor.size()));
}

// In a model too narrow for K types the output layer falls back to Q8_0, and can be a third of a 4-bit file. With error
// feedback it does well in 6 bits, and the bytes save more in the matrices that suffer most from 4.
void move_bits_from_output(const SourceModel& model, bool is_tied, TensorTypes& types) {
  std::int64_t spare = 0;
  const auto change = [&](Role role, ElementType to, auto applies) {
    for (std::size_t i = 0; i < types.size(); ++i) {
      const SourceTensor& tensor = model.tensors[i];
      if (!is_quantized(types[i]) || role_of(tensor.name, is_tied) != role || !applies(types[i])) continue;
      const std::int64_t left = spare + bytes_of(tensor, types[i]) - bytes_of(tensor, to);
      if (left < 0) return;
      spare = left;
      types[i] = to;
    }
  };
  // MXFP4 is kept only where it is exact.
  const auto has_four_bits = [](ElementType type) { return type != mxfp4 && block_form(type).bits <= 4; };
  change(Role::output, q5_1, [](ElementType type) { return type == q8_0; });
  change(Role::values, q8_0, has_four_bits);
  for (const Role role : {Role::keys, Role::down, Role::attention_out}) change(role, q5_0, has_four_bits);
}

}  // namespace

std::span<const Mix> all_mixes() { return kMixes; }

const Mix& find_mix(std::string_view name) {
  const std::string wanted = lower_case(name);
  std::vector<std::string_view> known;
  for (const Mix& mix : kMixes) {
    const std::string own = lower_case(mix.name);
    if (own == wanted || own == wanted + "_m") return mix;
    known.push_back(mix.name);
  }
  constexpr auto kOnlyRead = std::to_array<std::string_view>({"iq1", "iq2", "iq3", "q1_0", "q2_0", "nvfp4", "mxfp4"});
  const bool is_read =
      std::ranges::any_of(kOnlyRead, [&](std::string_view start) { return wanted.starts_with(start); });
  fail("expected one of {}, found {}{}", fmt::join(known, ", "), excerpt(name),
       is_read ? ", which Myna reads but does not round to" : "");
}

ElementType fitting_type(ElementType wanted, std::int64_t columns) {
  if (columns % traits(wanted).block_length == 0) return wanted;
  if (columns % traits(q8_0).block_length != 0) return f16;
  // clang-format off
  switch (wanted) {
    case q6_k: return q8_0;
    case q5_k: return q5_1;
    case q4_k: return q5_0;
    case tq1_0:
    case tq2_0: return q4_0;  // Its even levels hold three values exactly.
    default:   return iq4_nl;
  }
  // clang-format on
}

TensorTypes choose_types(const SourceModel& model, const Mix& mix, const MixOptions& options) {
  const ModelFacts facts = facts_of(model.metadata, options);
  const bool is_tied = std::ranges::count(model.tensors, "output.weight", &SourceTensor::name) == 0;
  const bool is_mixed = is_quantized(mix.base) && !options.pure;
  const std::vector<Rank> ranks = ranks_of(model);

  TensorTypes types;
  for (const SourceTensor& tensor : model.tensors) {
    const ElementType wanted =
        is_mixed ? mixed_type(mix, role_of(tensor.name, is_tied), ranks[types.size()], facts) : mix.base;
    types.push_back(tensor.is_roundable || mix.base == f32 ? fitting_type(wanted, tensor.columns()) : tensor.type);
    // Any other type of four bits or more would be no smaller, and would round the weights again.
    if (is_mixed && tensor.type == mxfp4 && block_form(types.back()).bits >= 4) types.back() = mxfp4;
  }
  if (is_mixed && options.has_feedback && (mix.base == q4_0 || is_iq4(mix)))
    move_bits_from_output(model, is_tied, types);
  return types;
}

}  // namespace myna
