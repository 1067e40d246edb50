#include "ops/vulkan/recurrence.h"

#include "ops/vulkan/products/matrix.h"

namespace myna::vulkan {
namespace {

constexpr int kStateThreads = 64;

States states_of(const RecurrentBatch& batch) { return {batch.sequences.data, batch.offset}; }

int workgroups_for(int columns) { return divide_up(columns * kStateLanes, kStateThreads); }

// A scan takes its rows in turn and keeps few threads busy, so a value of its state counts for many multiplications.
void count_scan(Queue& queue, Tensor out, int state_size) {
  queue.count_work(out.rows, 16.0 * out.columns * state_size);
}

}  // namespace

void causal_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, Activation activation,
                 const RecurrentBatch& batch, Tensor out) {
  queue.launch({"causal_conv"}, {divide_up(x.columns, kCausalChannels), 1, batch.sequences.size},
               CausalConvArguments{rows_of(x), rows_of(filter.taps), rows_of(out), filter.bias.data, states_of(batch),
                                   filter.taps.rows, static_cast<int>(activation)});
}

void delta_rule(Queue& queue, Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch,
                Tensor out) {
  count_scan(queue, out, rule.key_size);
  queue.launch(
      {"delta_rule", kStateThreads, {rule.key_size}},
      {workgroups_for(rule.value_size), rule.value_heads, batch.sequences.size},
      DeltaRuleArguments{rows_of(qkv), rows_of(gates), rows_of(out), rule.decay_rate.data, rule.decay_bias.data,
                         states_of(batch), rule.key_heads, rule.value_heads, rule.value_size, rule.tiled_heads});
}

void selective_scan(Queue& queue, Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space,
                    const RecurrentBatch& batch, Tensor out) {
  count_scan(queue, out, space.state_size);
  queue.launch({"selective_scan", kStateThreads, {space.state_size, space.decay_rate.rows == 1}},
               {workgroups_for(x.columns), 1, batch.sequences.size},
               ScanArguments{rows_of(x), rows_of(steps), rows_of(b_and_c), rows_of(space.decay_rate), rows_of(out),
                             space.step_bias.data, space.skip.data, states_of(batch), space.head_size, space.groups});
}

void rwkv(Queue& queue, const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch, Tensor out) {
  const Address parameters =
      queue.interned(RwkvParameters{rule.removal_scale.data, rule.rate_mix.data, rule.bonus.data, norm_of(&rule.norm)});
  count_scan(queue, out, rule.head_size);
  queue.launch(
      {"rwkv", round_up(rule.head_size, kStateThreads), {rule.head_size}},
      {out.columns / rule.head_size, 1, batch.sequences.size},
      RwkvArguments{rows_of(inputs.receptances), rows_of(inputs.keys), rows_of(inputs.values), rows_of(inputs.decays),
                    rows_of(inputs.rates), rows_of(out), parameters, states_of(batch)});
}

void lstm(Queue& queue, Tensor gates, const PackedMatrix& recurrent, Tensor state, Tensor out) {
  constexpr int kRowsAtOnce = 1024;  // One workgroup does it all, so a dispatch must stay short.
  const Band& band = VulkanMatrix::bands_of(recurrent).front();
  require(band.outputs == recurrent.outputs && band.inputs <= kWidestLstm,
          "on a GPU, an LSTM must have one type and be at most {} wide", kWidestLstm);
  for (int first = 0; first < gates.rows; first += kRowsAtOnce) {
    const int rows = std::min(kRowsAtOnce, gates.rows - first);
    queue.count_work(rows, 1.0 * queue.card().processors * band.inputs * band.outputs);
    queue.launch({.shader = "lstm", .format = band.format}, {},
                 LstmArguments{rows_of(gates.slice_rows(first, rows)), rows_of(state),
                               rows_of(out.slice_rows(first, rows)), band.data, rows, band.strip_bytes});
  }
}

}  // namespace myna::vulkan
