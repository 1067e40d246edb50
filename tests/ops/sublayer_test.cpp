#include <array>
#include <numeric>

#include "ops/every_target.h"
#include "support/random_weights.h"

namespace myna::test {
namespace {

using enum ElementType;

constexpr int kManyRows = 131;  // On a GPU, more than the kernels of decoding take.
constexpr double kHalfTolerance = 2e-3;

// The sizes of a sublayer's random parameters. A shift or a bias of 0 is left out.
struct Sizes {
  float scale = 1, shift = 0.1F, weights = 0.1F, bias = 0.1F;
};

constexpr Sizes kNoOffsets{.shift = 0, .bias = 0};

class Sublayers : public EveryTarget {
 protected:
  Buffer vector_of(int size, float deviation) {
    return deviation == 0 ? Buffer() : ops->constant(random_floats(random, size, deviation), size);
  }

  Norm random_norm(int width, const Sizes& sizes) {
    return {vector_of(width, sizes.scale), vector_of(width, sizes.shift), 1e-5F, sizes.shift != 0};
  }

  // Its weights are exact in F16.
  Linear half_layer(int outputs, int inputs, float deviation, float bias) {
    std::vector<float> weights = random_floats(random, outputs * inputs, deviation);
    for (float& weight : weights) weight = f16_to_float(float_to_f16(weight));
    const std::array parts{stored_floats(weights, {outputs, inputs})};
    return {ops->pack({.parts = parts, .precision = Precision::f16}), vector_of(outputs, bias)};
  }

  // Each type gives `outputs` outputs.
  Linear stored_layer(std::initializer_list<ElementType> types, int outputs, int inputs, float bias) {
    std::vector<RandomWeights> weights;
    std::vector<StoredTensor> parts;
    for (const ElementType type : types) parts.push_back(weights.emplace_back(random, type, outputs, inputs).tensor());
    const Matrix matrix = ops->pack({.parts = parts, .precision = Precision::f16});
    return {matrix, vector_of(matrix->outputs, bias)};
  }

  // Its rows have each of the sizes in turn. Unlike those of `random_tensor`, they are aligned.
  Tensor rows_of(int rows, int columns, std::initializer_list<float> sizes = {1}) {
    std::vector<float> x = random_floats(random, rows * columns);
    for (int i = 0; i < rows * columns; ++i) x[i] *= sizes.begin()[i / columns % sizes.size()];
    return ops->upload(x, columns);
  }

  // The relative error of the worst row, so that large rows cannot hide the loss of small ones.
  template <class Work>
  double worst_row_error(const Work& work) {
    std::size_t columns = 0;
    const auto [actual, expected] = on_both([&] {
      const Tensor x = work();
      columns = x.columns;
      return values(x);
    });
    double worst = 0;
    for (std::size_t first = 0; first < expected.size(); first += columns) {
      const double error =
          relative_error(std::span(actual).subspan(first, columns), std::span(expected).subspan(first, columns));
      if (std::isnan(error)) return error;
      worst = std::max(worst, error);
    }
    return worst;
  }

  Tensor feed_forward(Tensor x, int hidden, const Sizes& sizes, Activation activation, bool gated) {
    const Norm norm = random_norm(x.columns, sizes);
    const Linear layer = half_layer(hidden, x.columns, sizes.weights, sizes.bias);
    const Linear up = half_layer(hidden, x.columns, sizes.weights, sizes.bias);
    const Linear down = half_layer(x.columns, hidden, 0.1F, sizes.bias);
    ops->add_feed_forward(x, {norm, layer, activation, gated ? &up : nullptr}, down);
    return x;
  }

  Tensor attention(Tensor x, const std::vector<int>& lengths, const Sizes& sizes, const UncachedForm& form) {
    const int width = std::lcm(64, form.head_size);
    const Norm norm = random_norm(x.columns, sizes);
    const Linear qkv = half_layer(3 * width, x.columns, sizes.weights, sizes.bias);
    const Linear out = half_layer(x.columns, width, 0.1F, sizes.bias);
    ops->add_uncached_attention(x, {norm, qkv, out, form}, lengths);
    return x;
  }
};

TEST_P(Sublayers, AFeedForwardMatchesWithAnyActivation) {
  using enum Activation;
  for (const Activation activation :
       {none, relu, gelu_erf, gelu_tanh, silu, sigmoid, tanh, relu_squared, clamped_swish}) {
    for (const bool gated : {false, true}) {
      EXPECT_LT(worst_row_error([&] { return feed_forward(rows_of(kManyRows, 40), 64, {}, activation, gated); }),
                kHalfTolerance)
          << static_cast<int>(activation) << gated;
    }
  }
}

TEST_P(Sublayers, AFeedForwardMatchesAtAnyShapeAndAlignment) {
  for (const auto& [width, hidden] : {std::pair(64, 128), {72, 88}, {30, 64}, {64, 50}, {520, 64}, {16, 2056}}) {
    for (const bool gated : {false, true}) {
      const auto work = [&] {
        const int rows = width == 64 && gated ? 3 : kManyRows;
        const Tensor x = hidden == 128 || hidden == 88 ? random_tensor(rows, width) : rows_of(rows, width);
        return feed_forward(x, hidden, {}, Activation::gelu_erf, gated);
      };
      EXPECT_LT(worst_row_error(work), kHalfTolerance) << width << " " << hidden << " " << gated;
    }
  }
}

// The approximation by tanh is 4e-4 too high here, which is a tenth of the value.
TEST_P(Sublayers, GeluIsTheOneWithErf) {
  const auto work = [&] {
    const Linear layer{half_layer(64, 64, 1e-4F, 0).weights, ops->constant(std::vector(64, -3.0F), 64)};
    const Tensor x = rows_of(kManyRows, 64, {0});
    ops->add_feed_forward(x, {random_norm(64, {}), layer, Activation::gelu_erf}, half_layer(64, 64, 1, 0));
    return x;
  };
  EXPECT_LT(worst_row_error(work), 1e-2);
}

TEST_P(Sublayers, WeightsMayBeQuantizedAndOfMixedTypes) {
  const double tolerance = on_gpu() ? kHalfTolerance : 0.05;  // The CPU rounds the input of such weights to bytes.
  for (const float bias : {0.1F, 0.0F}) {
    const auto work = [&] {
      const Tensor x = rows_of(kManyRows, 256);
      const Norm norm = random_norm(256, {.scale = 0.1F});
      const Linear qkv = stored_layer({q4_k, q6_k, f16}, 64, 256, bias);
      ops->add_uncached_attention(x, {norm, qkv, stored_layer({q8_0}, 256, 64, bias), {64, CacheType::f16}},
                                  std::array{kManyRows});
      ops->add_feed_forward(x, {norm, qkv, Activation::silu}, stored_layer({q5_1, iq4_nl}, 128, 192, bias));
      return x;
    };
    EXPECT_LT(error_of(work), tolerance) << bias;
  }
}

TEST_P(Sublayers, RowsMayBeHugeOrTiny) {
  for (const Sizes& sizes : {Sizes(), kNoOffsets, Sizes{.shift = 1e-12F, .bias = 1e-12F}}) {
    const auto input = [&] { return rows_of(kManyRows, 64, {1e-12F, 1e-8F, 1e-3F, 1, 1e8F}); };
    for (const bool gated : {false, true}) {
      EXPECT_LT(worst_row_error([&] { return feed_forward(input(), 64, sizes, Activation::gelu_erf, gated); }),
                kHalfTolerance)
          << sizes.shift << " " << gated;
    }
  }
}

TEST_P(Sublayers, TanhKeepsTinyValues) {
  if (!on_gpu()) GTEST_SKIP() << "on the CPU, the error of tanh is absolute";
  for (const int rows : {6, kManyRows}) {
    const auto work = [&] {
      return ops->linear(rows_of(rows, 64, {1e-9F, 1e-5F, 1e-2F}), half_layer(64, 64, 0.1F, 0), {Activation::tanh});
    };
    EXPECT_LT(worst_row_error(work), kHalfTolerance) << rows;
  }
}

TEST_P(Sublayers, HiddenValuesMayPassTheRangeOfF16) {
  for (const Sizes& sizes :
       {Sizes{.scale = 1e5F, .weights = 1e-3F}, Sizes{.shift = 1e5F, .weights = 1e-3F},
        Sizes{.scale = 100, .weights = 100}, Sizes{.shift = 100, .weights = 100}, Sizes{.bias = 1e5F},
        Sizes{.scale = 1e-7F, .shift = 1e-8F, .weights = 1e4F, .bias = 1e-3F}}) {
    for (const bool gated : {false, true}) {
      EXPECT_LT(worst_row_error(
                    [&] { return feed_forward(rows_of(kManyRows, 64, {1e-2F}), 64, sizes, Activation::relu, gated); }),
                kHalfTolerance)
          << sizes.scale << " " << sizes.shift << " " << sizes.bias << " " << gated;
    }
  }
}

TEST_P(Sublayers, TheSameWeightsMayFollowAnotherNorm) {
  const auto work = [&] {
    const Tensor x = rows_of(kManyRows, 64);
    Linear layer = half_layer(64, 64, 1, 0.1F);
    const Linear down = half_layer(64, 64, 0.1F, 0.1F);
    const Norm norm = random_norm(64, {});
    ops->add_feed_forward(x, {norm, layer, Activation::relu}, down);
    layer.bias = vector_of(64, 1e4F);
    ops->add_feed_forward(x, {norm, layer, Activation::relu}, down);
    ops->add_feed_forward(x, {random_norm(64, {.scale = 5e3F}), layer, Activation::relu}, down);
    return x;
  };
  EXPECT_LT(worst_row_error(work), kHalfTolerance);
}

TEST_P(Sublayers, AttentionStaysWithinSequencesOfAnyLength) {
  const std::vector lengths{1, 133, 64, 7};
  for (const int head_size : {32, 48, 64, 128}) {
    const auto work = [&] { return attention(rows_of(205, 40, {0.1F}), lengths, {}, {head_size, CacheType::f16}); };
    EXPECT_LT(worst_row_error(work), kHalfTolerance) << head_size;
  }
}

TEST_P(Sublayers, AttentionHeedsItsOptions) {
  for (const AttentionOptions& options :
       {AttentionOptions{.scale = 0.3F}, AttentionOptions{.scale = 1}, AttentionOptions{Mask::causal, 5}}) {
    const auto work = [&] {
      return attention(random_tensor(kManyRows, 24), {60, kManyRows - 60}, {}, {64, CacheType::f16, options});
    };
    EXPECT_LT(worst_row_error(work), kHalfTolerance) << options.scale;
  }
}

TEST_P(Sublayers, AttentionTakesNormalizedRowsBeyondTheRangeOfF16) {
  const Sizes sizes{.scale = 1e5F, .weights = 1e-6F};
  EXPECT_LT(
      worst_row_error([&] { return attention(rows_of(kManyRows, 24), {kManyRows}, sizes, {64, CacheType::f16}); }),
      kHalfTolerance);
}

// Scores of 1e8 leave one key with all the weight. With a single key, rounding cannot change which.
TEST_P(Sublayers, ScoresMayBeHuge) {
  const auto work = [&] {
    return attention(rows_of(kManyRows, 8), std::vector(kManyRows, 1), {.weights = 2000},
                     {64, CacheType::f16, {.scale = 0.6F}});
  };
  EXPECT_LT(worst_row_error(work), kHalfTolerance);
}

// On a GPU, rows of these widths are narrowed by different kernels.
TEST_P(Sublayers, LongProjectionsMatchAtAnyWidth) {
  for (const int width : {4, 512, 1280, 1284, 5124}) {
    const auto work = [&] {
      const Tensor x = rows_of(kManyRows, width, {1e-12F, 1, 1e8F});
      const Linear up = half_layer(20, width, 0.1F, 0);
      return ops->project(x, {random_norm(width, width == 1280 ? Sizes() : kNoOffsets), half_layer(20, width, 0.1F, 0),
                              Activation::sigmoid, &up});
    };
    EXPECT_LT(worst_row_error(work), 2 * kHalfTolerance) << width;
  }
}

TEST_P(Sublayers, AlignedEpiloguesOfManyRowsMatch) {
  const auto work = [&] {
    const Epilogue epilogue{Activation::silu, rows_of(kManyRows, 36), rows_of(kManyRows, 36),
                            rows_of(1, 36).repeated(kManyRows)};
    return ops->linear(rows_of(kManyRows, 40), half_layer(36, 40, 0.1F, 1), epilogue);
  };
  EXPECT_LT(worst_row_error(work), kHalfTolerance);
}

TEST_ON_EVERY_TARGET(Sublayers);

}  // namespace
}  // namespace myna::test
