#include <numeric>
#include <random>

#include "gpu/rows.h"
#include "support/random_weights.h"

// Single ops in the shapes of models that have no row of their own. A round runs one 16 times, as a step's layers
// would. Their operands may then lie in the GPU's cache.
namespace myna::bench {
namespace {

using Call = std::function<void()>;

// Random operands, which last as long as this does.
class Operands {
 public:
  explicit Operands(Ops& ops) : ops(ops) {}

  Buffer floats(int rows, int columns) {
    return kept(ops.constant(test::random_floats(random_, rows * columns), columns));
  }

  Buffer decay_rates(int rows, int columns) { return kept(ops.constant(std::vector(rows * columns, -1.0F), columns)); }

  Linear layer(int outputs, int inputs) {
    const test::RandomWeights weights(random_, ElementType::q8_0, outputs, inputs);
    return {ops.pack({.parts = {&weights.tensor(), 1}, .precision = Precision::f16})};
  }

  // One sequence, whose state starts as zeros.
  RecurrentBatch sequence(int rows, int state_floats) {
    return {ops.upload_table(std::array{RecurrentSequence{0, rows, kept(ops.zeros(1, state_floats)).data}})};
  }

  std::byte* memory(std::size_t bytes) { return memory_.emplace_back(ops.allocate(bytes)).get(); }

  Ops& ops;

 private:
  Buffer kept(Buffer buffer) {
    memory_.push_back(buffer.memory);
    return buffer;
  }

  std::mt19937 random_{1};
  std::vector<Memory> memory_;
};

class RepeatedOp {
 public:
  RepeatedOp(Bench& bench, const std::function<Call(Operands&)>& make)
      : operands_(bench.ops()), call_(make(operands_)) {
    (*this)();  // A graph is built when its launches come a second time.
    (*this)();
  }

  double operator()() {
    constexpr int kLayers = 16;
    for (int i = 0; i < kLayers; ++i) {
      const ScratchScope scratch(operands_.ops);
      call_();
    }
    operands_.ops.download(awaited_);
    return kLayers;
  }

 private:
  Operands operands_;
  Buffer awaited_ = operands_.floats(1, 1);
  Call call_;
};

struct AttentionShape {
  int query_heads, key_heads, key_size, value_size;
  float soft_cap = 0;
};

// The last `rows` of 4,096 tokens.
Call attention(Operands& make, const AttentionShape& shape, int rows) {
  constexpr int kLength = 4096;
  Ops& ops = make.ops;
  const CacheShape form{CacheType::f16, 1, shape.key_heads, shape.key_size, kLength / kPageTokens, shape.value_size};
  const CacheLayer cache{{form, make.memory(ops.cache_bytes(form))}};
  std::vector<int> pages(form.pages);
  std::iota(pages.begin(), pages.end(), 0);
  const auto last = [&](int count) {
    return PagedBatch{ops.upload_table(std::array{PagedSequence{0, count, kLength}}), ops.upload_table(pages), kLength};
  };
  ops.write_cache(make.floats(kLength, form.width()), make.floats(kLength, form.value_width()), cache, last(kLength));
  const Tensor queries = make.floats(rows, shape.query_heads * shape.key_size);
  return [=, &ops, batch = last(rows), soft_cap = shape.soft_cap] {
    ops.attention(queries, cache, batch, {.mask = Mask::causal, .soft_cap = soft_cap});
  };
}

Call heads(Operands& make, int rows) {
  constexpr int kHeads = 16, kInputs = 128, kOutputs = 512;
  std::vector<Linear> layers(kHeads);
  for (Linear& layer : layers) layer = make.layer(kOutputs, kInputs);
  const Tensor x = make.floats(rows * kHeads, kInputs), out = make.floats(rows * kHeads, kOutputs);
  return [=, &ops = make.ops] { ops.linear_by_heads(x, layers, out); };
}

Call scan(Operands& make, int heads, int head_size, int state_size, int rows) {
  const StateSpace space{heads,
                         head_size,
                         state_size,
                         1,
                         make.decay_rates(head_size == 1 ? state_size : 1, heads),
                         make.floats(1, heads),
                         make.floats(1, heads)};
  const Tensor x = make.floats(rows, space.channels()), steps = make.floats(rows, heads);
  const Tensor b_and_c = make.floats(rows, 2 * state_size);
  const RecurrentBatch batch = make.sequence(rows, space.channels() * state_size);
  return [=, &ops = make.ops] { ops.selective_scan(x, steps, b_and_c, space, batch); };
}

Call rwkv(Operands& make, int rows) {
  constexpr int kChannels = 2048, kSize = 64;
  const Buffer row = make.floats(1, kChannels);
  const RwkvRule rule{kSize, row, row, row, {row, row}};
  const auto input = [&] { return make.floats(rows, kChannels); };
  const RwkvInputs inputs{input(), input(), input(), input(), input()};
  const RecurrentBatch batch = make.sequence(rows, kChannels * kSize);
  return [=, &ops = make.ops] { ops.rwkv(inputs, rule, batch); };
}

Call delta_rule(Operands& make, int rows) {
  const DeltaRule rule{16, 32, 128, 128, false, make.decay_rates(1, 32), make.floats(1, 32)};
  const Tensor qkv = make.floats(rows, 64 * 128), gates = make.floats(rows, 64);
  const RecurrentBatch batch = make.sequence(rows, rule.state_size());
  return [=, &ops = make.ops] { ops.delta_rule(qkv, gates, rule, batch); };
}

}  // namespace

std::vector<Row> op_rows() {
  std::vector<Row> rows;
  const auto add = [&](std::string_view name, std::string_view work, const std::function<Call(Operands&, int)>& make) {
    for (const int count : {1, 512}) {
      const std::function<Call(Operands&)> of_count = [=](Operands& operands) { return make(operands, count); };
      rows.push_back({fmt::format("op-{}-{}", name, count), work, Unit::microseconds_each, std::nullopt,
                      workload<RepeatedOp>(of_count)});
    }
  };
  const auto attending = [](AttentionShape shape) {
    return [=](Operands& make, int count) { return attention(make, shape, count); };
  };
  add("plain", "Attention, 16 heads on 8 of 256", attending({16, 8, 256, 256}));
  add("capped", "The same with a soft cap", attending({16, 8, 256, 256, 50}));
  add("wide", "Attention, 16 heads on 2 of 512", attending({16, 2, 512, 512}));
  add("latent16", "Latent attention, 16 heads", attending({16, 1, 576, 512}));
  add("latent128", "Latent attention, 128 heads", attending({128, 1, 576, 512}));
  add("heads", "A layer of 128 to 512 for each of 16 heads", heads);
  add("mamba", "Mamba, 5,120 channels", [](Operands& make, int count) { return scan(make, 5120, 1, 16, count); });
  add("mamba2", "Mamba 2, 48 heads of 64", [](Operands& make, int count) { return scan(make, 48, 64, 128, count); });
  add("rwkv", "RWKV 7, 32 heads of 64", rwkv);
  add("delta", "DeltaNet, 32 heads of 128", delta_rule);
  return rows;
}

}  // namespace myna::bench
