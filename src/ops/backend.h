#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <string>

#include "ops/operands.h"

namespace myna {

struct DeviceTraits {
  bool in_host_memory = true;  // The host can read a tensor where it lies, and memory is taken only once it is used.
  bool is_queued = false;      // Ops run while the host's threads do other work, and waiting for a result is dear.
  bool prefers_large_passes = false;  // Otherwise a pass is fastest while its activations fit the processor's cache.
  bool prefers_f16 = false;           // Products and attention are much faster in F16 than in float32.
  // In calls of up to this many rows, a row gives the same bits whatever the others are. Larger calls may round it
  // differently.
  int independent_rows = std::numeric_limits<int>::max();
  int host_threads = 1;  // Beside a GPU, how many threads may do the work that stays on the CPU.
  std::size_t largest_allocation = std::numeric_limits<std::size_t>::max();  // Bytes. Vulkan often allows 4 GB.

  static constexpr DeviceTraits of_gpu(int independent_rows, int host_threads) {
    return {.in_host_memory = false,
            .is_queued = true,
            .prefers_large_passes = true,
            .prefers_f16 = true,
            .independent_rows = independent_rows,
            .host_threads = host_threads};
  }
};

// What a device implements. `Ops` has checked the shapes and allocated the results, and says what each op means;
// reference.cpp defines them in scalar code.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;
  virtual DeviceTraits device() const { return {}; }

  virtual std::size_t free_memory() const = 0;
  virtual Memory allocate(std::size_t bytes) = 0;  // Zeroed.
  virtual void upload(const void* host, void* device, std::size_t bytes) = 0;
  virtual void download(const void* device, void* host, std::size_t bytes) = 0;

  virtual std::shared_ptr<PackedMatrix> pack(const MatrixSource& source) = 0;
  virtual std::shared_ptr<PackedMatrix> pack_filter(const FilterSource& source);  // Rearranges it for `pack`.
  virtual void look_up(const PackedMatrix& matrix, Table<const int> ids, Tensor out) = 0;
  virtual void convolve(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
                        const Epilogue& epilogue, Tensor out) = 0;
  virtual void depthwise_conv(Tensor x, const DepthwiseFilter& filter, const ConvShape& shape, Tensor out) = 0;
  virtual void gathered_conv(Tensor x, const DepthwiseFilter& filter, Table<const int> sources, Activation activation,
                             Tensor out) = 0;
  virtual void add_experts(Tensor sum, Tensor x, Tensor scores, const Experts& experts) = 0;

  virtual void causal_conv(Tensor x, const DepthwiseFilter& filter, Activation activation, const RecurrentBatch& batch,
                           Tensor out) = 0;
  virtual void selective_scan(Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space,
                              const RecurrentBatch& batch, Tensor out) = 0;
  virtual void rwkv(const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch, Tensor out) = 0;
  virtual void delta_rule(Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch, Tensor out) = 0;
  virtual void lstm(Tensor gates, const PackedMatrix& recurrent, Tensor state, Tensor out) = 0;
  virtual void lstm_step(Tensor gates, Tensor cells, Tensor out) = 0;

  virtual void copy(Tensor from, Tensor to) = 0;
  virtual void gather_rows(Tensor x, Table<const int> rows, Tensor out) = 0;
  virtual void pool(Tensor x, Table<const RowRange> ranges, Statistic statistic, Tensor out) = 0;
  virtual void add(Tensor x, Tensor addend) = 0;
  virtual void multiply(Tensor x, Tensor factors) = 0;
  virtual void scale(Tensor x, float factor) = 0;
  virtual void activate(Tensor x, Activation activation) = 0;
  virtual void normalize(Tensor x, const Norm& norm, Tensor out) = 0;
  virtual void apply_prologue(const Prologue& prologue, Tensor x, Tensor out) = 0;
  virtual void instance_norm(Tensor x, Tensor target, float epsilon, Tensor out) = 0;
  virtual void softmax(Tensor x) = 0;
  virtual void power(Tensor complex, bool root, Tensor out) = 0;
  virtual void polar(Tensor complex, Tensor out) = 0;
  virtual void predicted_spectrum(Tensor x, Tensor out) = 0;
  virtual void log_power(Tensor power, const LogScale& scale, Tensor out) = 0;

  virtual void rotary_angles(const Rotary& rotary, Table<const int> positions, Tensor out) = 0;
  virtual void rotate_heads(Tensor x, int head_size, Tensor angles, const Norm* norm) = 0;
  virtual std::size_t cache_bytes(const CacheShape& shape) const = 0;
  virtual void copy_page(const CachePages& cache, int from, int to) = 0;
  virtual void write_cache(Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch) = 0;
  virtual void read_cache(const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values) = 0;
  virtual void attention(Tensor queries, const CacheLayer& cache, const PagedBatch& batch,
                         const AttentionOptions& options, Tensor out) = 0;
  virtual void attention_scores(Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                                Tensor out) = 0;
  virtual void relative_attention(Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions,
                                  Tensor out) = 0;
  virtual void offset_attention(Tensor queries, Tensor keys, Tensor values, Table<const RowRange> sequences,
                                const OffsetKeys& offsets, Tensor out) = 0;

  virtual void draw(Tensor logits, Table<const Draw> draws, Table<int> out) = 0;
  virtual void summarize(Tensor logits, Table<const LogitQuery> queries, Table<const std::uint32_t> masks,
                         Table<LogitSummary> out) = 0;

  // Several ops in one, where starting an op or storing its result is dear. If these return false, `Ops` does the parts
  // one by one. They may round differently from the parts, so up to `independent_rows` the answer must not depend on
  // the number of rows unless the bits are the same.
  virtual bool project(Tensor /*x*/, const Projection& /*projection*/, Tensor /*out*/) { return false; }
  virtual bool add_feed_forward(Tensor /*x*/, const Projection& /*projection*/, const Linear& /*down*/) {
    return false;
  }
  virtual bool linear_by_heads(Tensor /*x*/, std::span<const Linear> /*heads*/, Tensor /*out*/) { return false; }
  virtual bool self_attention(Tensor /*qkv*/, const HeadRotation& /*rotation*/, const CacheLayer& /*cache*/,
                              const PagedBatch& /*batch*/, const AttentionOptions& /*options*/, Tensor /*out*/) {
    return false;
  }
  virtual bool uncached_attention(Tensor /*queries*/, Tensor /*keys*/, Tensor /*values*/,
                                  std::span<const int> /*lengths*/, const UncachedForm& /*form*/, Tensor /*out*/) {
    return false;
  }
  virtual bool add_uncached_attention(Tensor /*x*/, const UncachedAttention& /*layer*/,
                                      Table<const RowRange> /*sequences*/, int /*longest*/) {
    return false;
  }
};

}  // namespace myna
