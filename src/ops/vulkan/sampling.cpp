#include "ops/vulkan/sampling.h"

namespace myna::vulkan {

void draw(Queue& queue, Tensor logits, Table<const Draw> draws, Table<int> out) {
  queue.launch({"draw"}, {logits.rows}, DrawArguments{rows_of(logits), draws.data, out.data});
}

void summarize(Queue& queue, Tensor logits, Table<const LogitQuery> queries, Table<const std::uint32_t> masks,
               Table<LogitSummary> out) {
  constexpr int kThreads = 256, kMostOwn = 64;
  // The threads that merge must hold the longest lists of all parts.
  const auto parts_with = [&](int own) { return std::max(1, divide_up(logits.columns, own * kThreads)); };
  int own = 16;
  while (parts_with(own) * kMostTop > own * kThreads) own += 8;
  require(own <= kMostOwn, "on a GPU, a row of {} logits is too long", logits.columns);

  Scratch scratch(queue);
  const int parts = parts_with(own);
  const SummaryArguments arguments{rows_of(logits), queries.data,
                                   masks.data,      scratch.bytes(sizeof(LogitSummary) * parts * queries.size),
                                   out.data,        parts};
  queue.launch({"summarize", kThreads, {own, false}}, {parts, queries.size}, arguments);
  queue.launch({"summarize", kThreads, {own, true}}, {1, queries.size}, arguments);
}

}  // namespace myna::vulkan
