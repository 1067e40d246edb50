#include "ops/cuda/cuda_backend.h"

#include <fmt/format.h>

#include "core/error.h"
#include "ops/cuda/attention/attention.h"
#include "ops/cuda/attention/pages.h"
#include "ops/cuda/convolution/convolution.h"
#include "ops/cuda/instance_norm.h"
#include "ops/cuda/limits.h"
#include "ops/cuda/products/expert_tables.h"
#include "ops/cuda/products/packing.h"
#include "ops/cuda/products/products.h"
#include "ops/cuda/recurrence/recurrence.h"
#include "ops/cuda/rows.h"
#include "ops/cuda/sampling.h"
#include "ops/cuda/spectra.h"
#include "ops/cuda/sublayers/sublayers.h"
#include "ops/gpu/held_types.h"

namespace myna::cuda {
namespace {

using gpu::as_held;

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, ThreadPool threads) : queue_(device), threads_(threads) {}

  std::string name() const override { return fmt::format("CUDA ({})", queue_.card().name); }
  DeviceTraits device() const override { return DeviceTraits::of_gpu(kFewRows, threads_.size()); }

  std::size_t free_memory() const override { return queue_.free_memory(); }
  Memory allocate(std::size_t bytes) override { return queue_.allocate(bytes); }
  void upload(const void* host, void* device, std::size_t bytes) override { transfers_.upload(host, device, bytes); }
  void download(const void* device, void* host, std::size_t bytes) override {
    transfers_.download(device, host, bytes);
  }

  std::shared_ptr<PackedMatrix> pack(const MatrixSource& source) override {
    return pack_matrix(source, threads_, queue_, transfers_);
  }

  void look_up(const PackedMatrix& matrix, Table<const int> ids, Tensor out) override {
    cuda::look_up(queue_, matrix, ids, out);
  }

  void convolve(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
                const Epilogue& epilogue, Tensor out) override {
    cuda::convolve(queue_, blas_, prologue, x, *filter.weights, filter.bias, shape, epilogue, out);
  }

  void depthwise_conv(Tensor x, const DepthwiseFilter& filter, const ConvShape& shape, Tensor out) override {
    cuda::depthwise_conv(queue_, x, filter, shape, out);
  }

  void gathered_conv(Tensor x, const DepthwiseFilter& filter, Table<const int> sources, Activation activation,
                     Tensor out) override {
    cuda::gathered_conv(queue_, x, filter, sources, activation, out);
  }

  void add_experts(Tensor sum, Tensor x, Tensor scores, const Experts& experts) override {
    cuda::add_experts(queue_, sum, x, scores, experts, expert_tables_.of(experts));
  }

  void causal_conv(Tensor x, const DepthwiseFilter& filter, Activation activation, const RecurrentBatch& batch,
                   Tensor out) override {
    cuda::causal_conv(queue_, x, filter, activation, batch, out);
  }

  void selective_scan(Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space, const RecurrentBatch& batch,
                      Tensor out) override {
    cuda::selective_scan(queue_, x, steps, b_and_c, space, batch, out);
  }

  void rwkv(const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch, Tensor out) override {
    cuda::rwkv(queue_, inputs, rule, batch, out);
  }

  void delta_rule(Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch, Tensor out) override {
    cuda::delta_rule(queue_, qkv, gates, rule, batch, out);
  }

  void lstm(Tensor gates, const PackedMatrix& recurrent, Tensor state, Tensor out) override {
    const Band& band = CudaMatrix::bands_of(recurrent).front();
    require(band.storage == Storage::floats && band.outputs == recurrent.outputs && band.inputs <= kWidestLstm,
            "on a GPU, an LSTM must be in float32 and at most {} wide", kWidestLstm);
    cuda::lstm(queue_, gates, band, state, out);
  }

  void lstm_step(Tensor gates, Tensor cells, Tensor out) override { cuda::lstm_step(queue_, gates, cells, out); }

  void copy(Tensor from, Tensor to) override { cuda::copy(queue_, from, to); }
  void gather_rows(Tensor x, Table<const int> rows, Tensor out) override { cuda::gather_rows(queue_, x, rows, out); }
  void add(Tensor x, Tensor addend) override { cuda::add(queue_, x, addend); }
  void multiply(Tensor x, Tensor factors) override { cuda::multiply(queue_, x, factors); }
  void scale(Tensor x, float factor) override { cuda::scale(queue_, x, factor); }
  void activate(Tensor x, Activation activation) override { cuda::activate(queue_, x, activation); }
  void normalize(Tensor x, const Norm& norm, Tensor out) override { cuda::normalize(queue_, x, norm, out); }
  void softmax(Tensor x) override { cuda::softmax(queue_, x); }
  void power(Tensor complex, bool root, Tensor out) override { cuda::power(queue_, complex, root, out); }
  void polar(Tensor complex, Tensor out) override { cuda::polar(queue_, complex, out); }
  void predicted_spectrum(Tensor x, Tensor out) override { cuda::predicted_spectrum(queue_, x, out); }

  void apply_prologue(const Prologue& prologue, Tensor x, Tensor out) override {
    cuda::apply_prologue(queue_, prologue, x, out);
  }

  void pool(Tensor x, Table<const RowRange> ranges, Statistic statistic, Tensor out) override {
    cuda::pool(queue_, x, ranges, statistic, out);
  }

  void instance_norm(Tensor x, Tensor target, float epsilon, Tensor out) override {
    cuda::instance_norm(queue_, x, target, epsilon, out);
  }

  void log_power(Tensor power, const LogScale& scale, Tensor out) override {
    cuda::log_power(queue_, power, scale, out);
  }

  void rotary_angles(const Rotary& rotary, Table<const int> positions, Tensor out) override {
    cuda::rotary_angles(queue_, rotary, positions, out);
  }

  void rotate_heads(Tensor x, int head_size, Tensor angles, const Norm* norm) override {
    require(head_size <= CacheShape::kMaxHeadSize, "on a GPU, heads have size {}, expected at most {}", head_size,
            CacheShape::kMaxHeadSize);
    cuda::rotate_heads(queue_, x, head_size, angles, norm);
  }

  std::size_t cache_bytes(const CacheShape& shape) const override { return shape.pages * page_bytes(as_held(shape)); }
  void copy_page(const CachePages& cache, int from, int to) override {
    cuda::copy_page(queue_, as_held(cache), from, to);
  }

  void write_cache(Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch) override {
    cuda::write_cache(queue_, keys, values, as_held(cache), batch);
  }

  void read_cache(const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values) override {
    cuda::read_cache(queue_, as_held(cache), pages, keys, values);
  }

  void attention(Tensor queries, const CacheLayer& cache, const PagedBatch& batch, const AttentionOptions& options,
                 Tensor out) override {
    cuda::attention(queue_, {queries, as_held(cache), batch, options, out});
  }

  void attention_scores(Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                        Tensor out) override {
    cuda::attention_scores(queue_, queries, as_held(cache), head, pages, out);
  }

  void relative_attention(Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions,
                          Tensor out) override {
    cuda::relative_attention(queue_, queries, keys, values, positions, out);
  }

  void offset_attention(Tensor queries, Tensor keys, Tensor values, Table<const RowRange> sequences,
                        const OffsetKeys& offsets, Tensor out) override {
    cuda::offset_attention(queue_, queries, keys, values, sequences, offsets, out);
  }

  void draw(Tensor logits, Table<const Draw> draws, Table<int> out) override { cuda::draw(queue_, logits, draws, out); }

  void summarize(Tensor logits, Table<const LogitQuery> queries, Table<const std::uint32_t> masks,
                 Table<LogitSummary> out) override {
    cuda::summarize(queue_, logits, queries, masks, out);
  }

  bool project(Tensor x, const Projection& projection, Tensor out) override {
    return cuda::project(queue_, blas_, x, projection, out);
  }

  bool add_feed_forward(Tensor x, const Projection& projection, const Linear& down) override {
    return sublayers_.add_feed_forward(x, projection, down);
  }

  bool linear_by_heads(Tensor x, std::span<const Linear> heads, Tensor out) override {
    const std::optional<HeadLayers> layers = expert_tables_.of(heads);
    if (layers) cuda::linear_by_heads(queue_, x, *layers, out);
    return layers.has_value();
  }

  bool add_uncached_attention(Tensor x, const UncachedAttention& layer, Table<const RowRange> sequences,
                              int longest) override {
    return sublayers_.add_uncached_attention(x, layer, sequences, longest);
  }

  bool self_attention(Tensor qkv, const HeadRotation& rotation, const CacheLayer& cache, const PagedBatch& batch,
                      const AttentionOptions& options, Tensor out) override {
    const Tensor queries = qkv.slice_columns(0, qkv.columns - cache.shape.width() - cache.shape.value_width());
    cuda::self_attention(queue_, {queries, as_held(cache), batch, options, out}, rotation);
    return true;
  }

 private:
  mutable Queue queue_;  // Asking for the free memory runs it, so that dropped memory counts.
  Blas blas_;
  Transfers transfers_{queue_};
  ExpertTables expert_tables_{queue_, transfers_};
  Sublayers sublayers_{queue_, transfers_, blas_};
  ThreadPool threads_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int device, ThreadPool threads) {
  return std::make_unique<CudaBackend>(device, threads);
}

}  // namespace myna::cuda
