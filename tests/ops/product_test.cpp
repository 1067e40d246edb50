#include <array>
#include <numeric>

#include "blocks/encode.h"
#include "ops/cpu/panel_matrix.h"
#include "ops/every_target.h"
#include "support/random_weights.h"

namespace myna::test {
namespace {

using enum ElementType;
constexpr std::array kBlockTypes{q4_0, q4_1,   q5_0,   q5_1,    q8_0,   q2_k,  q3_k,    q4_k,         q5_k,
                                 q6_k, iq4_nl, iq4_xs, tq1_0,   tq2_0,  mxfp4, nvfp4,   scaled_nvfp4, q1_0,
                                 q2_0, iq1_s,  iq1_m,  iq2_xxs, iq2_xs, iq2_s, iq3_xxs, iq3_s};

// Rounding normal values to 127 steps errs by about 0.6% of their size, and to 64 steps by twice that.
constexpr double kByteTolerance = 0.025;
constexpr double kShortTolerance = 5e-4;
constexpr double kFloatTolerance = 2e-6;

class Products : public EveryTarget {
 protected:
  // A GPU decodes all but floats to F16, and rounds their input to it.
  static double unless_halves(double tolerance) { return on_gpu() ? 1e-3 : tolerance; }

  Linear layer(std::initializer_list<StoredTensor> parts, Precision precision) {
    const Matrix weights = ops->pack({.parts = {parts.begin(), parts.size()}, .precision = precision});
    return {weights, random_vector(weights->outputs)};
  }

  Linear random_layer(ElementType type, Precision precision, int outputs, int inputs) {
    return layer({RandomWeights(random, type, outputs, inputs).tensor()}, precision);
  }

  Linear exact_layer(int outputs, int inputs) { return random_layer(f32, Precision::f32, outputs, inputs); }

  double product_error(ElementType type, Precision precision, int rows, int outputs, int inputs) {
    return error_of(
        [&] { return ops->linear(random_tensor(rows, inputs), random_layer(type, precision, outputs, inputs)); });
  }

  // Small whole numbers with a 127 in every group survive rounding, which leaves only the kernel to test.
  Tensor exactly_roundable(int rows, int columns) {
    std::vector<float> x(rows * columns);
    for (int i = 0; i < rows * columns; ++i)
      x[i] = static_cast<float>(i % 16 == 0 ? 127 : i % 16 == 1 ? 0 : pick(-20, 20));
    return strided(x, columns);
  }

  Experts random_experts(ElementType type, Precision precision, int count, int active, int width, int hidden) {
    Experts experts{.routing = {.active = active}};
    for (int i = 0; i < count; ++i) {
      experts.all.push_back({random_layer(type, precision, hidden, width), random_layer(type, precision, hidden, width),
                             random_layer(type, precision, width, hidden)});
    }
    return experts;
  }
};

TEST_P(Products, FloatsMatchAtAnyShape) {
  for (const auto& [type, precision] : {std::pair{f32, Precision::f32},
                                        {f16, Precision::f16},
                                        {bf16, Precision::bf16},
                                        {f16, Precision::f32},
                                        {bf16, Precision::f32}}) {
    // A processor that multiplies BF16 rounds the input to it too.
    const bool may_round = precision == Precision::bf16 && GetParam() == "avx512-vnni";
    const double tolerance = precision == Precision::f32 ? kFloatTolerance
                             : may_round                 ? 5e-3
                                                         : unless_halves(kFloatTolerance);
    for (const int rows : {1, 2, 3, 4, 5, 6, 7, 100, 301})
      EXPECT_LT(product_error(type, precision, rows, pick(1, 140), pick(1, 300)), tolerance);
    EXPECT_LT(product_error(type, precision, 2, 20, 3000), 2 * tolerance);
  }
}

TEST_P(Products, AProjectionMatchesItsParts) {
  constexpr std::array kPairs{std::pair(q8_0, q8_0), std::pair(q4_k, q4_k), std::pair(f16, f16), std::pair(q4_k, q6_k),
                              std::pair(f32, f32)};
  for (int round = 0; round < 20; ++round) {
    const auto [type, up_type] = kPairs[round % 5];
    const int rows = std::array{1, 4, 5, 130}[round / 5];
    const int inputs = is_quantized(type) ? 256 * pick(1, rows < 5 ? 10 : 2) : pick(1, 700);
    const int outputs = pick(1, 40);
    const auto make = [&](ElementType stored) {
      return random_layer(stored, stored == f32 ? Precision::f32 : Precision::f16, outputs, inputs);
    };
    const Linear gate = make(type);
    const Linear up = make(up_type);
    const Linear joined = layer(
        {RandomWeights(random, type, outputs, inputs).tensor(), RandomWeights(random, up_type, 5, inputs).tensor()},
        Precision::f16);
    const Norm norm{random_vector(inputs), round % 2 == 0 ? random_vector(inputs) : Buffer(), 1e-5F, round % 2 == 0};
    const Tensor x = random_tensor(rows, inputs, 30);

    const Tensor normalized = ops->normalize(x, norm);
    const Tensor gated = ops->linear(normalized, gate, {Activation::silu, ops->linear(normalized, up)});
    const Tensor projected = ops->project(x, {norm, gate, Activation::silu, &up});
    EXPECT_LE(error(projected, gated), unless_halves(0)) << round;
    EXPECT_LE(error(ops->project(x, {norm, joined}), ops->linear(normalized, joined)), unless_halves(0)) << round;
    if (rows > independent_rows(rows)) continue;
    EXPECT_EQ(values(ops->project(x.slice_rows(rows - 1, 1), {norm, gate, Activation::silu, &up})),
              values(projected.slice_rows(rows - 1, 1)));
  }
}

TEST_P(Products, NarrowedWeightsStayClose) {
  EXPECT_LT(product_error(f32, Precision::f16, 9, 70, 203), 5e-4);
  EXPECT_LT(product_error(f32, Precision::bf16, 9, 70, 203), 4e-3);
}

TEST_P(Products, BytesStayCloseAtAnyShape) {
  for (const int inputs : {5, 64, 100, 128, 192, 384, 640}) {
    for (const int rows : {1, 2, 3, 4, 5, 6, 13, 100, 290}) {
      EXPECT_LT(product_error(rows % 2 == 0 ? f16 : f32, Precision::int8, rows, pick(50, 90), inputs), kByteTolerance)
          << rows << " x " << inputs;
    }
  }
}

TEST_P(Products, ShortsStayCloseAtAnyShape) {
  for (const int rows : {1, 2, 3, 4, 5, 6, 13, 100, 290}) {
    EXPECT_LT(product_error(rows % 2 == 0 ? f16 : f32, Precision::int16, rows, pick(1, 140), pick(1, 600)),
              kShortTolerance)
        << rows;
  }
  EXPECT_LT(product_error(q8_0, Precision::int16, 3, 70, 64), kShortTolerance);
}

// Winograd's product adds an input's code to that of another input's weight, which must not overflow 16 bits.
TEST_P(Products, ShortsAllowAnOutlierAtAnyPlace) {
  for (const int inputs : {192, 251, 384}) {
    const auto with_outliers = [&](float outlier) {
      std::vector<float> square = random_floats(random, inputs * inputs);
      for (int i = 0; i < inputs; ++i) square[i * inputs + i] = outlier;
      return square;
    };
    for (const float outlier : {1000.0F, -1000.0F}) {
      const auto product = [&] {
        const Tensor x = strided(with_outliers(outlier), inputs);
        return ops->linear(x, layer({stored_floats(with_outliers(outlier), {inputs, inputs})}, Precision::int16));
      };
      EXPECT_LT(error_of(product), unless_halves(2 * kShortTolerance)) << inputs << " inputs";
    }
  }
}

TEST_P(Products, FourBitsStayCloseOrBecomeMore) {
  const double rounded = product_error(bf16, Precision::int4, 5, 70, 256);
  EXPECT_LT(rounded, 0.12);
  EXPECT_GT(rounded, kByteTolerance);
  EXPECT_LT(product_error(bf16, Precision::int4, 5, 70, 250), kByteTolerance);
}

TEST_P(Products, BlocksAreExactOnRoundableInput) {
  for (const ElementType type : kBlockTypes) {
    SCOPED_TRACE(traits(type).name);
    const int inputs = traits(type).block_length == 32 ? 352 : 512;
    for (const int rows : {1, 2, 11, 130}) {
      const auto product = [&] {
        return ops->linear(exactly_roundable(rows, inputs), random_layer(type, Precision::int8, 75, inputs));
      };
      EXPECT_LT(error_of(product), unless_halves(1e-5));
    }
    EXPECT_LT(product_error(type, Precision::int8, 3, 75, inputs), kByteTolerance);
    EXPECT_LT(product_error(type, Precision::f32, 3, 9, inputs), kFloatTolerance);
  }
}

// Inputs with the signs of an output's weights give it the largest sum that it can have.
TEST_P(Products, BlocksKeepTheirSizeAndTheirLargestSums) {
  constexpr int kOutputs = 64, kInputs = 256;
  for (const ElementType type : kBlockTypes) {
    SCOPED_TRACE(traits(type).name);
    const RandomWeights weights(random, type, kOutputs, kInputs);
    const Linear packed{ops->pack({{&weights.tensor(), 1}, Precision::int8})};
    const std::vector<float> decoded = decode_values(weights.tensor());
    std::vector<float> signs;
    signs.reserve(decoded.size());
    for (const float weight : decoded) signs.push_back(weight < 0 ? -1.0F : 1.0F);
    const std::vector<float> sums = values(ops->linear(ops->upload(signs, kInputs), packed));
    for (int i = 0; i < kOutputs; ++i) {
      const float sum =
          std::inner_product(&signs[i * kInputs], &signs[i * kInputs] + kInputs, &decoded[i * kInputs], 0.0F);
      ASSERT_NEAR(sums[i * kOutputs + i], sum, 0.02F * sum) << "output " << i;
    }
    if (const auto* panels = dynamic_cast<const cpu::PanelMatrix*>(packed.weights.get()); panels && !can_encode(type)) {
      EXPECT_LE(panels->bytes(), kOutputs * (byte_count(type, kInputs) + (type == nvfp4 ? 8 : 4)));
    }
  }
}

TEST_P(Products, ExtremeCodesDoNotSaturate) {
  const std::vector<float> ones(4 * 128, 1.0F);
  // Where sums are kept in 16 bits, equal inputs get the code 31 in place of 31.4.
  const bool in_halves = GetParam() == "avx512" || GetParam() == "avx2" || GetParam() == "sse2";
  for (const auto& [precision, tolerance] :
       {std::pair{Precision::int8, in_halves ? 0.015 : 1e-5}, {Precision::int16, kShortTolerance}}) {
    for (const float value : {1e6F, -1e-6F, 0.0F}) {
      const auto product = [&] {
        return ops->linear(ops->upload(std::vector(128, value), 128),
                           layer({stored_floats(ones, {4, 128})}, precision));
      };
      EXPECT_LT(error_of(product), unless_halves(tolerance));
    }
  }
}

// Where sums are kept in 16 bits, an overflow would change one by far more than rounding can.
TEST_P(Products, NoPatternOfLargeCodesOverflows) {
  constexpr int kInputs = 256;
  for (const ElementType type : kBlockTypes) {
    if (type == mxfp4 || !can_encode(type)) continue;  // pack_block cannot write these.
    const BlockForm form = block_form(type);
    std::vector<std::byte> bytes;
    for (const int code : {0, type == tq1_0 || type == tq2_0 ? 2 : (1 << form.bits) - 1}) {
      Block block{.scale = 0x3C00};  // 1 in F16.
      block.group_scales.fill(1);
      block.codes.fill(static_cast<std::uint8_t>(code));
      for (int i = 0; i < kInputs; i += form.length) {
        bytes.resize(bytes.size() + traits(type).block_bytes);
        pack_block(type, block, &bytes[bytes.size() - traits(type).block_bytes]);
      }
    }
    const Linear extreme{ops->pack({{std::array{StoredTensor{type, {2, kInputs}, bytes}}}, Precision::int8})};
    const std::vector<float> weights = decode_values(StoredTensor{type, {2, kInputs}, bytes});

    // Each row has its own pattern of ones among 16 inputs, and half of the rows are negative.
    constexpr std::array kPatterns{0xFFFFU, 0x3333U, 0x1111U, 0x0003U, 0x0011U, 0xCC00U, 0x0001U};
    std::vector<float> x;
    std::vector<float> expected;
    for (int row = 0; row < 14; ++row) {
      for (unsigned i = 0; i < kInputs; ++i)
        x.push_back((kPatterns[row / 2] >> i % 16 & 1U) == 0 ? 0.0F : row % 2 == 0 ? 1.0F : -1.0F);
      const float sum = std::reduce(x.end() - kInputs, x.end());
      expected.insert(expected.end(), {sum * weights.front(), sum * weights.back()});
    }
    const Tensor rows = ops->upload(x, kInputs);
    const std::vector<float> actual = values(ops->linear(rows, extreme));
    for (std::size_t i = 0; i < actual.size(); ++i)
      EXPECT_NEAR(actual[i], expected[i], 0.02 * std::abs(expected[i])) << traits(type).name << ", output " << i;
    EXPECT_EQ(values(ops->linear(rows.slice_rows(1, 1), extreme)), std::vector(&actual[2], &actual[4]));
  }
}

// As in Qwen3-TTS's predictor and in Gemma.
TEST_P(Products, ValuesMayPassTheRangeOfF16) {
  for (const int rows : {2, 140}) {
    const auto large_input = [&] {
      return ops->linear(random_tensor(rows, 70, 1e7F), random_layer(f16, Precision::f16, 20, 70));
    };
    EXPECT_LT(error_of(large_input), unless_halves(kFloatTolerance));
  }
  const std::vector<float> large = random_floats(random, 20 * 70, 1e6F);
  EXPECT_LT(error_of([&] {
              return ops->linear(random_tensor(2, 70), layer({stored_floats(large, {20, 70})}, Precision::bf16));
            }),
            4e-3);

  // These bytes give scales near the top of F16's range.
  for (const ElementType type : {iq3_s, scaled_nvfp4}) {
    const std::vector<std::byte> blocks(byte_count(type, 512), std::byte{0x7B});
    const auto product = [&] {
      return ops->linear(exactly_roundable(2, 256), layer({StoredTensor{type, {2, 256}, blocks}}, Precision::int8));
    };
    EXPECT_LT(error_of(product), unless_halves(1e-5)) << traits(type).name;
  }
}

TEST_P(Products, ARowIsTheSameAloneAsInABatch) {
  std::vector<Linear> all{exact_layer(70, 512), random_layer(f32, Precision::f16, 70, 512),
                          random_layer(f32, Precision::bf16, 70, 512), random_layer(f32, Precision::int8, 70, 512),
                          random_layer(f32, Precision::int16, 70, 512)};
  for (const ElementType type : kBlockTypes) all.push_back(random_layer(type, Precision::int8, 70, 512));
  const Tensor x = random_tensor(independent_rows(300), 512);
  for (const Linear& one : all) {
    const Tensor batch = ops->linear(x, one, {.activation = Activation::gelu_erf});
    for (const int rows : {1, 2, 8}) {
      const int first = pick(0, x.rows - rows);
      EXPECT_EQ(values(ops->linear(x.slice_rows(first, rows), one, {.activation = Activation::gelu_erf})),
                values(batch.slice_rows(first, rows)));
    }
  }
}

// A GPU has a kernel for each size of matrix and of batch.
TEST_P(Products, EverySizeOfBatchGivesARowTheSameBits) {
  struct Case {
    ElementType type;
    int outputs, inputs;
    bool gated;
  };
  for (const auto& [type, outputs, inputs, gated] :
       {Case{q4_k, 90, 768, true}, {q6_k, 2050, 256, true}, {q8_0, 8200, 64, false}, {f16, 130, 33000, false}}) {
    SCOPED_TRACE(traits(type).name);
    const Linear gate = random_layer(type, Precision::f16, outputs, inputs);
    const Linear up = gated ? random_layer(type, Precision::f16, outputs, inputs) : Linear();
    const Norm norm{random_vector(inputs), {}, 1e-6F, false};
    const Tensor x = ops->upload(random_floats(random, 35 * inputs), inputs);
    const auto last_row = [&](int rows) {
      const Projection projection{norm, gate, Activation::silu, gated ? &up : nullptr};
      return values(ops->project(x.slice_rows(x.rows - rows, rows), projection).slice_rows(rows - 1, 1));
    };
    const std::vector<float> alone = last_row(1);
    for (const int rows : {3, 11, 20, 35}) EXPECT_EQ(last_row(independent_rows(rows)), alone) << rows;
  }
}

// A GPU narrows such rows in several rounds.
TEST_P(Products, LongRowsKeepTheirOwnScales) {
  for (const int inputs : {5000, 15000}) {
    for (const float size : {1e-8F, 1e8F}) {
      const auto product = [&] {
        Linear unbiased = random_layer(f16, Precision::f16, 20, inputs);
        unbiased.bias = {};
        return ops->linear(random_tensor(size < 1 ? 1 : 2, inputs, size), unbiased);
      };
      EXPECT_LT(error_of(product), unless_halves(1e-5));
    }
    const auto projection = [&] {
      const Norm norm{random_vector(inputs), random_vector(inputs)};
      return ops->project(random_tensor(1, inputs), {norm, random_layer(f16, Precision::f16, 20, inputs)});
    };
    EXPECT_LT(error_of(projection), unless_halves(1e-5));
  }
}

TEST_P(Products, EpiloguesMatch) {
  using enum Activation;
  for (const Activation activation :
       {none, relu, gelu_erf, gelu_tanh, silu, sigmoid, tanh, relu_squared, clamped_swish}) {
    for (const float size : {1.0F, 300.0F}) {
      EXPECT_LT(error_of([&] { return ops->linear(random_tensor(9, 40, size), exact_layer(77, 40), {activation}); }),
                1e-5);
    }
  }
  for (const Activation activation : {relu, gelu_erf, gelu_tanh, silu, sigmoid, tanh, relu_squared, clamped_swish}) {
    const auto of_halves = [&] {
      return ops->linear(random_tensor(3, 40, 2), random_layer(f16, Precision::f16, 77, 40), {activation});
    };
    EXPECT_LT(error_of(of_halves), unless_halves(1e-5)) << static_cast<int>(activation);
  }
  for (const Precision precision : {Precision::f32, Precision::f16}) {
    for (const int rows : {1, 9, 140}) {
      const auto with_all = [&] {
        const Epilogue epilogue{silu, random_tensor(rows, 77), random_tensor(rows, 77),
                                random_tensor(1, 77).repeated(rows)};
        const Tensor sum = ops->linear(random_tensor(rows, 40), random_layer(f16, precision, 77, 40), epilogue);
        ops->add_linear(sum, random_tensor(rows, 40), random_layer(f16, precision, 77, 40));
        return sum;
      };
      EXPECT_LT(error_of(with_all), precision == Precision::f32 ? kFloatTolerance : unless_halves(kFloatTolerance));
    }
  }
}

TEST_P(Products, AClampedSwishClampsItsGate) {
  const Tensor x = ops->upload(std::array{1.0F}, 1);
  const std::array weights{1.0F, 9.0F, 9.0F, -1.0F};
  const Linear column{ops->pack({std::array{stored_floats(weights, {4, 1})}})};
  const Tensor gate = ops->upload(std::array{2.0F, 30.0F, -30.0F, 0.0F}, 4);
  EXPECT_THAT(values(ops->linear(x, column, {Activation::clamped_swish, gate})),
              testing::Pointwise(testing::FloatNear(1e-3F), {2.5374F, 55.9996F, -41.9997F, -0.1542F}));
  for (const int rows : {3, 140}) {
    const auto gated = [&] {
      const Epilogue epilogue{Activation::clamped_swish, random_tensor(rows, 77, 6), random_tensor(rows, 77)};
      return ops->linear(random_tensor(rows, 40, 6), random_layer(f16, Precision::f16, 77, 40), epilogue);
    };
    EXPECT_LT(error_of(gated), unless_halves(1e-5));
  }
}

// The CPU reads the two halves of a wide matrix side by side for one row. Here the second half is the shorter.
TEST_P(Products, OneRowOfAWideGatedLayerKeepsItsBits) {
  constexpr int kOutputs = 2001;
  const Norm norm{.scale = random_vector(256), .centered = false};
  const Linear gate = random_layer(q4_k, Precision::int8, kOutputs, 256);
  const Linear up = random_layer(q8_0, Precision::int8, kOutputs, 256);
  const Tensor x = random_tensor(2, 256);
  const Projection projection{norm, gate, Activation::silu, &up};
  EXPECT_EQ(values(ops->project(x.slice_rows(1, 1), projection)), values(ops->project(x, projection).slice_rows(1, 1)));
}

TEST_P(Products, EachHeadMayHaveItsOwnLayer) {
  constexpr int kHeads = 3;
  for (const ElementType type : {f16, q8_0}) {
    for (const int tokens : {1, 7, 50}) {
      const auto by_heads = [&] {
        std::array<Linear, kHeads> heads;
        for (Linear& head : heads) head = random_layer(type, Precision::f16, 40, 64);
        heads[1].bias = {};
        const Tensor x = random_tensor(tokens * kHeads, 64);
        const Tensor out = random_tensor(x.rows, 40), first = random_tensor(kHeads, 40);
        ops->linear_by_heads(x, heads, out);
        ops->linear_by_heads(x.slice_rows(0, kHeads), heads, first);
        if (x.rows == independent_rows(x.rows)) {
          EXPECT_EQ(values(first), values(out.slice_rows(0, kHeads)));
        }
        return out;
      };
      EXPECT_LT(error_of(by_heads), unless_halves(type == f16 ? kFloatTolerance : kByteTolerance)) << tokens;
    }
  }
}

TEST_P(Products, NoActivationHidesNaN) {
  using enum Activation;
  const auto is_all_nan = [&](Tensor x) {
    return std::ranges::all_of(values(x), [](float one) { return std::isnan(one); });
  };
  for (const float nan : {std::nanf(""), -std::nanf("")}) {
    const Tensor x = ops->upload(std::vector(2 * 40, nan), 40);
    for (const Activation activation : {relu, gelu_erf, gelu_tanh, silu, sigmoid, tanh, relu_squared, clamped_swish}) {
      for (const Linear& one : {exact_layer(7, 40), random_layer(f16, Precision::f16, 7, 40)})
        EXPECT_TRUE(is_all_nan(ops->linear(x, one, {activation}))) << static_cast<int>(activation);
    }
    for (const InputActivation activation : {InputActivation::leaky_relu, InputActivation::elu, InputActivation::snake})
      EXPECT_TRUE(is_all_nan(ops->conv1d({activation, 0.1F, random_tensor(2, 40)}, x, exact_layer(7, 40), {})));
  }
}

TEST_P(Products, NoRoundingHidesNaN) {
  if (on_gpu()) GTEST_SKIP() << "a GPU rounds to F16, which has NaN";
  std::vector<float> damaged = random_floats(random, 2 * 256);
  damaged[3] = std::nanf("");
  for (const Precision precision : {Precision::int8, Precision::int16, Precision::bf16}) {
    for (const ElementType type : {f32, q8_0, q4_k, q6_k}) {
      const std::vector<float> out =
          values(ops->linear(ops->upload(damaged, 256), random_layer(type, precision, 1, 256)));
      EXPECT_TRUE(std::isnan(out[0]) && std::isfinite(out[1])) << traits(type).name;
    }
    const std::vector<float> out =
        values(ops->linear(random_tensor(1, 256), layer({stored_floats(damaged, {2, 256})}, precision)));
    EXPECT_TRUE(std::isnan(out[0]) && std::isfinite(out[1]));
  }
}

TEST_P(Products, JoinedPartsMayMixTypes) {
  const RandomWeights a(random, q4_k, 70, 256);
  const RandomWeights b(random, q4_k, 10, 256);
  const RandomWeights c(random, q6_k, 33, 256);
  const auto joined = [&] { return layer({a.tensor(), b.tensor(), c.tensor()}, Precision::int8); };
  for (const int rows : {7, 130})
    EXPECT_LT(error_of([&] { return ops->linear(exactly_roundable(rows, 256), joined()); }), unless_halves(1e-5));
  EXPECT_LT(
      error_of([&] { return ops->look_up(joined().weights, ops->upload_table(std::array{0, 69, 70, 79, 80, 112})); }),
      unless_halves(1e-7));
}

TEST_P(Products, LookUpGivesThePackedRows) {
  const auto look_up_error = [&](ElementType type, Precision precision, int inputs) {
    return error_of([&] {
      return ops->look_up(random_layer(type, precision, 130, inputs).weights,
                          ops->upload_table(std::array{129, 0, 64, 64, 27}));
    });
  };
  for (const ElementType type : kBlockTypes) EXPECT_LT(look_up_error(type, Precision::int8, 512), unless_halves(1e-7));
  EXPECT_EQ(look_up_error(f32, Precision::f32, 50), 0);
  EXPECT_EQ(look_up_error(f16, Precision::f16, 50), 0);
  EXPECT_LE(look_up_error(bf16, Precision::bf16, 50), unless_halves(0));
  EXPECT_LT(look_up_error(f32, Precision::int8, 50), 0.01);
  EXPECT_LT(look_up_error(f32, Precision::int16, 51), kShortTolerance);
}

TEST_P(Products, LstmCarriesItsState) {
  for (const int width : {21, 128}) {
    const auto last_chunk = [&] {
      const Matrix recurrent = exact_layer(4 * width, width).weights;
      const Buffer state = ops->zeros(2, width);
      for (const int rows : {9, 1}) ops->lstm(random_tensor(rows, 4 * width, 2), recurrent, state);
      return ops->lstm(random_tensor(4, 4 * width, 2), recurrent, state);
    };
    EXPECT_LT(error_of(last_chunk), kFloatTolerance);
  }
}

TEST_P(Products, AnAdapterComesBeforeTheActivation) {
  Linear base = exact_layer(50, 30);
  const LowRank adapter{exact_layer(4, 30), exact_layer(50, 4)};
  const Tensor x = random_tensor(7, 30);
  const Tensor expected = ops->linear(x, base);
  ops->add_linear(expected, ops->linear(x, adapter.down), adapter.up);
  ops->activate(expected, Activation::silu);
  base.adapter = std::make_shared<LowRank>(adapter);
  EXPECT_LT(error(ops->linear(x, base, {Activation::silu}), expected), kFloatTolerance);
}

TEST_P(Products, ExpertsMatchTheDenseFormula) {
  constexpr int kRows = 20;
  constexpr int kWidth = 24;
  Experts experts = random_experts(f32, Precision::f32, 3, 2, kWidth, 40);
  const Tensor x = random_tensor(kRows, kWidth);
  const Tensor scores = random_tensor(kRows, 3);
  const Tensor softened = ops->upload(values(scores), 3);
  ops->softmax(softened);
  const std::vector<float> shares = values(softened);
  for (const bool renormalize : {false, true}) {
    experts.routing.renormalize = renormalize;
    const Buffer expected = ops->zeros(kRows, kWidth);
    for (int i = 0; i < 3; ++i) {
      const GatedLayers& expert = experts.all[i];
      const Tensor output =
          ops->linear(ops->linear(x, expert.gate, {expert.activation, ops->linear(x, expert.up)}), expert.down);
      for (int row = 0; row < kRows; ++row) {
        const float least = std::ranges::min(std::span(shares).subspan(3 * row, 3));
        const float share = shares[3 * row + i];
        ops->scale(output.slice_rows(row, 1), share == least ? 0 : share / (renormalize ? 1 - least : 1));
      }
      ops->add(expected, output);
    }
    const Buffer sum = ops->zeros(kRows, kWidth);
    ops->add_experts(sum, x, scores, experts);
    EXPECT_LT(error(sum, expected), kFloatTolerance);
  }
}

TEST_P(Products, ManyQuantizedExpertsServeAnyBatchAlike) {
  const auto mixture = [&] {
    const Experts experts = random_experts(q8_0, Precision::int8, 40, 3, 32, 32);
    const Tensor x = random_tensor(70, 32);
    const Tensor scores = random_tensor(70, 40);
    const Tensor sum = random_tensor(70, 32);
    const Tensor alone = ops->upload(values(sum.slice_rows(9, 1)), 32);
    ops->add_experts(sum, x, scores, experts);
    ops->add_experts(alone, x.slice_rows(9, 1), scores.slice_rows(9, 1), experts);
    EXPECT_EQ(values(alone), values(sum.slice_rows(9, 1)));
    return sum;
  };
  EXPECT_LT(error_of(mixture), unless_halves(2 * kByteTolerance));  // Three products round.
}

TEST_P(Products, ExpertsMayHaveCodebooks) {
  for (const int rows : {1, 9}) {
    const auto mixture = [&] {
      const Experts experts = random_experts(rows == 1 ? iq2_xs : iq3_s, Precision::int8, 3, 2, 256, 256);
      const Tensor sum = random_tensor(rows, 256);
      const Tensor x = random_tensor(rows, 256);
      ops->add_experts(sum, x, random_tensor(rows, 3), experts);
      return sum;
    };
    EXPECT_LT(error_of(mixture), unless_halves(2 * kByteTolerance));
  }
}

TEST_P(Products, AnExpertMayHaveAnyNumberOfRows) {
  for (const int rows : {2, 12, 25, 140}) {
    const auto mixture = [&] {
      Experts experts = random_experts(f16, Precision::f16, rows == 2 ? 16 : 3, 2, 70, 40);
      for (GatedLayers& expert : experts.all) {
        if (rows == 12) expert.up = exact_layer(40, 70);  // Then it is unlike the gate.
      }
      const Tensor sum = random_tensor(rows, 70, 0.01F);
      ops->add_experts(sum, random_tensor(rows, 70), random_tensor(rows, static_cast<int>(experts.all.size())),
                       experts);
      return sum;
    };
    EXPECT_LT(error_of(mixture), unless_halves(1e-5)) << rows;
  }
}

TEST_P(Products, ReportsInputsAndRefusesWrongShapes) {
  const Linear watched = exact_layer(4, 8);
  const Tensor x = random_tensor(2, 8);
  std::vector<float> seen;
  ops->observe_linear_inputs([&](const PackedMatrix& weights, Tensor input) {
    if (&weights == watched.weights.get()) seen = values(input);
  });
  ops->linear(x, watched);
  EXPECT_EQ(seen, values(x));
  EXPECT_ERROR(layer({{q8_0, {32, 1}}}, Precision::f32), "not whole Q8_0 blocks");
  EXPECT_ERROR(ops->linear(random_tensor(2, 9), watched), "9 values a row, expected 8");
  EXPECT_ERROR(ops->add_linear(random_tensor(3, 4), x, watched), "[3, 4], expected [2, 4]");
}

TEST_ON_EVERY_TARGET(Products);

}  // namespace
}  // namespace myna::test
