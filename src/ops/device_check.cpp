#include "ops/device_check.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <numeric>
#include <random>

#include "blocks/encode.h"
#include "ops/reference.h"

namespace myna {
namespace {

constexpr double kInFloats = 1e-4, kInHalves = 4e-3;
constexpr int kManyRows = 150;  // More than any device's kernels of decoding take.

// Makes random operands on one device, and collects results. Two trials make the same operands.
class Trial {
 public:
  explicit Trial(Ops& device) : ops(device) {}

  std::vector<float> numbers(int count, float size = 1) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution(-size, size)(random_);
    return values;
  }

  Tensor rows(int count, int columns) { return ops.upload(numbers(count * columns, 2), columns); }
  Buffer buffer(int count, int columns) { return ops.constant(numbers(count * columns), columns); }
  Norm norm(int width, bool centered) {
    return {buffer(1, width), centered ? buffer(1, width) : Buffer(), 1e-5F, centered};
  }

  // A large one repeats its rows, since rounding them all would take longer than the work.
  Linear layer(ElementType type, int outputs, int inputs, Precision precision = Precision::f16, float gain = 2) {
    const std::vector<float> weights =
        numbers(std::min(outputs, 101) * inputs, gain / std::sqrt(static_cast<float>(inputs)));
    std::vector<std::byte> some(byte_count(type, std::ssize(weights))), all;
    encode_values(type, weights, some.data(), {.search = ScaleSearch::plain});
    const std::size_t bytes = byte_count(type, inputs) * outputs;
    while (all.size() < bytes) all.insert(all.end(), some.begin(), some.end());
    const StoredTensor stored{type, {outputs, inputs}, std::span(all).first(bytes)};
    return {ops.pack({{&stored, 1}, type == ElementType::f32 ? Precision::f32 : precision}), buffer(1, outputs)};
  }

  void keep(Tensor x) { results.push_back(ops.download(x)); }

  Ops& ops;
  std::vector<std::vector<float>> results;

 private:
  std::mt19937 random_{1};
};

void try_products(Trial& trial, std::initializer_list<ElementType> types) {
  for (const ElementType type : types) {
    const Linear gate = trial.layer(type, 136, 512), up = trial.layer(type, 136, 512);
    const Norm norm = trial.norm(512, !is_quantized(type));
    trial.keep(trial.ops.look_up(gate.weights, trial.ops.upload_table(std::array{135, 0, 9})));
    for (const int rows : {1, 5, kManyRows})
      trial.keep(trial.ops.project(trial.rows(rows, 512), {norm, gate, Activation::silu, &up}));
  }
}

// The weights are below 0.001, so their blocks have subnormal scales. A bias would hide the errors.
void try_long_products(Trial& trial) {
  for (const ElementType type : {ElementType::f16, ElementType::q8_0, ElementType::q4_k, ElementType::q6_k}) {
    const Linear layer{trial.layer(type, 40, 4096, Precision::f16, 0.064F).weights};
    for (const int rows : {1, 5, 40}) trial.keep(trial.ops.linear(trial.rows(rows, 4096), layer));
  }
}

void try_convolutions(Trial& trial) {
  const ConvShape shape{.taps = 3, .dilation = 2, .left_padding = 4};
  const Prologue snake{.activation = InputActivation::snake, .snake = trial.rows(2, 48), .history = trial.rows(4, 48)};
  const Linear filter = trial.layer(ElementType::f16, 40, 3 * 48);
  for (const int rows : {3, kManyRows}) {
    const Tensor x = trial.rows(rows, 48), other = trial.rows(rows, 40);
    trial.keep(trial.ops.conv1d(snake, x, filter, shape, {Activation::gelu_erf, other, other, other}));
  }
  const DepthwiseFilter depthwise{trial.buffer(3, 48), trial.buffer(1, 48)};
  trial.keep(trial.ops.depthwise_conv(trial.rows(20, 48), depthwise, shape));
  trial.keep(trial.ops.gathered_conv(trial.rows(3, 48), depthwise, trial.ops.upload_table(std::array{2, -1, 0})));
}

void try_experts(Trial& trial) {
  const auto layer = [&] { return trial.layer(ElementType::q8_0, 64, 64); };
  Experts experts{.routing = {.active = 2}};
  for (int i = 0; i < 6; ++i) experts.all.push_back({layer(), layer(), layer()});
  const std::array heads{layer(), layer()};
  for (const int rows : {2, 40}) {
    const Tensor x = trial.rows(rows, 64), sum = trial.rows(rows, 64);
    trial.ops.add_experts(sum, x, trial.rows(rows, 6), experts);
    trial.keep(sum);
    trial.ops.linear_by_heads(x, heads, sum);
    trial.keep(sum);
  }
}

// A prompt, and then a step that reads it from a copy of its first page.
void try_attention(Trial& trial, CacheType type, int size = 64) {
  constexpr int kPages = 10;
  Ops& ops = trial.ops;
  const CacheShape shape{type, 1, 2, size, kPages + 1};
  const Memory memory = ops.allocate(ops.cache_bytes(shape));
  const CacheLayer cache{{shape, memory.get()}};
  const Norm norm = trial.norm(size, false);
  const Rotary rotary{trial.buffer(1, size / 2)};
  std::vector<int> pages(kPages);
  std::iota(pages.begin(), pages.end(), 0);
  for (int length = 0; const int rows : {kManyRows, 1}) {
    std::vector<int> positions(rows);
    std::iota(positions.begin(), positions.end(), std::exchange(length, length + rows));
    const PagedBatch batch{ops.upload_table(std::array{PagedSequence{0, rows, length}}), ops.upload_table(pages)};
    const HeadRotation rotation{ops.rotary_angles(rotary, ops.upload_table(positions)), &norm, &norm};
    trial.keep(ops.self_attention(trial.rows(rows, 8 * size), rotation, cache, batch, {Mask::causal}));
    if (rows > 1) ops.copy_page(cache, std::exchange(pages[0], kPages), kPages);
  }
  trial.keep(ops.attention_weights(trial.rows(3, size), cache, 1, ops.upload_table(pages), kManyRows));
  const auto [keys, values] = ops.temporary(20, 4 * size).split_columns<2>();
  ops.read_cache(cache, ops.upload_table(pages), keys, values);
  trial.keep(keys);
  trial.keep(values);
}

void try_positions(Trial& trial) {
  const auto [queries, keys, values] = trial.rows(30, 3 * 64).split_columns<3>();
  trial.keep(trial.ops.relative_attention(queries, keys, values, {trial.buffer(9, 32), trial.buffer(9, 32)}));
  const OffsetKeys offsets{trial.buffer(64, 41), trial.buffer(1, 64), trial.buffer(1, 64), 32};
  trial.keep(trial.ops.offset_attention(queries, keys, values, std::array{21, 9}, offsets));
}

void try_recurrences(Trial& trial) {
  constexpr int kRows = 9;
  Ops& ops = trial.ops;
  const auto input = [&](int columns) { return trial.rows(kRows, columns); };
  const auto one = [&](int columns) { return trial.buffer(1, columns); };
  const Buffer state = ops.zeros(4, 64 * 64), rates = ops.constant(std::array{-0.1F, -1.0F}, 2);
  const auto batch = [&](int layer) {
    return RecurrentBatch{ops.upload_table(std::array{RecurrentSequence{0, kRows, state.data}}), layer * state.columns};
  };
  trial.keep(ops.causal_conv(input(64), {trial.buffer(4, 64)}, Activation::silu, batch(0)));
  trial.keep(ops.delta_rule(input(128), input(4), {1, 2, 32, 32, false, rates, one(2)}, batch(1)));
  const Tensor x = input(64), steps = input(2), b_and_c = input(32);
  trial.keep(ops.selective_scan(x, steps, b_and_c, {2, 32, 16, 1, rates, one(2), one(2)}, batch(2)));
  trial.keep(ops.rwkv({x, input(64), input(64), input(64), input(64)},
                      {32, one(64), one(64), one(64), trial.norm(64, true)}, batch(3)));
  trial.keep(state);
  const Tensor gates = input(4 * 64);
  trial.keep(ops.lstm(gates, trial.layer(ElementType::f32, 4 * 64, 64).weights, ops.zeros(2, 64)));
  trial.keep(ops.lstm_step(gates, x));
}

void try_rows(Trial& trial) {
  Ops& ops = trial.ops;
  const Tensor x = trial.rows(600, 70), other = trial.rows(600, 70);
  ops.add(x, other);
  ops.multiply(x, other);
  ops.scale(x, 0.5F);
  for (const Tensor result :
       {ops.normalize(x, trial.norm(70, true)), ops.instance_norm(x, trial.rows(2, 70)), ops.power(x), ops.polar(x),
        ops.predicted_spectrum(x), ops.gather_rows(x, ops.upload_table(std::array{5, 599})),
        ops.pool(x, std::array{RowRange{3, 500}}, Statistic::deviation)})
    trial.keep(result);
  ops.activate(x, Activation::tanh);
  ops.softmax(x);
  ops.log_power(x, {.least_share = 0.5F}, other);
  trial.keep(other);
}

void try_sampling(Trial& trial) {
  Ops& ops = trial.ops;
  const Tensor logits = trial.rows(2, 9000);
  ops.scale(logits, 500);  // Then few tokens matter, and rounding cannot tip a draw.
  std::vector<int> tokens;
  ops.download_table(ops.draw(logits, ops.upload_table(std::array{Draw{}, Draw{1, 20, 0.9F, 0.5F}})), tokens);
  std::vector<LogitSummary> summaries;
  const std::array queries{LogitQuery{.end = 9000, .top = 5, .temperature = 1, .uniform = 0.5F}};
  ops.download_table(ops.summarize(logits, ops.upload_table(queries)), summaries);
  tokens.insert(tokens.end(), {summaries[0].top[0].token, summaries[0].top[4].token, summaries[0].drawn.token});
  for (const int token : tokens) trial.results.push_back({static_cast<float>(token)});
  trial.results.push_back({summaries[0].log_total});
}

double worst_error(const Trial& actual, const Trial& expected) {
  double worst = 0;
  for (std::size_t i = 0; i < expected.results.size(); ++i) {
    double difference = 0, size = 1e-30;
    for (std::size_t j = 0; j < expected.results[i].size(); ++j) {
      difference += std::pow(actual.results[i][j] - expected.results[i][j], 2);
      size += std::pow(expected.results[i][j], 2);
    }
    if (std::isnan(difference)) return difference;
    worst = std::max(worst, std::sqrt(difference / size));
  }
  return worst;
}

// The best of a few rounds. The first compiles kernels and takes memory.
double seconds_of(Ops& ops, const std::function<Tensor()>& work) {
  using Clock = std::chrono::steady_clock;
  const auto round = [&] {
    const ScratchScope scratch(ops);
    const auto start = Clock::now();
    ops.download(work().slice_rows(0, 1));
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  round();
  double best = round();
  for (const auto end = Clock::now() + std::chrono::milliseconds(200); best < 1 && Clock::now() < end;)
    best = std::min(best, round());
  return best;
}

}  // namespace

std::vector<OpError> measure_errors(Ops& ops) {
  using enum ElementType;
  struct Family {
    std::string_view name;
    double tolerance;
    void (*run)(Trial&);
  };
  static constexpr auto kFamilies = std::to_array<Family>({
      {"Products in float32", kInFloats, [](Trial& trial) { try_products(trial, {f32}); }},
      {"Products in F16", kInHalves, [](Trial& trial) { try_products(trial, {f16}); }},
      {"Quantized products", kInHalves,
       [](Trial& trial) { try_products(trial, {q8_0, q4_0, q2_k, q3_k, q4_k, q5_k, q6_k, iq4_xs}); }},
      {"Long rows of small weights", kInHalves, try_long_products},
      {"Convolutions", kInHalves, try_convolutions},
      {"Experts", kInHalves, try_experts},
      {"Attention in float32", kInFloats, [](Trial& trial) { try_attention(trial, CacheType::f32); }},
      {"Attention in F16", kInHalves,
       [](Trial& trial) {
         for (const int size : {64, 128, 256}) try_attention(trial, CacheType::f16, size);
       }},
      {"Attention in int8", 0.03, [](Trial& trial) { try_attention(trial, CacheType::int8); }},
      {"Attention with positions", kInFloats, try_positions},
      {"Recurrences", kInFloats, try_recurrences},
      {"Norms, pooling and spectra", kInFloats, try_rows},
      {"Sampling", 1e-5, try_sampling},
  });

  const std::unique_ptr<Ops> reference = make_reference_ops();
  std::vector<OpError> errors;
  for (const auto& [name, tolerance, run] : kFamilies) {
    Trial actual(ops), expected(*reference);
    for (Trial* trial : {&actual, &expected}) {
      const ScratchScope scratch(trial->ops);
      run(*trial);
    }
    errors.push_back({name, worst_error(actual, expected), tolerance});
  }
  return errors;
}

std::vector<WorkTime> measure_times(Ops& ops, Precision precision, CacheType cache_type) {
  const ScratchScope scratch(ops);
  Trial trial(ops);
  std::vector<Linear> layers(12);  // They are too large for a processor's cache.
  for (Linear& layer : layers) layer = trial.layer(ElementType::q4_k, 4096, 4096, precision);
  const Linear wide = trial.layer(ElementType::f16, 2048, 1024, precision);
  const Tensor token = trial.rows(1, 4096), frames = trial.rows(1000, 1024), heads = frames.slice_columns(0, 256);
  const auto step = [&] {
    Tensor x = token;
    for (const Linear& layer : layers) x = ops.linear(x, layer, {Activation::tanh});
    return x;
  };
  return {{"A decoding step", seconds_of(ops, step)},
          {"A product of 1,000 rows", seconds_of(ops, [&] { return ops.linear(frames, wide); })},
          {"Attention among 1,000 rows",
           seconds_of(ops, [&] { return ops.attention(heads, heads, heads, std::array{1000}, {64, cache_type}); })}};
}

}  // namespace myna
