#include "ops/vulkan/rows.h"

namespace myna::vulkan {
namespace {

void pool_ranges(Queue& queue, Tensor x, Address ranges, int count, int statistic, Tensor out) {
  queue.launch({"pool"}, Grid::folded(count, divide_up(x.columns, kPooledColumns)),
               PoolArguments{rows_of(x), rows_of(out), ranges, count, x.rows, statistic});
}

}  // namespace

void for_each_value(Queue& queue, const EachOperation& each, Tensor out) {
  queue.launch_for_each(
      {.shader = "each", .constants = {each.operation}}, out.rows, out.columns,
      EachArguments{rows_of(each.x), rows_of(each.y), rows_of(out), each.table, out.rows, each.factor});
}

void apply_prologue(Queue& queue, const Prologue& prologue, Tensor x, Tensor out) {
  queue.launch_for_each({"prologue"}, x.rows, x.columns,
                        PrologueArguments{rows_of(x), rows_of(prologue.snake), rows_of(prologue.affine), rows_of(out),
                                          x.rows, static_cast<int>(prologue.activation), prologue.slope});
}

void finish_sums(Queue& queue, Tensor sums, Address bias, const Epilogue& epilogue, Tensor out) {
  if (out.rows == 0) return;
  queue.launch_for_each(
      {"epilogue"}, out.rows, out.columns,
      EpilogueArguments{rows_of(sums), rows_of(epilogue.addend), rows_of(epilogue.gate), rows_of(epilogue.residual),
                        rows_of(out), bias, out.rows, static_cast<int>(epilogue.activation), sums.rows / out.rows});
}

void normalize_or_soften(Queue& queue, Tensor x, const Norm* norm, Tensor out) {
  queue.launch({"normalize", x.columns <= 512 ? 64 : 256}, Grid::folded(x.rows),
               NormalizeArguments{rows_of(x), rows_of(out), norm_of(norm), x.rows});
}

void pool(Queue& queue, Tensor x, Table<const RowRange> ranges, Statistic statistic, Tensor out) {
  pool_ranges(queue, x, ranges.data, ranges.size, static_cast<int>(statistic), out);
}

void instance_norm(Queue& queue, Tensor x, Tensor target, float epsilon, Tensor out) {
  Scratch scratch(queue);
  const int parts = divide_up(x.rows, kMomentRows);
  const Tensor moments = scratch.tensor(2 * parts, x.columns);
  pool_ranges(queue, x, nullptr, parts, kMoments, moments);
  queue.launch({"instance_norm", 64}, {x.columns},
               InstanceNormArguments{rows_of(moments), rows_of(target), rows_of(out), x.rows, epsilon});
}

void depthwise_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, Taps taps, Address sources,
                    Activation activation, Tensor out) {
  queue.launch_for_each({"depthwise"}, out.rows, out.columns,
                        DepthwiseArguments{rows_of(x), rows_of(filter.taps), rows_of(out), filter.bias.data, sources,
                                           taps, out.rows, static_cast<int>(activation)});
}

void map_spectrum(Queue& queue, int operation, Tensor x, Tensor out) {
  queue.launch_for_each({.shader = "spectrum", .constants = {operation}}, out.rows, out.columns,
                        SpectrumArguments{.x = rows_of(x), .result = rows_of(out), .rows = out.rows});
}

void log_power(Queue& queue, Tensor power, const LogScale& scale, Tensor out) {
  Scratch scratch(queue);
  std::byte* largest = scratch.bytes(sizeof(float));
  queue.copy(nullptr, largest, sizeof(float));
  for (const auto& [operation, rows] : {std::pair(kLargestPower, power.rows), std::pair(kLogPower, out.rows)}) {
    queue.launch_for_each({.shader = "spectrum", .constants = {operation}}, rows, out.columns,
                          SpectrumArguments{rows_of(power), rows_of(out), largest, rows, power.rows, scale.least,
                                            scale.least_share, scale.slope, scale.offset});
  }
}

}  // namespace myna::vulkan
