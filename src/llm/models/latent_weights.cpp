#include "llm/models/latent_weights.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/transposed.h"

namespace myna {
namespace {

constexpr SettingKey kRank{"kv_lora_rank", "attention.kv_lora_rank"};
constexpr SettingKey kTurned{"qk_rope_head_dim", "rope.dimension_count"};
constexpr SettingKey kLatentKeySize{.gguf = "attention.key_length_mla"};
constexpr SettingKey kLatentValueSize{"v_head_dim", "attention.value_length_mla"};
constexpr int kMaxSize = CacheShape::kMaxHeadSize;
constexpr float kLatentEpsilon = 1e-6F;  // Whatever the other norms have.

// Files hold each head's turned channels last, and RoPE takes them first.
RowChoice turned_first(const LatentSizes& sizes, int unturned, int heads) {
  const int size = sizes.turned + unturned;
  return {heads * size, [=, paired = paired_channels(sizes.turned)](int row) {
            const int channel = row % size;
            if (channel >= sizes.turned) return row - sizes.turned;
            return row - channel + unturned + (sizes.is_paired ? paired(channel) : channel);
          }};
}

int query_rank(const Weights& block) {
  return block.has("attn_q_a.weight") ? block.rows("attn_q_a.weight", ModelSizes::kMaxWidth) : 0;
}

void read_head_maps(const Weights& block, const LatentSizes& sizes, int heads, LatentAttention& attention) {
  if (!block.has("attn_kv_b.weight")) {
    for (int head = 0; head < heads; ++head) {
      attention.to_latent.push_back(
          {block.stacked_matrix("attn_k_b.weight", {heads, sizes.rank, sizes.unturned}, head)});
      attention.from_latent.push_back(
          {block.stacked_matrix("attn_v_b.weight", {heads, sizes.value, sizes.rank}, head)});
    }
    return;
  }
  const std::size_t keys = static_cast<std::size_t>(sizes.unturned) * sizes.rank;
  const std::size_t values = static_cast<std::size_t>(sizes.value) * sizes.rank;
  const int rows = heads * (sizes.unturned + sizes.value);
  const std::vector<float> all = block.floats("attn_kv_b.weight", {rows, sizes.rank});
  for (std::span rest = all; !rest.empty(); rest = rest.subspan(keys + values)) {
    attention.to_latent.push_back(block.linear_of(transposed(rest.first(keys), sizes.unturned), sizes.unturned));
    attention.from_latent.push_back(block.linear_of(rest.subspan(keys, values), sizes.rank));
  }
  for (const std::string_view copy : {"attn_k_b.", "attn_v_b."}) block.ignore(copy);  // Some files hold both forms.
}

// [rank, unturned], from the rows of `both` that give one head's keys.
SourceTensor key_map(const SourceTensor& both, const LatentSizes& sizes, int first_row) {
  const auto read = [=](std::int64_t row, std::span<float> values) {
    std::vector<float> stored(static_cast<std::size_t>(sizes.unturned) * sizes.rank);
    both.read(first_row, stored);
    std::ranges::copy(transposed(&stored[row], sizes.unturned, values.size() / sizes.unturned, sizes.rank),
                      values.begin());
  };
  return {.name = both.name, .shape = {sizes.rank, sizes.unturned}, .read = read};
}

}  // namespace

LatentSizes LatentSizes::read(const ModelSettings& settings) {
  LatentSizes sizes{.rank = settings.count(kRank, {}, kMaxSize),
                    .turned = settings.count(kTurned, {}, kMaxSize),
                    .is_paired = settings.flag({"rope_interleave"}, true)};
  if (!settings.is_gguf()) {
    sizes.unturned = settings.count({"qk_nope_head_dim"}, {}, kMaxSize);
    sizes.value = settings.count(kLatentValueSize, {}, kMaxSize);
    return sizes;
  }
  // Older files give the heads' sizes under the usual keys, where newer ones give the cache's.
  const bool is_new = settings.count_or_zero(kLatentKeySize) > 0;
  const SettingKey key_size = is_new ? kLatentKeySize : keys::kHeadSize;
  sizes.unturned = settings.count(key_size, {}, kMaxSize) - sizes.turned;
  if (sizes.unturned < 1) settings.refuse(key_size, fmt::format("more than the {} channels that turn", sizes.turned));
  sizes.value = settings.count(is_new ? kLatentValueSize : keys::kValueSize, {}, kMaxSize);
  return sizes;
}

LatentAttention read_latent_attention(NetworkBuilder& model, int layer, const LatentSizes& sizes) {
  const Weights block = model.block(layer);
  const int width = model.sizes().width, heads = model.sizes().heads;
  LatentAttention attention{.norm = model.norm(layer, "attn_norm"),
                            .latent_norm = block.rms_norm("attn_kv_a_norm", sizes.rank, kLatentEpsilon),
                            .out = block.linear("attn_output", {heads * sizes.value, width, Bias::if_stored}),
                            .form = {.heads = 1, .key_size = sizes.turned + sizes.rank, .value_size = sizes.rank}};
  attention.slot = model.reserve_cache(attention.form);

  std::vector<JoinedPart> down{
      {"attn_kv_a_mqa", attention.form.key_size, Bias::if_stored, turned_first(sizes, sizes.rank, 1)}};
  const RowChoice queries = turned_first(sizes, sizes.unturned, heads);
  if (const int rank = query_rank(block); rank > 0) {
    down.push_back({"attn_q_a", rank, Bias::if_stored});
    attention.query_norm = block.rms_norm("attn_q_a_norm", rank, kLatentEpsilon);
    attention.queries = block.joined_linear(rank, {{"attn_q_b", queries.count, Bias::none, queries}});
  } else {
    attention.queries = block.joined_linear(width, {{"attn_q", queries.count, Bias::none, queries}});
  }
  attention.down = block.joined_linear(width, down);
  read_head_maps(block, sizes, heads, attention);
  return attention;
}

void describe_latent_attention(const NetworkSource& source, GgufBuilder& gguf) {
  const LatentSizes sizes = LatentSizes::read(source.settings);
  gguf.require_implied(sizes.is_paired, "rope_interleave");
  gguf.require_implied(!source.settings.flag({"attention_bias"}), "attention_bias");
  gguf.set(kRank, GgufValue::count(sizes.rank));
  gguf.set(keys::kValueSize, GgufValue::count(sizes.rank));
  gguf.set(kLatentKeySize, GgufValue::count(sizes.turned + sizes.unturned));
  gguf.set(kLatentValueSize, GgufValue::count(sizes.value));
  gguf.set({.gguf = "attention.q_lora_rank"}, GgufValue::count(query_rank(source.weights["blk"][0])));

  const int heads = source.settings.count(keys::kHeads);
  const int head_rows = sizes.unturned + sizes.value;
  for (int layer = 0; layer < gguf.blocks(); ++layer) {
    const auto both = gguf.tensors.extract(fmt::format("blk.{}.attn_kv_b.weight", layer));
    if (!both) continue;
    std::vector<SourceTensor> key_maps(heads);
    for (int head = 0; head < heads; ++head) key_maps[head] = key_map(both.mapped(), sizes, head * head_rows);
    SourceTensor to_latent = stacked(std::move(key_maps));
    SourceTensor from_latent = picked_rows(both.mapped(), {heads, sizes.value, sizes.rank}, [=](int row) {
      return row / sizes.value * head_rows + sizes.unturned + row % sizes.value;
    });
    to_latent.name = fmt::format("blk.{}.attn_k_b.weight", layer);
    from_latent.name = fmt::format("blk.{}.attn_v_b.weight", layer);
    gguf.add(std::move(to_latent));
    gguf.add(std::move(from_latent));
  }
}

}  // namespace myna
