#include "ops/cpu/recurrences.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace myna::cpu {
namespace {

// Calls body(sequence, part) for each of the parts of each sequence's state, which has `state_floats` in all.
template <class Body>
void for_each_part(const Processor& processor, const RecurrentBatch& batch, int parts, std::int64_t state_floats,
                   const Body& body) {
  const auto run = [&](int task, int /*thread*/) { body(batch.sequences[task / parts], task % parts); };
  processor.threads.for_each(batch.sequences.size * parts, run,
                             batch.sequences.size * state_floats * std::int64_t{sizeof(float)});
}

}  // namespace

void causal_conv(Processor& processor, Tensor x, const DepthwiseFilter& filter, Activation activation,
                 const RecurrentBatch& batch, Tensor out) {
  for (const RecurrentSequence& sequence : batch.sequences) {
    const Tensor history{sequence.state + batch.offset, filter.taps.rows - 1, x.columns, x.columns};
    const Tensor rows = x.slice_rows(sequence.first_row, sequence.rows);
    processor.for_each_row(rows.rows, x.columns, [&](int row, int /*thread*/) {
      const Tensor result = out.slice_rows(sequence.first_row + row, 1);
      processor.recurrence.causal_conv(history, rows, filter, row, result.data);
      processor.activate(result, activation);
    });
    for (int row = 0; row < history.rows && rows.rows > 0; ++row) {
      const int source = row + rows.rows;
      std::copy_n(source < history.rows ? history.row(source) : rows.row(source - history.rows), x.columns,
                  history.row(row));
    }
  }
}

// Few rows wait for the state's memory, which wide parts read in long runs. Many rows are better in narrow parts, which
// take more of them at once.
void selective_scan(const Processor& processor, Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space,
                    const RecurrentBatch& batch, Tensor out) {
  if (x.rows == 0) return;
  const int roomy = ScanPart::kRoom * batch.sequences.size / x.rows;
  const int shared = batch.sequences.size * space.channels() / (2 * processor.threads.size());
  const int width = std::clamp(round_up(std::min(roomy, shared), ScanPart::kMinChannels), ScanPart::kMinChannels,
                               ScanPart::kMaxChannels);
  const int group_channels = space.channels() / space.groups;
  const int group_parts = divide_up(group_channels, width);
  const auto scan = [&](const RecurrentSequence& sequence, int part) {
    const auto own = [&](Tensor all) { return all.slice_rows(sequence.first_row, sequence.rows); };
    const int first = part % group_parts * width;
    processor.recurrence.scan({.space = space,
                               .x = own(x),
                               .steps = own(steps),
                               .b_and_c = own(b_and_c),
                               .first_channel = part / group_parts * group_channels + first,
                               .channels = std::min(width, group_channels - first),
                               .state = sequence.state + batch.offset,
                               .out = own(out)});
  };
  for_each_part(processor, batch, space.groups * group_parts, space.state_size * space.channels(), scan);
}

void rwkv(const Processor& processor, const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch,
          Tensor out) {
  const int size = rule.head_size;
  for_each_part(processor, batch, out.columns / size, out.columns * size,
                [&](const RecurrentSequence& sequence, int head) {
                  const int first = head * size;
                  const Norm norm{{rule.norm.scale.slice_columns(first, size)},
                                  {rule.norm.shift.slice_columns(first, size)},
                                  rule.norm.epsilon};
                  float* state = sequence.state + batch.offset + first * size;
                  for (int row = sequence.first_row; row < sequence.first_row + sequence.rows; ++row) {
                    float* result = out.row(row) + first;
                    const float bonus = processor.recurrence.rwkv_step({inputs, rule, row, first}, state, result);
                    processor.rows.normalize(result, norm, result);
                    processor.rows.add_scaled(result, inputs.values.row(row) + first, bonus, size);
                  }
                });
}

void delta_rule(const Processor& processor, Tensor qkv, Tensor gates, const DeltaRule& rule,
                const RecurrentBatch& batch, Tensor out) {
  const int keys = rule.key_heads * rule.key_size;
  for_each_part(processor, batch, rule.value_heads, rule.state_size(),
                [&](const RecurrentSequence& sequence, int head) {
                  float* state = sequence.state + batch.offset + head * rule.key_size * rule.value_size;
                  std::array<DeltaStep, DeltaStep::kMaxTogether> steps;
                  std::size_t waiting = 0;
                  const int end = sequence.first_row + sequence.rows;
                  for (int row = sequence.first_row; row < end; ++row) {
                    const float* query = qkv.row(row) + rule.key_head(head) * rule.key_size;
                    const float pace = gates.row(row)[rule.value_heads + head] + rule.decay_bias.data[head];
                    const float softplus = std::max(pace, 0.0F) + std::log1p(std::exp(-std::abs(pace)));
                    steps[waiting++] = {
                        .query = query,
                        .key = query + keys,
                        .value = qkv.row(row) + 2 * keys + head * rule.value_size,
                        .strength = 1 / (1 + std::exp(-gates.row(row)[head])),
                        .decay = std::exp(std::max(-40.0F, rule.decay_rate.data[head] * softplus)),  // No subnormals.
                        .out = out.row(row) + head * rule.value_size};
                    if (waiting == steps.size() || row + 1 == end)
                      processor.recurrence.delta_steps(std::span(steps).first(std::exchange(waiting, 0)), rule, state);
                  }
                });
}

}  // namespace myna::cpu
