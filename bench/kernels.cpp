#include <fmt/format.h>

#include <array>

#include "nn/kv_cache.h"
#include "ops/cpu/cpu_ops.h"
#include "peaks.h"
#include "support/random_weights.h"

// The shapes are those of Whisper base, but for the attention of a language model.
namespace myna::bench {
namespace {

constexpr int kWidth = 512;
constexpr int kFrames = 1500;
constexpr int kHeadSize = 64;
constexpr double kPastAnyCache = 1e9;  // Bytes.

struct WeightForm {
  const char* name;
  ElementType stored;
  Precision precision;

  bool in_floats() const { return precision != Precision::int8; }
};

class Fixture {
 public:
  Tensor random_tensor(int rows, int columns) {
    return ops->upload(test::random_floats(random, rows * columns), columns);
  }

  template <class Op>
  void time(benchmark::State& state, const Op& op) {
    for ([[maybe_unused]] auto iteration : state) {
      const ScratchScope scratch(*ops);
      op();
    }
  }

  std::unique_ptr<Ops> ops = make_cpu_ops();
  std::mt19937 random{1};
};

void many_rows(benchmark::State& state, WeightForm form, int inputs, int outputs) {
  Fixture fixture;
  const test::RandomWeights weights(fixture.random, form.stored, outputs, inputs);
  const Linear layer{fixture.ops->pack({{&weights.tensor(), 1}, form.precision})};
  const Tensor x = fixture.random_tensor(kFrames, inputs);
  fixture.time(state, [&] { fixture.ops->linear(x, layer); });
  report(state, form.in_floats() ? Limit::floats : Limit::bytes, 2.0 * kFrames * inputs * outputs);
}

void few_rows(benchmark::State& state, WeightForm form, int rows) {
  constexpr int kOutputs = 8 * kWidth;
  Fixture fixture;
  const test::RandomWeights weights(fixture.random, form.stored, kOutputs, kWidth);
  const bool rounded = !form.in_floats() && !is_quantized(form.stored);
  const double bytes = rounded ? kOutputs * kWidth : static_cast<double>(weights.tensor().bytes.size());
  std::vector<Linear> layers(static_cast<std::size_t>(kPastAnyCache / bytes));
  for (Linear& layer : layers) layer.weights = fixture.ops->pack({{&weights.tensor(), 1}, form.precision});
  const Tensor x = fixture.random_tensor(rows, kWidth);
  std::size_t next = 0;
  fixture.time(state, [&] { fixture.ops->linear(x, layers[next++ % layers.size()]); });
  report(state, Limit::memory, bytes);
}

void convolution(benchmark::State& state) {
  Fixture fixture;
  const test::RandomWeights weights(fixture.random, ElementType::f32, kWidth, 3 * kWidth);
  const Linear filter{fixture.ops->pack({{&weights.tensor(), 1}, Precision::int8})};
  const Tensor x = fixture.random_tensor(2 * kFrames, kWidth);
  fixture.time(state, [&] {
    fixture.ops->conv1d(x, filter, {.taps = 3, .stride = 2, .left_padding = 1}, {Activation::gelu_erf});
  });
  report(state, Limit::bytes, 2.0 * kFrames * 3 * kWidth * kWidth);
}

void encoder_attention(benchmark::State& state, CacheType type) {
  Fixture fixture;
  const auto qkv = fixture.random_tensor(kFrames, 3 * kWidth).split_columns<3>();
  fixture.time(state, [&] { fixture.ops->attention(qkv[0], qkv[1], qkv[2], std::array{kFrames}, {kHeadSize, type}); });
  report(state, type == CacheType::int8 ? Limit::bytes : Limit::floats, 4.0 * kFrames * kFrames * kWidth);
}

void cross_attention(benchmark::State& state, CacheType type, int beams) {
  constexpr int kWindows = 16;
  constexpr int kLayers = 36;
  Fixture fixture;
  Ops& ops = *fixture.ops;
  const CacheShape shape{type, kLayers, kWidth / kHeadSize, kHeadSize, kWindows * divide_up(kFrames, kPageTokens)};
  const auto cache = std::make_shared<KvCache>(ops, shape);
  const Tensor keys = fixture.random_tensor(kFrames, kWidth);
  std::vector<KvSequence> windows(kWindows, KvSequence(cache));
  PagedBatchBuilder batch;
  for (KvSequence& window : windows) {
    window.extend(ops, kFrames);
    batch.add(window, beams);
    PagedBatchBuilder whole;
    whole.add(window, kFrames);
    for (int layer = 0; layer < kLayers; ++layer) ops.write_cache(keys, keys, cache->layer(layer), whole.upload(ops));
  }
  const Tensor queries = fixture.random_tensor(batch.rows(), kWidth);
  int next = 0;
  fixture.time(state, [&] { ops.attention(queries, cache->layer(next++ % kLayers), batch.upload(ops)); });
  report(state, Limit::memory, static_cast<double>(ops.cache_bytes(shape)) / kLayers);
}

void layer_norm(benchmark::State& state) {
  Fixture fixture;
  const Tensor x = fixture.random_tensor(kFrames, kWidth);
  const Norm norm{fixture.ops->zeros(1, kWidth), fixture.ops->zeros(1, kWidth)};
  fixture.time(state, [&] { fixture.ops->normalize(x, norm); });
  report(state, Limit::memory, 2.0 * sizeof(float) * kFrames * kWidth);
}

// Qwen3-0.6B's attention after 4,096 tokens, for a decoding step or for a prompt's chunk.
void long_attention(benchmark::State& state, CacheType type, int rows) {
  constexpr int kTokens = 4096;
  Fixture fixture;
  Ops& ops = *fixture.ops;
  const CacheShape shape{type, 28, 8, 128, kTokens / kPageTokens};
  const auto cache = std::make_shared<KvCache>(ops, shape);
  KvSequence text(cache);
  text.extend(ops, kTokens);
  const Tensor keys = fixture.random_tensor(kTokens, shape.width());
  PagedBatchBuilder whole;
  whole.add(text, kTokens);
  for (int layer = 0; layer < shape.layers; ++layer)
    ops.write_cache(keys, keys, cache->layer(layer), whole.upload(ops));

  PagedBatchBuilder batch;
  batch.add(text, rows);
  const Tensor queries = fixture.random_tensor(rows, 2 * shape.width());
  int next = 0;
  fixture.time(state, [&] { ops.attention(queries, cache->layer(next++ % shape.layers), batch.upload(ops)); });
  if (rows == 1) return report(state, Limit::memory, static_cast<double>(ops.cache_bytes(shape)) / shape.layers);
  report(state, Limit::floats, 4.0 * rows * kTokens * queries.columns);
}

template <class... Arguments>
void add(const std::string& name, Arguments... arguments) {
  benchmark::RegisterBenchmark(("kernel/" + name).c_str(), arguments...)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

bool add_kernels() {
  using enum ElementType;
  const WeightForm int8{"int8", f32, Precision::int8};
  for (const WeightForm form : {int8,
                                {"f32", f32, Precision::f32},
                                {"f16", f16, Precision::f16},
                                {"bf16", bf16, Precision::bf16},
                                {"q8_0", q8_0, Precision::int8},
                                {"q5_1", q5_1, Precision::int8},
                                {"q4_0", q4_0, Precision::int8},
                                {"q4_k", q4_k, Precision::int8},
                                {"iq4_xs", iq4_xs, Precision::int8},
                                {"q6_k", q6_k, Precision::int8}}) {
    add(fmt::format("product_1500x512x2048/{}", form.name), many_rows, form, kWidth, 4 * kWidth);
    add(fmt::format("product_1_row/{}", form.name), few_rows, form, 1);
  }
  add("product_1500x2048x512/int8", many_rows, int8, 4 * kWidth, kWidth);
  add("product_1500x12288x1024/q4_k", many_rows, WeightForm{"q4_k", q4_k, Precision::int8}, 12288, 1024);
  add("product_8_rows/q4_k", few_rows, WeightForm{"q4_k", q4_k, Precision::int8}, 8);
  add("product_16_rows/int8", few_rows, int8, 16);
  add("convolution_gelu/int8", convolution);
  add("encoder_attention/int8", encoder_attention, CacheType::int8);
  add("encoder_attention/f32", encoder_attention, CacheType::f32);
  add("cross_attention/int8", cross_attention, CacheType::int8, 1);
  add("cross_attention_5_beams/int8", cross_attention, CacheType::int8, 5);
  add("cross_attention/f16", cross_attention, CacheType::f16, 1);
  for (const auto& [name, type] : {std::pair("k12v8", CacheType::k12v8), {"f16", CacheType::f16}}) {
    add(fmt::format("long_attention_1_row/{}", name), long_attention, type, 1);
    add(fmt::format("long_attention_240_rows/{}", name), long_attention, type, 240);
  }
  add("layer_norm", layer_norm);
  return true;
}

[[maybe_unused]] const bool kAdded = add_kernels();

}  // namespace
}  // namespace myna::bench
