#include "ops/cpu/cpu_ops.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstdlib>

#include "core/error.h"
#include "ops/cpu/offset_attention.h"
#include "ops/cpu/paged_attention.h"
#include "ops/cpu/product.h"
#include "ops/cpu/relative_attention.h"
#include "ops/cpu/unpaged_attention.h"
#include "ops/host_backend.h"

namespace myna {
namespace cpu {
namespace {

const PanelMatrix& as_panels(const PackedMatrix& matrix) { return static_cast<const PanelMatrix&>(matrix); }

class CpuBackend final : public HostBackend {
 public:
  CpuBackend(const Target& target, int threads) : processor_(target, threads), attention_(processor_) {}

  std::string name() const override {
    const int threads = processor_.threads.size();
    return fmt::format("CPU ({}, {} thread{})", processor_.target.name, threads, threads == 1 ? "" : "s");
  }

  DeviceTraits device() const override { return {.host_threads = processor_.threads.size()}; }

  std::shared_ptr<PackedMatrix> pack(const MatrixSource& source) override {
    return pack_matrix(processor_, weight_memory_, source);
  }

  void look_up(const PackedMatrix& matrix, Table<const int> ids, Tensor out) override {
    look_up_rows(processor_, as_panels(matrix), ids, out);
  }

  void convolve(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
                const Epilogue& epilogue, Tensor out) override {
    multiply(processor_, {prologue, x, shape, &as_panels(*filter.weights), filter.bias.data, epilogue, out});
  }

  void gathered_conv(Tensor x, const DepthwiseFilter& filter, Table<const int> sources, Activation activation,
                     Tensor out) override {
    for_each_row(out, [&](int row) {
      processor_.rows.sum_taps(x, filter, &sources[row * filter.taps.rows], out.row(row));
      if (activation != Activation::none) activate_row(out, row, activation);
    });
  }

  void causal_conv(Tensor x, Tensor filter, const RecurrentBatch& batch, Tensor out) override {
    for (const RecurrentSequence& sequence : batch.sequences) {
      const Tensor history{sequence.state + batch.offset, filter.rows - 1, x.columns, x.columns};
      const Tensor rows = x.slice_rows(sequence.first_row, sequence.rows);
      for_each_row(rows, [&](int row) {
        processor_.recurrence.causal_conv(history, rows, filter, row, out.row(sequence.first_row + row));
      });
      const int kept = std::max(0, history.rows - rows.rows);
      copy(history.slice_rows(history.rows - kept, kept), history);
      copy(rows.slice_rows(rows.rows - (history.rows - kept), history.rows - kept),
           history.slice_rows(kept, history.rows - kept));
    }
  }

  void delta_rule(Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch, Tensor out) override {
    const int keys = rule.key_heads * rule.key_size;
    processor_.threads.for_each(batch.sequences.size * rule.value_heads, [&](int task, int /*thread*/) {
      const RecurrentSequence& sequence = batch.sequences[task / rule.value_heads];
      const int head = task % rule.value_heads;
      for (int row = sequence.first_row; row < sequence.first_row + sequence.rows; ++row) {
        const float* query = qkv.row(row) + rule.key_head(head) * rule.key_size;
        const float pace = gates.row(row)[rule.value_heads + head] + rule.decay_bias.data[head];
        const float softplus = std::max(pace, 0.0F) + std::log1p(std::exp(-std::abs(pace)));
        const DeltaStep step{
            .query = query,
            .key = query + keys,
            .value = qkv.row(row) + 2 * keys + head * rule.value_size,
            .strength = 1 / (1 + std::exp(-gates.row(row)[head])),
            .decay = std::exp(std::max(-40.0F, rule.decay_rate.data[head] * softplus)),  // No subnormals.
            .out = out.row(row) + head * rule.value_size};
        processor_.recurrence.delta_step(step, rule,
                                         sequence.state + batch.offset + head * rule.key_size * rule.value_size);
      }
    });
  }

  void lstm(Tensor gates, const PackedMatrix& recurrent, Tensor state, Tensor out) override {
    step_gates_.resize(gates.columns);
    const Tensor sums{step_gates_.data(), 1, gates.columns, gates.columns};
    const Tensor hidden = state.slice_rows(0, 1);
    for (int row = 0; row < gates.rows; ++row) {
      const Epilogue with_input{.residual = gates.slice_rows(row, 1)};
      multiply(processor_, {.input = hidden, .weights = &as_panels(recurrent), .epilogue = with_input, .out = sums});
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
    for_each_row(x, [&](int row) { processor_.rows.add(x.row(row), addend.row(row), x.columns); });
  }

  void activate(Tensor x, Activation activation) override {
    for_each_row(x, [&](int row) { activate_row(x, row, activation); });
  }

  void normalize(Tensor x, const Norm& norm, Tensor out) override {
    for_each_row(x, [&](int row) { processor_.rows.normalize(x.row(row), norm, out.row(row)); });
  }

  void softmax(Tensor x) override {
    for_each_row(x, [&](int row) { processor_.rows.softmax(x.row(row), x.columns); });
  }

  void power(Tensor complex, bool root, Tensor out) override {
    for_each_row(complex, [&](int row) { processor_.rows.power(complex.row(row), out.columns, root, out.row(row)); });
  }

  void rotate_heads(Tensor x, int head_size, Tensor angles, const Norm* norm) override {
    for_each_row(x, [&](int row) {
      for (float* head = x.row(row); head < x.row(row) + x.columns; head += head_size) {
        if (norm != nullptr) processor_.rows.normalize(head, *norm, head);
        if (!angles.empty()) processor_.rows.rotate(head, angles.row(row), angles.columns / 2);
      }
    });
  }

  std::size_t cache_bytes(const CacheShape& shape) const override {
    return divide_up(shape.pages, HeadPages::kSlabPages) * HeadPages::bytes_per_slab(shape);
  }

  void copy_page(const CachePages& cache, int from, int to) override {
    const int heads = cache.shape.heads;
    processor_.for_each_row(cache.shape.layers * heads, kPageTokens * cache.shape.head_size, [&](int i, int) {
      const HeadPages head(cache, i / heads, i % heads);
      std::copy_n(head.page(from), head.page_bytes, head.page(to));
    });
  }

  void write_cache(Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch) override {
    attention_.write(keys, values, cache, batch);
  }

  void attention(Tensor queries, const CacheLayer& cache, const PagedBatch& batch, const AttentionOptions& options,
                 Tensor out) override {
    attention_.attend(queries, cache, batch, options, out);
  }

  bool uncached_attention(Tensor queries, Tensor keys, Tensor values, std::span<const int> lengths,
                          const UncachedForm& form, Tensor out) override {
    if (form.type != CacheType::f32 || form.options.mask != Mask::none || queries.columns != keys.columns) return false;
    attend_unpaged(processor_, {queries, keys, values, lengths, form.head_size, form.options.scale, out});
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
  void activate_row(Tensor x, int row, Activation activation) const {
    processor_.products.finish({.epilogue = {activation}, .out = x.slice_rows(row, 1)}, 0, 1, x.row(row));
  }

  template <class Body>
  void for_each_row(Tensor x, const Body& body) {
    processor_.for_each_row(x.rows, x.columns, [&](int row, int /*thread*/) { body(row); });
  }

  Processor processor_;
  PagedAttention attention_;
  WeightMemory weight_memory_;
  std::vector<float> step_gates_;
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
