#include "ops/vulkan/vulkan_backend.h"

#include <fmt/format.h>

#include "ops/vulkan/attention.h"
#include "ops/vulkan/cache.h"
#include "ops/vulkan/limits.h"
#include "ops/vulkan/products/chosen_layers.h"
#include "ops/vulkan/products/packing.h"
#include "ops/vulkan/products/products.h"
#include "ops/vulkan/recurrence.h"
#include "ops/vulkan/rows.h"
#include "ops/vulkan/sampling.h"

namespace myna::vulkan {
namespace {

class VulkanBackend final : public Backend {
 public:
  VulkanBackend(int device, ThreadPool threads) : queue_(Context::open(device)), threads_(threads) {}

  std::string name() const override { return fmt::format("Vulkan ({})", queue_.card().facts.name); }
  DeviceTraits device() const override {
    DeviceTraits traits = DeviceTraits::of_gpu(kFewRows, threads_.size());
    traits.largest_allocation = queue_.card().largest_allocation;
    return traits;
  }

  std::size_t free_memory() const override { return queue_.free_memory(); }
  Memory allocate(std::size_t bytes) override { return queue_.allocate(bytes); }
  void upload(const void* host, void* device, std::size_t bytes) override { queue_.upload(host, device, bytes); }
  void download(const void* device, void* host, std::size_t bytes) override { queue_.download(device, host, bytes); }

  std::shared_ptr<PackedMatrix> pack(const MatrixSource& source) override {
    return pack_matrix(source, threads_, queue_);
  }

  void look_up(const PackedMatrix& matrix, Table<const int> ids, Tensor out) override {
    vulkan::look_up(queue_, matrix, ids, out);
  }

  void convolve(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
                const Epilogue& epilogue, Tensor out) override {
    vulkan::convolve(queue_, prologue, x, filter, shape, epilogue, out);
  }

  bool project(Tensor x, const Projection& projection, Tensor out) override {
    return vulkan::project(queue_, x, projection, out);
  }

  bool linear_by_heads(Tensor x, std::span<const Linear> heads, Tensor out) override {
    return chosen_layers_.linear_by_heads(x, heads, out);
  }

  void add_experts(Tensor sum, Tensor x, Tensor scores, const Experts& experts) override {
    chosen_layers_.add_experts(sum, x, scores, experts);
  }

  void depthwise_conv(Tensor x, const DepthwiseFilter& filter, const ConvShape& shape, Tensor out) override {
    vulkan::depthwise_conv(queue_, x, filter, taps_of(shape, x.rows), nullptr, Activation::none, out);
  }

  void gathered_conv(Tensor x, const DepthwiseFilter& filter, Table<const int> sources, Activation activation,
                     Tensor out) override {
    vulkan::depthwise_conv(queue_, x, filter, {filter.taps.rows}, sources.data, activation, out);
  }

  void causal_conv(Tensor x, const DepthwiseFilter& filter, Activation activation, const RecurrentBatch& batch,
                   Tensor out) override {
    vulkan::causal_conv(queue_, x, filter, activation, batch, out);
  }

  void selective_scan(Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space, const RecurrentBatch& batch,
                      Tensor out) override {
    vulkan::selective_scan(queue_, x, steps, b_and_c, space, batch, out);
  }

  void rwkv(const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch, Tensor out) override {
    vulkan::rwkv(queue_, inputs, rule, batch, out);
  }

  void delta_rule(Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch, Tensor out) override {
    vulkan::delta_rule(queue_, qkv, gates, rule, batch, out);
  }

  void lstm(Tensor gates, const PackedMatrix& recurrent, Tensor state, Tensor out) override {
    vulkan::lstm(queue_, gates, recurrent, state, out);
  }

  void lstm_step(Tensor gates, Tensor cells, Tensor out) override {
    for_each_value(queue_, {kLstmStep, gates, cells}, out);
  }

  void copy(Tensor from, Tensor to) override { for_each_value(queue_, {kCopy, from}, to); }
  void gather_rows(Tensor x, Table<const int> rows, Tensor out) override {
    for_each_value(queue_, {kGather, x, {}, rows.data}, out);
  }
  void add(Tensor x, Tensor addend) override { for_each_value(queue_, {kAdd, x, addend}, x); }
  void multiply(Tensor x, Tensor factors) override { for_each_value(queue_, {kMultiply, x, factors}, x); }
  void scale(Tensor x, float factor) override {
    for_each_value(queue_, {.operation = kScale, .x = x, .factor = factor}, x);
  }
  void activate(Tensor x, Activation activation) override { finish_sums(queue_, x, nullptr, {activation}, x); }
  void normalize(Tensor x, const Norm& norm, Tensor out) override { normalize_or_soften(queue_, x, &norm, out); }
  void softmax(Tensor x) override { normalize_or_soften(queue_, x, nullptr, x); }
  void power(Tensor complex, bool root, Tensor out) override {
    map_spectrum(queue_, root ? kMagnitude : kPower, complex, out);
  }
  void polar(Tensor complex, Tensor out) override { map_spectrum(queue_, kPolar, complex, out); }
  void predicted_spectrum(Tensor x, Tensor out) override { map_spectrum(queue_, kPredicted, x, out); }

  void log_power(Tensor power, const LogScale& scale, Tensor out) override {
    vulkan::log_power(queue_, power, scale, out);
  }

  void apply_prologue(const Prologue& prologue, Tensor x, Tensor out) override {
    vulkan::apply_prologue(queue_, prologue, x, out);
  }

  void pool(Tensor x, Table<const RowRange> ranges, Statistic statistic, Tensor out) override {
    vulkan::pool(queue_, x, ranges, statistic, out);
  }

  void instance_norm(Tensor x, Tensor target, float epsilon, Tensor out) override {
    vulkan::instance_norm(queue_, x, target, epsilon, out);
  }

  void rotary_angles(const Rotary& rotary, Table<const int> positions, Tensor out) override {
    for_each_value(queue_, {kRotaryAngles, rotary.frequencies, {}, positions.data, rotary.scale}, out);
  }

  void rotate_heads(Tensor x, int head_size, Tensor angles, const Norm* norm) override {
    vulkan::rotate_heads(queue_, x, head_size, angles, norm);
  }

  std::size_t cache_bytes(const CacheShape& shape) const override { return shape.pages * page_bytes(shape); }

  void copy_page(const CachePages& cache, int from, int to) override {
    const std::size_t bytes = page_bytes(cache.shape);
    queue_.copy(cache.data + from * bytes, cache.data + to * bytes, bytes);
  }

  void write_cache(Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch) override {
    vulkan::write_cache(queue_, {}, keys, values, {}, cache, batch);
  }

  void read_cache(const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values) override {
    vulkan::read_cache(queue_, cache, pages, keys, values);
  }

  void attention(Tensor queries, const CacheLayer& cache, const PagedBatch& batch, const AttentionOptions& options,
                 Tensor out) override {
    attention_.attend({queries, cache, batch, options, out});
  }

  bool self_attention(Tensor qkv, const HeadRotation& rotation, const CacheLayer& cache, const PagedBatch& batch,
                      const AttentionOptions& options, Tensor out) override {
    const Tensor queries = qkv.slice_columns(0, qkv.columns - cache.shape.width() - cache.shape.value_width());
    attention_.rotate_write_and_attend({queries, cache, batch, options, out}, rotation);
    return true;
  }

  void attention_scores(Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                        Tensor out) override {
    vulkan::attention_scores(queue_, queries, cache, head, pages, out);
  }

  void relative_attention(Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions,
                          Tensor out) override {
    vulkan::relative_attention(queue_, queries, keys, values, positions, out);
  }

  void offset_attention(Tensor queries, Tensor keys, Tensor values, Table<const RowRange> sequences,
                        const OffsetKeys& offsets, Tensor out) override {
    vulkan::offset_attention(queue_, queries, keys, values, sequences, offsets, out);
  }

  void draw(Tensor logits, Table<const Draw> draws, Table<int> out) override {
    vulkan::draw(queue_, logits, draws, out);
  }

  void summarize(Tensor logits, Table<const LogitQuery> queries, Table<const std::uint32_t> masks,
                 Table<LogitSummary> out) override {
    vulkan::summarize(queue_, logits, queries, masks, out);
  }

 private:
  mutable Queue queue_;  // Asking for the free memory runs it, so that dropped memory counts.
  ChosenLayers chosen_layers_{queue_};
  Attention attention_{queue_};
  ThreadPool threads_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int device, ThreadPool threads) {
  return std::make_unique<VulkanBackend>(device, threads);
}

}  // namespace myna::vulkan
