#pragma once

#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/arena.h"
#include "ops/backend.h"
#include "ops/operands.h"

namespace myna {

// The operations that models are written in, on any device. One thread uses it at a time.
//
// A Tensor or Table that an op returns is a temporary: it lives until the innermost ScratchScope ends.
class Ops {
 public:
  explicit Ops(std::unique_ptr<Backend> backend);

  std::string name() const { return backend_->name(); }
  DeviceTraits device() const { return backend_->device(); }

  // Memory

  std::size_t free_memory() const { return backend_->free_memory(); }
  Memory allocate(std::size_t bytes) { return backend_->allocate(bytes); }
  Buffer zeros(int rows, int columns);
  Buffer constant(std::span<const float> values, int columns);
  Tensor temporary(int rows, int columns);  // Its values are unspecified.
  Tensor upload(std::span<const float> values, int columns);
  std::vector<float> download(Tensor x);
  void download(Tensor x, std::vector<float>& values);

  template <class T>
  Table<T> temporary_table(int size) {
    return {reinterpret_cast<T*>(scratch_.take(size * sizeof(T))), size};
  }

  template <std::ranges::contiguous_range Range, class T = std::ranges::range_value_t<Range>>
  Table<const T> upload_table(const Range& records) {
    const Table<T> table = temporary_table<T>(static_cast<int>(std::ranges::size(records)));
    if (table.size > 0) backend_->upload(std::ranges::data(records), table.data, table.size * sizeof(T));
    return {table.data, table.size};
  }

  template <class T>
  void download_table(Table<T> table, std::vector<std::remove_const_t<T>>& records) {
    records.resize(table.size);
    if (table.size > 0) backend_->download(table.data, records.data(), table.size * sizeof(T));
  }

  // Products

  Matrix pack(const MatrixSource& source);
  Matrix pack_filter(const FilterSource& source);              // For `conv1d`.
  Tensor look_up(const Matrix& matrix, Table<const int> ids);  // Those rows of the matrix.
  void look_up(const Matrix& matrix, Table<const int> ids, Tensor out);

  Tensor linear(Tensor x, const Linear& layer, const Epilogue& epilogue = {});
  void add_linear(Tensor sum, Tensor x, const Linear& layer);  // sum += linear(x)
  Tensor project(Tensor x, const Projection& projection);
  void add_feed_forward(Tensor x, const Projection& projection, const Linear& down);  // x += down(project(x))

  // Each token has a row for each head, in x as in `out`, and each head has a layer of its own.
  void linear_by_heads(Tensor x, std::span<const Linear> heads, Tensor out);

  // A row of the filter holds all channels of its first tap, then those of the second, and so on.
  Tensor conv1d(Tensor x, const Linear& filter, const ConvShape& shape, const Epilogue& epilogue = {});
  Tensor conv1d(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
                const Epilogue& epilogue = {});
  void conv1d(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
              const Epilogue& epilogue, Tensor out);  // `out` may be the residual, but does not overlap `x`.
  void add_conv1d(Tensor sum, const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape);
  Tensor depthwise_conv(Tensor x, const DepthwiseFilter& filter, const ConvShape& shape);

  // A depthwise convolution of any geometry, such as an image or sequences of unequal lengths. For each output row,
  // `sources` lists the row of x under each tap, or -1 where the tap lies on padding.
  Tensor gathered_conv(Tensor x, const DepthwiseFilter& filter, Table<const int> sources,
                       Activation activation = Activation::none);

  // sum += the active experts' outputs, weighted by their shares. `scores` is the router's output.
  void add_experts(Tensor sum, Tensor x, Tensor scores, const Experts& experts);

  // A causal convolution of each channel with its own filter. A sequence's state is its last taps - 1 rows.
  Tensor causal_conv(Tensor x, const DepthwiseFilter& filter, Activation activation, const RecurrentBatch& batch);

  // `steps` has a column for each head, before its bias and its softplus. A row of `b_and_c` holds every group's b, and
  // then every group's c.
  Tensor selective_scan(Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space, const RecurrentBatch& batch);

  Tensor rwkv(const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch);

  // A row of `qkv` holds all queries, all keys and all values. One of `gates` holds each value head's write strength
  // and then each one's decay, both before their activations. Queries and keys are scaled to length 1 here.
  Tensor delta_rule(Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch);

  // The hidden state after each row of `gates`, which is the input's share of the input, forget, cell and output
  // gates, biases included. `state` is [2, width], the hidden state and the cell, and is carried on.
  Tensor lstm(Tensor gates, const Matrix& recurrent, Tensor state);

  // One step of as many LSTMs as there are rows. `gates` holds the whole sums of the same four gates. It updates
  // `cells` in place and returns the hidden states.
  Tensor lstm_step(Tensor gates, Tensor cells);

  // Calibration

  // Shown the input of every product. It returns the observer that it replaces.
  using LinearObserver = std::function<void(const PackedMatrix& weights, Tensor input)>;
  LinearObserver observe_linear_inputs(LinearObserver observer) {
    return std::exchange(observer_, std::move(observer));
  }
  void show_linear_input(const PackedMatrix& weights, Tensor input);  // In place of a product that nobody needs.

  // Gives a temporary to add to a product, or an empty tensor. It is not asked about experts.
  using Disturber = std::function<Tensor(const PackedMatrix& weights, Tensor input)>;
  void disturb_products(Disturber disturber) { disturber_ = std::move(disturber); }

  // For the products from now on, a scale for each of the model's adapters. With none, each has its own.
  void scale_adapters(std::span<const float> scales) { adapter_scales_.assign(scales.begin(), scales.end()); }

  // Rows

  void copy(Tensor from, Tensor to);
  Tensor gather_rows(Tensor x, Table<const int> rows);
  void add(Tensor x, Tensor addend);        // In place, as are the next four.
  void multiply(Tensor x, Tensor factors);  // By a factor for each value, or by one column with a factor for each row.
  void scale(Tensor x, float factor);
  void activate(Tensor x, Activation activation);
  void softmax(Tensor x);
  Tensor normalize(Tensor x, const Norm& norm);
  void normalize(Tensor x, const Norm& norm, Tensor out);  // `out` does not overlap `x`.

  // A row for each of the ranges, which may overlap, with the statistic of each column over that range's rows.
  Tensor pool(Tensor x, std::span<const RowRange> ranges, Statistic statistic);

  Tensor apply_prologue(const Prologue& prologue, Tensor x);  // Without its history.

  // The Prologue::affine that gives each column of x, over all its rows, the deviation and then the mean that `target`,
  // [2, channels], holds. The rows are read here, and normalised by the convolution that takes them.
  Tensor instance_norm(Tensor x, Tensor target, float epsilon = 1e-5F);

  // A row of `complex` holds the real parts and then the imaginary parts.
  Tensor power(Tensor complex);
  Tensor magnitude(Tensor complex);
  Tensor polar(Tensor complex);  // The magnitudes and then the phases. See kPhaseMargin.

  // iSTFTNet's output layer. A row holds all m and then all p, of the complex numbers exp(m + i sin(p)).
  Tensor predicted_spectrum(Tensor x);

  // `out` may have more rows than `power`. Those are silence, so they get the level of the floor.
  void log_power(Tensor power, const LogScale& scale, Tensor out);

  // Attention

  // For each position, the cosines and then the sines. All layers of a pass share them.
  Tensor rotary_angles(const Rotary& rotary, Table<const int> positions);

  // In place: normalises each head if there is a norm, and then turns it by the angles if there are any.
  void rotate_heads(Tensor x, int head_size, Tensor angles, const Norm* norm = nullptr);

  std::size_t cache_bytes(const CacheShape& shape) const;
  void copy_page(const CachePages& cache, int from, int to);

  // Writing a token ends those after it in its page.
  void write_cache(Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch);

  // Fills `keys` and `values` with those of one sequence's first tokens, as the cache has rounded them.
  void read_cache(const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values);

  // The queries may have a multiple of the cache's heads; neighbouring ones then share a key head. A head of the result
  // has the size of a value.
  Tensor attention(Tensor queries, const CacheLayer& cache, const PagedBatch& batch, AttentionOptions options = {});

  // A row of `qkv` holds the queries, the keys and the values. This rotates the first two, writes the last two to the
  // cache, and attends. It may overwrite `qkv`.
  Tensor self_attention(Tensor qkv, const HeadRotation& rotation, const CacheLayer& cache, const PagedBatch& batch,
                        AttentionOptions options);

  // With no lasting cache. Attention stays within each of the consecutive sequences that `lengths` gives.
  Tensor attention(Tensor queries, Tensor keys, Tensor values, std::span<const int> lengths, const UncachedForm& form);
  void add_uncached_attention(Tensor x, const UncachedAttention& layer, std::span<const int> lengths);  // x += layer(x)

  // How one head's queries, [rows, head size], share their attention among one sequence's first `length` keys.
  Tensor attention_weights(Tensor queries, const CacheLayer& cache, int head, Table<const int> pages, int length);

  // Among all rows of one sequence.
  Tensor relative_attention(Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions);

  // Attention stays within each of the consecutive sequences that `lengths` gives. None is longer than the reach + 1.
  Tensor offset_attention(Tensor queries, Tensor keys, Tensor values, std::span<const int> lengths,
                          const OffsetKeys& offsets);

  // Sampling

  // A token for each row. It stays on the device, where `look_up` can take it.
  Table<const int> draw(Tensor logits, Table<const Draw> draws);
  void draw(Tensor logits, Table<const Draw> draws, Table<int> tokens);

  Table<LogitSummary> summarize(Tensor logits, Table<const LogitQuery> queries, Table<const std::uint32_t> masks = {});

 private:
  friend class ScratchScope;

  void convolve(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
                const Epilogue& epilogue, Tensor out);
  void scale_ranks(Tensor ranks, const LowRank& adapter);
  bool may_fuse(const Linear& layer, int inputs, int outputs) const;
  bool may_fuse(const Projection& projection, int inputs) const;
  void show_expert_inputs(Tensor x, Tensor scores, const Experts& experts);
  Tensor power(Tensor complex, bool root);

  std::unique_ptr<Backend> backend_;
  Arena scratch_;
  LinearObserver observer_;
  Disturber disturber_;
  std::vector<float> adapter_scales_;
};

// Ends the temporaries made during its life.
class ScratchScope {
 public:
  explicit ScratchScope(Ops& ops) : arena_(ops.scratch_), mark_(arena_.mark()) {}
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;
  ~ScratchScope() { arena_.rewind(mark_); }

 private:
  Arena& arena_;
  Arena::Mark mark_;
};

}  // namespace myna
