#include "ops/cpu/cpu_ops.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "core/error.h"
#include "ops/cpu/expert_mixer.h"
#include "ops/cpu/fourier_filter.h"
#include "ops/cpu/instance_norm.h"
#include "ops/cpu/multiplier.h"
#include "ops/cpu/offset_attention.h"
#include "ops/cpu/paged_attention.h"
#include "ops/cpu/recurrences.h"
#include "ops/cpu/relative_attention.h"
#include "ops/cpu/row_blocks.h"
#include "ops/cpu/stretch_filter.h"
#include "ops/cpu/unpaged_attention.h"
#include "ops/host_backend.h"

namespace myna {
namespace cpu {
namespace {

const PanelMatrix& as_panels(const PackedMatrix& matrix) { return static_cast<const PanelMatrix&>(matrix); }

bool can_fuse(const Projection& projection) {
  return projection.up == nullptr || can_gate(projection.layer, *projection.up);
}

Product as_product(Tensor x, const Projection& projection, Tensor out) {
  return {.input = x,
          .norm = &projection.norm,
          .layer = PanelLayer(projection.layer),
          .up = projection.up != nullptr ? PanelLayer(*projection.up) : PanelLayer(),
          .epilogue = {projection.activation},
          .out = out};
}

class CpuBackend final : public HostBackend {
 public:
  CpuBackend(const Target& target, int threads) : processor_(target, threads) {}

  std::string name() const override {
    const int threads = processor_.threads.size();
    return fmt::format("CPU ({}, {} thread{})", processor_.target.name, threads, threads == 1 ? "" : "s");
  }

  DeviceTraits device() const override { return {.host_threads = processor_.threads.size()}; }

  std::shared_ptr<PackedMatrix> pack(const MatrixSource& source) override {
    return pack_matrix(processor_, weight_memory_, source);
  }

  std::shared_ptr<PackedMatrix> pack_filter(const FilterSource& source) override {
    if (suits_fourier(processor_.target, source)) return pack_fourier_filter(processor_, weight_memory_, source);
    if (suits_stretches(source)) return pack_stretch_filter(processor_, weight_memory_, source);
    const auto taps = static_cast<int>(source.weights.shape.back());
    return pack_matrix(processor_, weight_memory_, {{&source.weights, 1}, source.precision}, taps);
  }

  void look_up(const PackedMatrix& matrix, Table<const int> ids, Tensor out) override {
    look_up_rows(processor_, as_panels(matrix), ids, out);
  }

  void convolve(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
                const Epilogue& epilogue, Tensor out) override {
    const Product product{.prologue = prologue,
                          .input = x,
                          .shape = shape,
                          .layer = PanelLayer(filter),
                          .epilogue = epilogue,
                          .out = out};
    const PanelMatrix& weights = *product.layer.weights;
    if (weights.method == Method::rows) return multiplier_.run(product);
    require(shape.taps == weights.taps && shape.stride == 1 && shape.batch == 1,
            "conv1d: this filter was packed for {} taps over one whole sequence", weights.taps);
    (weights.method == Method::fourier ? convolve_by_fourier : convolve_by_stretches)(processor_, product);
  }

  bool project(Tensor x, const Projection& projection, Tensor out) override {
    if (!can_fuse(projection)) return false;
    multiplier_.run(as_product(x, projection, out));
    return true;
  }

  bool add_feed_forward(Tensor x, const Projection& projection, const Linear& down) override {
    if (!can_fuse(projection) || !has_many_rows(processor_, x.rows)) return false;
    multiply_by_row_blocks(processor_, as_product(x, projection, {}),
                           {.layer = PanelLayer(down), .epilogue = {.residual = x}, .out = x});
    return true;
  }

  bool linear_by_heads(Tensor x, std::span<const Linear> heads, Tensor out) override {
    const auto count = static_cast<int>(heads.size());
    head_products_.clear();
    for (int i = 0; i < count; ++i) {
      head_products_.push_back(
          {.input = x.every_nth_row(count, i), .layer = PanelLayer(heads[i]), .out = out.every_nth_row(count, i)});
    }
    multiplier_.run_together(head_products_);
    return true;
  }

  void add_experts(Tensor sum, Tensor x, Tensor scores, const Experts& experts) override {
    experts_.add(sum, x, scores, experts);
  }

  void depthwise_conv(Tensor x, const DepthwiseFilter& filter, const ConvShape& shape, Tensor out) override {
    const int length = x.rows / shape.batch;
    const int output_length = out.rows / shape.batch;
    processor_.floats.reserve(processor_.threads.size(), shape.taps * sizeof(int));
    processor_.for_each_row(out.rows, x.columns * shape.taps, [&](int row, int thread) {
      auto* sources = processor_.floats.at<int>(thread);
      for (int tap = 0; tap < shape.taps; ++tap) {
        const int source = row % output_length * shape.stride + tap * shape.dilation - shape.left_padding;
        sources[tap] = source < 0 || source >= length ? -1 : row / output_length * length + source;
      }
      processor_.rows.sum_taps(x, filter, sources, out.row(row));
    });
  }

  void gathered_conv(Tensor x, const DepthwiseFilter& filter, Table<const int> sources, Activation activation,
                     Tensor out) override {
    for_each_row(out, [&](int row) {
      processor_.rows.sum_taps(x, filter, &sources[row * filter.taps.rows], out.row(row));
      processor_.activate(out.slice_rows(row, 1), activation);
    });
  }

  void causal_conv(Tensor x, const DepthwiseFilter& filter, Activation activation, const RecurrentBatch& batch,
                   Tensor out) override {
    cpu::causal_conv(processor_, x, filter, activation, batch, out);
  }

  void selective_scan(Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space, const RecurrentBatch& batch,
                      Tensor out) override {
    cpu::selective_scan(processor_, x, steps, b_and_c, space, batch, out);
  }

  void rwkv(const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch, Tensor out) override {
    cpu::rwkv(processor_, inputs, rule, batch, out);
  }

  void delta_rule(Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch, Tensor out) override {
    cpu::delta_rule(processor_, qkv, gates, rule, batch, out);
  }

  void lstm(Tensor gates, const PackedMatrix& recurrent, Tensor state, Tensor out) override {
    step_gates_.resize(gates.columns);
    const Tensor sums{step_gates_.data(), 1, gates.columns, gates.columns};
    const Tensor hidden = state.slice_rows(0, 1);
    for (int row = 0; row < gates.rows; ++row) {
      const Epilogue with_input{.residual = gates.slice_rows(row, 1)};
      multiplier_.run({.input = hidden, .layer = PanelLayer(recurrent), .epilogue = with_input, .out = sums});
      processor_.recurrence.lstm_cell(sums.data, state.columns, state.row(1), hidden.data);
      copy(hidden, out.slice_rows(row, 1));
    }
  }

  void lstm_step(Tensor gates, Tensor cells, Tensor out) override {
    for_each_row(gates, [&](int row) {
      processor_.recurrence.lstm_cell(gates.row(row), cells.columns, cells.row(row), out.row(row));
    });
  }

  void add(Tensor x, Tensor addend) override {
    for_each_row(x, [&](int row) { processor_.rows.add_scaled(x.row(row), addend.row(row), 1, x.columns); });
  }

  void multiply(Tensor x, Tensor factors) override {
    for_each_row(x, [&](int row) {
      if (factors.columns == 1) return processor_.rows.scale(x.row(row), *factors.row(row), x.columns);
      processor_.rows.multiply(x.row(row), factors.row(row), x.columns);
    });
  }

  void scale(Tensor x, float factor) override {
    for_each_row(x, [&](int row) { processor_.rows.scale(x.row(row), factor, x.columns); });
  }

  void log_power(Tensor power, const LogScale& scale, Tensor out) override {
    processor_.hidden.reserve(1, power.rows * sizeof(float));
    auto* peaks = processor_.hidden.at<float>(0);
    for_each_row(power, [&](int row) { peaks[row] = processor_.rows.largest(power.row(row), power.columns); });
    const float floor = std::max(scale.least, processor_.rows.largest(peaks, power.rows) * scale.least_share);
    float silence = 0;
    processor_.rows.log_power(&floor, 1, floor, scale, &silence);
    for_each_row(out, [&](int row) {
      if (row < power.rows) return processor_.rows.log_power(power.row(row), power.columns, floor, scale, out.row(row));
      std::fill_n(out.row(row), out.columns, silence);
    });
  }

  void rotary_angles(const Rotary& rotary, Table<const int> positions, Tensor out) override {
    constexpr int kCostOfSine = 16;  // In values touched.
    processor_.for_each_row(out.rows, kCostOfSine * out.columns, [&](int row, int /*thread*/) {
      HostBackend::rotary_angles(rotary, {&positions[row], 1}, out.slice_rows(row, 1));
    });
  }

  void gather_rows(Tensor x, Table<const int> rows, Tensor out) override {
    for_each_row(out, [&](int row) { std::copy_n(x.row(rows[row]), x.columns, out.row(row)); });
  }

  void pool(Tensor x, Table<const RowRange> ranges, Statistic statistic, Tensor out) override {
    processor_.for_each_row(out.rows, x.columns * (x.rows / std::max(1, out.rows)), [&](int row, int /*thread*/) {
      processor_.rows.pool(x.slice_rows(ranges[row].first_row, ranges[row].rows), statistic, out.row(row));
    });
  }

  void copy(Tensor from, Tensor to) override {
    // Moving rows toward the start of their own buffer is right only in order.
    const bool overlaps = to.data < from.row(from.rows) && from.data < to.row(to.rows);
    if (overlaps) return HostBackend::copy(from, to);
    for_each_row(from, [&](int row) { std::copy_n(from.row(row), from.columns, to.row(row)); });
  }

  void activate(Tensor x, Activation activation) override {
    for_each_row(x, [&](int row) { processor_.activate(x.slice_rows(row, 1), activation); });
  }

  void normalize(Tensor x, const Norm& norm, Tensor out) override {
    for_each_row(x, [&](int row) { processor_.rows.normalize(x.row(row), norm, out.row(row)); });
  }

  void apply_prologue(const Prologue& prologue, Tensor x, Tensor out) override {
    for_each_row(x, [&](int row) { processor_.rows.activate_input(prologue, x.row(row), x.columns, out.row(row)); });
  }

  void instance_norm(Tensor x, Tensor target, float epsilon, Tensor out) override {
    cpu::instance_norm(processor_, x, target, epsilon, out);
  }

  void softmax(Tensor x) override {
    for_each_row(x, [&](int row) { processor_.rows.softmax(x.row(row), x.columns); });
  }

  void power(Tensor complex, bool root, Tensor out) override {
    for_each_row(complex, [&](int row) { processor_.rows.power(complex.row(row), out.columns, root, out.row(row)); });
  }

  void polar(Tensor complex, Tensor out) override {
    for_each_row(out, [&](int row) { processor_.spectra.polar(complex.row(row), out.columns / 2, out.row(row)); });
  }

  void predicted_spectrum(Tensor x, Tensor out) override {
    for_each_row(out,
                 [&](int row) { processor_.spectra.predicted_spectrum(x.row(row), out.columns / 2, out.row(row)); });
  }

  void rotate_heads(Tensor x, int head_size, Tensor angles, const Norm* norm) override {
    for_each_row(x, [&](int row) {
      for (float* head = x.row(row); head < x.row(row) + x.columns; head += head_size)
        rotate_head(processor_, head, norm, angles, row);
    });
  }

  std::size_t cache_bytes(const CacheShape& shape) const override {
    return divide_up(shape.pages, HeadPages::kSlabPages) * HeadPages::bytes_per_slab(shape);
  }

  void copy_page(const CachePages& cache, int from, int to) override {
    const int heads = cache.shape.heads;
    processor_.for_each_row(cache.shape.layers * heads, 2 * kPageTokens * cache.shape.head_size, [&](int i, int) {
      const HeadPages head(cache, i / heads, i % heads);
      std::copy_n(head.page(from), head.page_bytes, head.page(to));
    });
  }

  void write_cache(Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch) override {
    attention_.write({.keys = keys, .values = values, .cache = cache, .batch = batch});
  }

  void read_cache(const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values) override {
    attention_.read(cache, pages, keys, values);
  }

  void attention(Tensor queries, const CacheLayer& cache, const PagedBatch& batch, const AttentionOptions& options,
                 Tensor out) override {
    attention_.attend({.queries = queries, .cache = cache, .batch = batch, .options = options, .out = out});
  }

  bool self_attention(Tensor qkv, const HeadRotation& rotation, const CacheLayer& cache, const PagedBatch& batch,
                      const AttentionOptions& options, Tensor out) override {
    const Tensor queries = qkv.slice_columns(0, qkv.columns - cache.shape.width() - cache.shape.value_width());
    const Tensor keys = qkv.slice_columns(queries.columns, cache.shape.width());
    const Tensor values = qkv.slice_columns(queries.columns + keys.columns, cache.shape.value_width());
    attention_.attend({queries, keys, values, rotation, cache, batch, options, out});
    return true;
  }

  bool uncached_attention(Tensor queries, Tensor keys, Tensor values, std::span<const int> lengths,
                          const UncachedForm& form, Tensor out) override {
    if (!suits_unpaged(form) || queries.columns != keys.columns) return false;
    attend_unpaged(processor_, {queries, keys, values, lengths, form.head_size, form.options, out});
    return true;
  }

  void attention_scores(Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                        Tensor out) override {
    attention_.score(queries, cache, head, pages, out);
  }

  void relative_attention(Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions,
                          Tensor out) override {
    const int size = positions.keys.columns;
    for (int first = 0; first < out.columns; first += size) {
      const auto head = [&](Tensor x) { return x.slice_columns(first, size); };
      attend_relatively(processor_, {head(queries), head(keys), head(values), positions, head(out)});
    }
  }

  void offset_attention(Tensor queries, Tensor keys, Tensor values, Table<const RowRange> sequences,
                        const OffsetKeys& offsets, Tensor out) override {
    attend_with_offsets(processor_, {queries, keys, values, sequences, offsets, out});
  }

  void draw(Tensor logits, Table<const Draw> draws, Table<int> out) override {
    constexpr int kCostOfRanking = 8;  // For each logit, in values touched.
    processor_.floats.reserve(processor_.threads.size(), logits.columns * sizeof(Candidate));
    processor_.for_each_row(logits.rows, kCostOfRanking * logits.columns, [&](int row, int thread) {
      out[row] = draw_one(logits.row(row), logits.columns, draws[row], processor_.floats.at<Candidate>(thread));
    });
  }

  void summarize(Tensor logits, Table<const LogitQuery> queries, Table<const std::uint32_t> masks,
                 Table<LogitSummary> out) override {
    processor_.floats.reserve(processor_.threads.size(), (logits.columns + kLogitPadding) * sizeof(float));
    processor_.for_each_row(queries.size, logits.columns, [&](int i, int thread) {
      const LogitQuery& query = queries[i];
      const std::uint32_t* mask = query.mask < 0 ? nullptr : &masks[query.mask];
      out[i] = processor_.summarize(logits.row(query.row), query, mask, processor_.floats.at<float>(thread));
    });
  }

 private:
  template <class Body>
  void for_each_row(Tensor x, const Body& body) {
    processor_.for_each_row(x.rows, x.columns, [&](int row, int /*thread*/) { body(row); });
  }

  Processor processor_;
  Multiplier multiplier_{processor_};
  ExpertMixer experts_{processor_, multiplier_};
  PagedAttention attention_{processor_};
  WeightMemory weight_memory_;
  std::vector<float> step_gates_;
  std::vector<Product> head_products_;
};

Target find_target(std::string_view name) {
  for (const Target& target : supported_targets()) {
    if (name.empty() || name == target.name) return target;
  }
  fail("this processor has no '{}' kernels, only {}", name, fmt::join(cpu_targets(), ", "));
}

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options) {
  const char* forced = std::getenv("MYNA_CPU_TARGET");
  const cpu::Target target = cpu::find_target(options.target.empty() && forced != nullptr ? forced : options.target);
  const int threads = options.threads == 0 ? usable_threads() : options.threads;
  return std::make_unique<cpu::CpuBackend>(target, threads);
}

std::vector<std::string> cpu_targets() {
  std::vector<std::string> names;
  for (const cpu::Target& target : cpu::supported_targets()) names.emplace_back(target.name);
  return names;
}

}  // namespace myna
