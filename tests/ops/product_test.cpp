#include <array>

#include "ops/every_target.h"
#include "support/random_weights.h"

namespace myna::test {
namespace {

using enum ElementType;
constexpr std::array kBlockTypes{q4_0, q4_1, q5_0,   q5_1,   q8_0,  q2_k,  q3_k, q4_k,
                                 q5_k, q6_k, iq4_nl, iq4_xs, tq1_0, tq2_0, mxfp4};

// Rounding normal values to 127 steps errs by about 0.6% of their size, and to 64 steps by twice that.
constexpr double kByteTolerance = 0.025;
constexpr double kShortTolerance = 5e-4;
constexpr double kFloatTolerance = 2e-6;

class Products : public EveryTarget {
 protected:
  struct Layers {
    Linear actual, expected;
  };

  Layers layers(std::initializer_list<StoredTensor> parts, Precision precision) {
    const MatrixSource source{.parts = {parts.begin(), parts.size()}, .precision = precision};
    const Matrix weights = ops->pack(source);
    const Buffer bias = random_vector(weights->outputs);
    return {{weights, bias}, {reference->pack(source), bias}};
  }

  Layers random_layers(ElementType type, Precision precision, int outputs, int inputs) {
    return layers({RandomWeights(random, type, outputs, inputs).tensor()}, precision);
  }

  double product_error(const Layers& layer, Tensor x, const Epilogue& epilogue = {}) {
    return error(ops->linear(x, layer.actual, epilogue), reference->linear(x, layer.expected, epilogue));
  }

  // Whole numbers with 64 or 127 the largest in every group survive rounding, which leaves only the kernel to test.
  Tensor exactly_roundable(int rows, int columns, ElementType type) {
    const bool halved = (type == q8_0 || block_form(type).has_levels) && !GetParam().ends_with("vnni") &&
                        !GetParam().starts_with("neon");
    const int largest = halved ? 64 : 127;
    const Tensor x = random_tensor(rows, columns);
    for (int row = 0; row < rows; ++row) {
      for (int i = 0; i < columns; ++i)
        x.row(row)[i] = static_cast<float>(i % 16 < 2 ? largest : pick(-largest, largest));
    }
    return x;
  }
};

TEST_P(Products, FloatsMatchAtAnyShape) {
  for (const auto& [type, precision] : {std::pair{f32, Precision::f32},
                                        {f16, Precision::f16},
                                        {bf16, Precision::bf16},
                                        {f16, Precision::f32},
                                        {bf16, Precision::f32}}) {
    for (const int rows : {1, 2, 3, 4, 5, 6, 7, 100, 301}) {
      const int inputs = pick(1, 300);
      EXPECT_LT(product_error(random_layers(type, precision, pick(1, 140), inputs), random_tensor(rows, inputs)),
                kFloatTolerance);
    }
  }
}

TEST_P(Products, NarrowedWeightsStayClose) {
  for (const auto& [precision, tolerance] : {std::pair{Precision::f16, 5e-4}, {Precision::bf16, 4e-3}}) {
    EXPECT_LT(product_error(random_layers(f32, precision, 70, 203), random_tensor(9, 203)), tolerance);
  }
}

TEST_P(Products, BytesStayCloseAtAnyShape) {
  for (const int inputs : {5, 64, 100, 128, 192, 384, 640}) {
    for (const int rows : {1, 2, 3, 4, 5, 6, 13, 100, 290}) {
      const Layers layer = random_layers(rows % 2 == 0 ? f16 : f32, Precision::int8, pick(20, 90), inputs);
      EXPECT_LT(product_error(layer, random_tensor(rows, inputs)), kByteTolerance) << rows << " x " << inputs;
    }
  }
}

TEST_P(Products, ShortsStayCloseAtAnyShape) {
  for (const int rows : {1, 2, 3, 4, 5, 6, 13, 100, 290}) {
    const int inputs = pick(1, 600);
    const Layers layer = random_layers(rows % 2 == 0 ? f16 : f32, Precision::int16, pick(1, 140), inputs);
    EXPECT_LT(product_error(layer, random_tensor(rows, inputs)), kShortTolerance) << rows << " x " << inputs;
  }
  EXPECT_LT(product_error(random_layers(q8_0, Precision::int16, 70, 64), random_tensor(3, 64)), kShortTolerance);
}

TEST_P(Products, FourBitsStayCloseOrBecomeEight) {
  const double rounded = product_error(random_layers(bf16, Precision::int4, 70, 256), random_tensor(5, 256));
  EXPECT_LT(rounded, 0.12);
  EXPECT_GT(rounded, kByteTolerance);
  EXPECT_LT(product_error(random_layers(bf16, Precision::int4, 70, 250), random_tensor(5, 250)), kByteTolerance);
}

TEST_P(Products, BlocksAreExactOnRoundableInput) {
  for (const ElementType type : kBlockTypes) {
    const int inputs = traits(type).block_length == 32 ? 352 : 512;
    const Layers layer = random_layers(type, Precision::int8, 75, inputs);
    for (const int rows : {1, 2, 11}) {
      EXPECT_LT(product_error(layer, exactly_roundable(rows, inputs, type)), 1e-5) << traits(type).name;
      EXPECT_LT(product_error(layer, random_tensor(rows, inputs)), kByteTolerance) << traits(type).name;
    }
    EXPECT_LT(product_error(random_layers(type, Precision::f32, 9, inputs), random_tensor(3, inputs)), kFloatTolerance);
  }
}

TEST_P(Products, ExtremeCodesDoNotSaturate) {
  const std::vector<float> ones(4 * 128, 1.0F);
  for (const auto& [precision, tolerance] : {std::pair{Precision::int8, 1e-5}, {Precision::int16, kShortTolerance}}) {
    const Layers layer = layers({stored_floats(ones, {4, 128})}, precision);
    for (const float value : {1e6F, -1e-6F, 0.0F}) {
      EXPECT_LT(product_error(layer, reference->upload(std::vector(128, value), 128)), tolerance);
    }
  }
}

TEST_P(Products, ARowIsTheSameAloneAsInABatch) {
  std::vector<Layers> all{random_layers(f32, Precision::f32, 70, 512), random_layers(f32, Precision::f16, 70, 512),
                          random_layers(f32, Precision::int8, 70, 512), random_layers(f32, Precision::int16, 70, 512)};
  for (const ElementType type : kBlockTypes) all.push_back(random_layers(type, Precision::int8, 70, 512));
  const Tensor x = random_tensor(300, 512);
  for (const Layers& layer : all) {
    const Tensor batch = ops->linear(x, layer.actual, {.activation = Activation::gelu_erf});
    for (const int rows : {1, 2, 8}) {
      const int first = pick(0, x.rows - rows);
      EXPECT_EQ(values(ops->linear(x.slice_rows(first, rows), layer.actual, {.activation = Activation::gelu_erf})),
                values(batch.slice_rows(first, rows)));
    }
  }
}

TEST_P(Products, EpiloguesMatch) {
  const Layers layer = random_layers(f32, Precision::f32, 77, 40);
  using enum Activation;
  for (const Activation activation : {none, relu, gelu_erf, gelu_tanh, silu, sigmoid, tanh}) {
    for (const float size : {1.0F, 300.0F}) {
      const Tensor x = random_tensor(9, 40, size);
      EXPECT_LT(product_error(layer, x, {activation}), 1e-5);
      EXPECT_LT(product_error(layer, x, {activation, random_tensor(9, 77), random_tensor(9, 77), random_tensor(9, 77)}),
                1e-5);
    }
  }
  const Tensor x = random_tensor(9, 40);
  const Tensor sum = random_tensor(9, 77);
  const Tensor expected = reference->linear(x, layer.expected, {.residual = sum});
  ops->add_linear(sum, x, layer.actual);
  EXPECT_LT(error(sum, expected), kFloatTolerance);
}

TEST_P(Products, JoinedPartsMayMixTypes) {
  const RandomWeights a(random, q4_k, 70, 256);
  const RandomWeights b(random, q4_k, 10, 256);
  const RandomWeights c(random, q6_k, 33, 256);
  const Layers layer = layers({a.tensor(), b.tensor(), c.tensor()}, Precision::int8);
  EXPECT_LT(product_error(layer, exactly_roundable(7, 256, q4_k)), 1e-5);
  const auto ids = reference->upload_table(std::array{0, 69, 70, 79, 80, 112});
  EXPECT_LT(error(ops->look_up(layer.actual.weights, ids), reference->look_up(layer.expected.weights, ids)), 1e-7);
}

TEST_P(Products, LookUpGivesThePackedRows) {
  const auto ids = reference->upload_table(std::array{129, 0, 64, 64, 17});
  const auto look_up_error = [&](const Layers& layer) {
    return error(ops->look_up(layer.actual.weights, ids), reference->look_up(layer.expected.weights, ids));
  };
  for (const ElementType type : kBlockTypes)
    EXPECT_LT(look_up_error(random_layers(type, Precision::int8, 130, 256)), 1e-7);
  EXPECT_EQ(look_up_error(random_layers(f32, Precision::f32, 130, 50)), 0);
  EXPECT_EQ(look_up_error(random_layers(f16, Precision::f16, 130, 50)), 0);
  EXPECT_EQ(look_up_error(random_layers(bf16, Precision::bf16, 130, 50)), 0);
  EXPECT_LT(look_up_error(random_layers(f32, Precision::int8, 130, 50)), 0.01);
  EXPECT_LT(look_up_error(random_layers(f32, Precision::int16, 130, 51)), kShortTolerance);
}

TEST_P(Products, ConvolutionsMatchAtAnyShape) {
  constexpr std::array kForms{std::pair{Precision::f32, kFloatTolerance}, std::pair{Precision::int16, kShortTolerance},
                              std::pair{Precision::int8, kByteTolerance}};
  for (int round = 0; round < 96; ++round) {
    const auto [precision, tolerance] = kForms.at(round % 3);
    const ConvShape shape{pick(1, 5), pick(1, 3), pick(1, 3), pick(0, 4), pick(0, 4), std::max(1, pick(-2, 3))};
    const int channels = pick(0, 1) == 0 ? pick(1, 40) : 16 * pick(1, 14);  // Whole vectors take a path of their own.
    Tensor x = random_tensor(shape.batch * pick(13, round < 12 ? 900 : 60), channels);
    if (pick(0, 1) == 0) x = reference->upload(values(x), channels);  // So do adjacent rows.
    Prologue prologue{static_cast<InputActivation>(round % 4), 0.1F, random_tensor(2, channels)};
    if (shape.batch == 1 && pick(0, 1) == 0) prologue.history = random_tensor(shape.left_padding, channels);
    const Layers filter = random_layers(f32, precision, pick(1, 100), shape.taps * channels);
    EXPECT_LT(
        error(ops->conv1d(prologue, x, filter.actual, shape), reference->conv1d(prologue, x, filter.expected, shape)),
        tolerance)
        << round;
  }
}

TEST_P(Products, SnakeHoldsOverManyPeriods) {
  const Layers filter = random_layers(f32, Precision::f32, 8, 40);
  const Prologue snake{.activation = InputActivation::snake, .snake = random_tensor(2, 40, 10)};
  const Tensor x = random_tensor(20, 40, 10);
  EXPECT_LT(error(ops->conv1d(snake, x, filter.actual, {}), reference->conv1d(snake, x, filter.expected, {})), 1e-5);
}

TEST_P(Products, ADepthwiseConvolutionIsADiagonalOne) {
  constexpr int kChannels = 5;
  const ConvShape shape{.taps = 3, .stride = 2, .dilation = 3, .left_padding = 4, .right_padding = 2, .batch = 2};
  const DepthwiseFilter filter{reference->constant(random_floats(random, shape.taps * kChannels), kChannels),
                               random_vector(kChannels)};
  std::vector<float> diagonal(kChannels * shape.taps * kChannels);
  for (int i = 0; i < shape.taps * kChannels; ++i)
    diagonal[i % kChannels * shape.taps * kChannels + i] = filter.taps.data[i];
  const Linear dense{
      layers({stored_floats(diagonal, {kChannels, shape.taps * kChannels})}, Precision::f32).expected.weights,
      filter.bias};
  const Tensor x = random_tensor(24, kChannels);
  EXPECT_LT(error(ops->depthwise_conv(x, filter, shape), reference->conv1d(x, dense, shape)), kFloatTolerance);
}

TEST_P(Products, LstmCarriesItsState) {
  constexpr int kWidth = 21;
  const Layers layer = random_layers(f32, Precision::f32, 4 * kWidth, kWidth);
  const Buffer state = ops->zeros(2, kWidth);
  const Buffer expected_state = reference->zeros(2, kWidth);
  for (const int rows : {1, 30, 4}) {
    const Tensor gates = random_tensor(rows, 4 * kWidth, 2);
    EXPECT_LT(error(ops->lstm(gates, layer.actual.weights, state),
                    reference->lstm(gates, layer.expected.weights, expected_state)),
              kFloatTolerance);
  }
}

TEST_P(Products, AnAdapterComesBeforeTheActivation) {
  Layers layer = random_layers(f32, Precision::f32, 50, 30);
  const Layers down = random_layers(f32, Precision::f32, 4, 30);
  const Layers up = random_layers(f32, Precision::f32, 50, 4);
  layer.actual.adapter = std::make_shared<LowRank>(LowRank{down.actual, up.actual});
  const Tensor x = random_tensor(7, 30);
  const Tensor expected = reference->linear(x, layer.expected);
  reference->add_linear(expected, reference->linear(x, down.expected), up.expected);
  reference->activate(expected, Activation::silu);
  EXPECT_LT(error(ops->linear(x, layer.actual, {Activation::silu}), expected), kFloatTolerance);
}

TEST_P(Products, ExpertsMatchTheDenseFormula) {
  constexpr int kWidth = 24;
  Experts experts{.active = 2};
  for (int i = 0; i < 3; ++i) {
    experts.all.push_back({random_layers(f32, Precision::f32, 40, kWidth).actual,
                           random_layers(f32, Precision::f32, 40, kWidth).actual,
                           random_layers(f32, Precision::f32, kWidth, 40).actual});
  }
  const Tensor x = random_tensor(20, kWidth);
  const Tensor scores = random_tensor(20, 3);
  const Tensor shares = reference->upload(values(scores), 3);
  reference->softmax(shares);
  for (const bool renormalize : {false, true}) {
    experts.renormalize = renormalize;
    const Buffer expected = ops->zeros(20, kWidth);
    for (int i = 0; i < 3; ++i) {
      const GatedLayers& expert = experts.all[i];
      const Tensor output =
          ops->linear(ops->linear(x, expert.gate, {expert.activation, ops->linear(x, expert.up)}), expert.down);
      for (int row = 0; row < 20; ++row) {
        const float least = *std::min_element(shares.row(row), shares.row(row) + 3);
        const float share = shares.row(row)[i];
        reference->scale(output.slice_rows(row, 1), share == least ? 0 : share / (renormalize ? 1 - least : 1));
      }
      reference->add(expected, output);
    }
    const Buffer sum = ops->zeros(20, kWidth);
    ops->add_experts(sum, x, scores, experts);
    EXPECT_LT(error(sum, expected), kFloatTolerance);
  }
}

TEST_P(Products, ReportsInputsAndRefusesWrongShapes) {
  const Layers layer = random_layers(f32, Precision::f32, 4, 8);
  const Tensor x = random_tensor(2, 8);
  std::vector<float> seen;
  ops->observe_linear_inputs([&](const PackedMatrix& weights, Tensor input) {
    if (&weights == layer.actual.weights.get()) seen = values(input);
  });
  ops->linear(x, layer.actual);
  EXPECT_EQ(seen, values(x));
  EXPECT_ERROR(layers({{q8_0, {32, 1}}}, Precision::f32), "not whole Q8_0 blocks");
  EXPECT_ERROR(ops->linear(random_tensor(2, 9), layer.actual), "9 values a row, expected 8");
  EXPECT_ERROR(ops->add_linear(random_tensor(3, 4), x, layer.actual), "[3, 4], expected [2, 4]");
}

TEST_ON_EVERY_TARGET(Products);

}  // namespace
}  // namespace myna::test
