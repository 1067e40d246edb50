#include "ops/vulkan/attention.h"

#include <algorithm>
#include <bit>

#include "ops/vulkan/cache.h"
#include "ops/vulkan/limits.h"

namespace myna::vulkan {
namespace {

constexpr int kThreads = 2 * kSpanKeys;

int sharing_of(const AttentionCall& call) { return call.queries.columns / call.cache.shape.width(); }

int longest_of(const PagedBatch& batch) { return std::min(batch.longest, batch.pages.size * kPageTokens); }

bool adjusts_scores(const AttentionOptions& options) { return options.soft_cap > 0 || !options.distance_bias.empty(); }

// At most so many workgroups take one head of the cache.
int workgroups_for(const AttentionCall& call, int queries_each) {
  return (call.queries.rows * sharing_of(call) + call.batch.sequences.size * (queries_each - 1)) / queries_each;
}

AttentionArguments arguments_of(Queue& queue, const AttentionCall& call, const HeadRotation& rotation) {
  return {.queries = rows_of(call.queries),
          .angles = rows_of(rotation.angles),
          .result = rows_of(call.out),
          .cache = pages_of(call.cache),
          .sequences = {call.batch.sequences.data, call.batch.pages.data},
          .extras = extras_of(queue, rotation, call.options),
          .sequence_count = call.batch.sequences.size,
          .sharing = sharing_of(call),
          .mask = static_cast<int>(call.options.mask),
          .window = call.options.window,
          .scale = call.options.scale};
}

// Launches the workgroups of all heads in slices, each of which is short enough for one submission.
void launch_in_slices(Queue& queue, const Kernel& kernel, const AttentionCall& call, int workgroups, int splits,
                      AttentionArguments arguments) {
  const int rows = call.queries.rows, window = call.options.window, longest = longest_of(call.batch);
  const double keys = window > 0 ? std::min<double>(longest, 2.0 * window) : longest;
  const double work_per_row = keys * (call.queries.columns + call.out.columns);
  const int most = queue.most_at_once(work_per_row * rows / workgroups);
  const int each = divide_up(workgroups, divide_up(workgroups, most));
  for (int first = 0; first < workgroups; first += each) {
    const int count = std::min(each, workgroups - first);
    arguments.first_workgroup = first;
    queue.count_work(rows, work_per_row * count / workgroups);
    queue.launch(kernel, {count, 1, call.cache.shape.heads * splits}, arguments);
  }
}

void attend_with_positions(Queue& queue, bool has_offsets, const PositionalArguments& arguments) {
  require(arguments.head_size <= kLargestPositionalHead, "on a GPU, heads have size {}, expected at most {}",
          arguments.head_size, kLargestPositionalHead);
  const int keys = has_offsets ? std::min(arguments.rows, OffsetKeys::kLongestSequence) : arguments.rows;
  queue.count_work(arguments.rows, 3.0 * keys * arguments.result.columns);
  queue.launch({"positional", kLargestPositionalHead, {has_offsets}},
               Grid::folded(arguments.rows, arguments.result.columns / arguments.head_size), arguments);
}

}  // namespace

void Attention::attend(const AttentionCall& call) {
  if (call.queries.rows == 0 || call.batch.sequences.size == 0) return;
  if (call.queries.rows <= kFewRows || !attend_by_tiles(call)) attend_in_floats(call, nullptr);
}

void Attention::rotate_write_and_attend(const AttentionCall& call, const HeadRotation& rotation) {
  const Tensor queries = call.queries;
  if (queries.rows > 0 && queries.rows <= kFewRows && queries.rows == call.batch.sequences.size)
    return attend_in_floats(call, &rotation);
  const CacheShape& shape = call.cache.shape;
  write_cache(queue_, queries, queries.slice_columns(queries.columns, shape.width()),
              queries.slice_columns(queries.columns + shape.width(), shape.value_width()), rotation, call.cache,
              call.batch);
  attend(call);
}

void Attention::attend_in_floats(const AttentionCall& call, const HeadRotation* step) {
  const CacheShape& shape = call.cache.shape;
  const int rows = call.queries.rows, sequences = call.batch.sequences.size;
  const int splits = rows > kFewRows ? 1 : std::clamp(divide_up(longest_of(call.batch), kSpanKeys), 1, kMostSplits);

  // Queries that share a workgroup read the cache once, but fewer workgroups may leave the device idle.
  const auto workgroups_with = [&](int each) {
    return step != nullptr ? sequences * divide_up(sharing_of(call), each) : workgroups_for(call, each);
  };
  int each = std::min<int>(std::bit_ceil<unsigned>(divide_up(rows * sharing_of(call), sequences)),
                           shape.head_size <= 256 ? 8 : 2);
  while (each > 1 && workgroups_with(each / 2) * shape.heads * splits <= queue_.card().processors) each /= 2;
  const int workgroups = workgroups_with(each);

  Scratch scratch(queue_);
  AttentionArguments arguments = arguments_of(queue_, call, step != nullptr ? *step : HeadRotation());
  if (splits > 1) {
    arguments.partials = scratch.tensor(workgroups * shape.heads * splits * each, shape.value_size + 4).data;
    arguments.arrivals = arrivals(workgroups * shape.heads);
  }
  const int subsets = std::bit_floor<unsigned>(kThreads / (shape.value_size / 8));
  launch_in_slices(
      queue_,
      cache_kernel("attend", kThreads, shape,
                   {adjusts_scores(call.options), !call.options.sinks.empty(), each, subsets, step != nullptr}),
      call, workgroups, splits, arguments);
}

bool Attention::attend_by_tiles(const AttentionCall& call) {
  const Card& card = queue_.card();
  const CacheShape shape = gpu::as_held(call.cache.shape);
  if (!card.fragment || shape.type != CacheType::f16 || shape.head_size > 256) return false;
  // With two fragments of queries, a subgroup reads each key half as often, but needs twice the registers.
  const int high = shape.head_size <= 64 && card.lanes >= 2 * card.fragment->m ? 2 : 1;
  const int subgroups = 4, queries_each = subgroups * high * card.fragment->m;
  const auto shared_bytes = [&](int keys) {
    return 2 * keys * (shape.head_size + shape.value_size + 16) + 4 * queries_each * (keys + 4);
  };
  int keys = 64;
  while (keys > 32 && shared_bytes(keys) > card.shared_bytes()) keys /= 2;
  if (shared_bytes(keys) > card.shared_bytes()) return false;
  launch_in_slices(queue_,
                   cache_kernel("attend_by_tiles", subgroups * card.lanes, shape,
                                {adjusts_scores(call.options), !call.options.sinks.empty(), keys, high}),
                   call, workgroups_for(call, queries_each), 1, arguments_of(queue_, call, {}));
  return true;
}

Address Attention::arrivals(int count) {
  if (count > arrival_count_) {
    arrivals_ = queue_.allocate(2 * sizeof(int) * count);
    arrival_count_ = 2 * count;
  }
  return arrivals_.get();
}

void relative_attention(Queue& queue, Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions,
                        Tensor out) {
  Rows position_keys = rows_of(positions.keys);
  position_keys.columns = positions.keys.rows;
  attend_with_positions(queue, false,
                        {.queries = rows_of(queries),
                         .keys = rows_of(keys),
                         .values = rows_of(values),
                         .result = rows_of(out),
                         .position_keys = position_keys,
                         .position_values = rows_of(positions.values),
                         .rows = out.rows,
                         .head_size = positions.keys.columns});
}

void offset_attention(Queue& queue, Tensor queries, Tensor keys, Tensor values, Table<const RowRange> sequences,
                      const OffsetKeys& offsets, Tensor out) {
  attend_with_positions(queue, true,
                        {rows_of(queries),
                         rows_of(keys),
                         rows_of(values),
                         rows_of(out),
                         rows_of(offsets.keys),
                         {},
                         sequences.data,
                         offsets.content_bias.data,
                         offsets.offset_bias.data,
                         out.rows,
                         offsets.head_size});
}

}  // namespace myna::vulkan
