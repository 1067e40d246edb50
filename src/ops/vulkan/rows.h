#pragma once

#include "ops/vulkan/driver/queue.h"

// Ops on rows that take no matrix.
namespace myna::vulkan {

// One of the operations of each.comp, such as kAdd.
struct EachOperation {
  int operation = kCopy;
  Tensor x, y;
  Address table = nullptr;
  float factor = 1;
};

void for_each_value(Queue& queue, const EachOperation& each, Tensor out);

void apply_prologue(Queue& queue, const Prologue& prologue, Tensor x, Tensor out);

// `sums` may have several times the rows of `out`. Those parts are added up.
void finish_sums(Queue& queue, Tensor sums, Address bias, const Epilogue& epilogue, Tensor out);

void normalize_or_soften(Queue& queue, Tensor x, const Norm* norm, Tensor out);
void pool(Queue& queue, Tensor x, Table<const RowRange> ranges, Statistic statistic, Tensor out);
void instance_norm(Queue& queue, Tensor x, Tensor target, float epsilon, Tensor out);

// With `sources`, only the number of the taps counts.
void depthwise_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, Taps taps, Address sources,
                    Activation activation, Tensor out);

void map_spectrum(Queue& queue, int operation, Tensor x, Tensor out);  // Such as kPolar.
void log_power(Queue& queue, Tensor power, const LogScale& scale, Tensor out);

}  // namespace myna::vulkan
