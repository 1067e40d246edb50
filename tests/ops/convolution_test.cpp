#include <array>
#include <cmath>
#include <limits>

#include "ops/every_target.h"
#include "support/random_weights.h"

namespace myna::test {
namespace {

using enum ElementType;

constexpr double kByteTolerance = 0.025;
constexpr double kShortTolerance = 5e-4;
constexpr double kFloatTolerance = 2e-6;

// The sizes of a convolution of F16 weights.
struct Sizes {
  int length, channels, outputs;
  ConvShape shape;
};

// On the emulator, these reach each of a GPU's products: every size of tile, unfolded rows in one slice and in two, and
// cuBLASLt.
constexpr std::array kLongSizes{
    Sizes{300, 72, 200, {.taps = 7, .dilation = 9, .left_padding = 54}},
    Sizes{150, 136, 40, {.taps = 2, .left_padding = 1, .right_padding = 1, .batch = 2}},
    Sizes{140, 424, 1, {.taps = 3, .dilation = 2, .left_padding = 4}},
    Sizes{140, 420, 33, {}},
    Sizes{1100, 8, 40, {.taps = 3, .dilation = 450}},
    Sizes{280, 21, 40, {.taps = 5, .stride = 2, .right_padding = 3}},
    Sizes{2200, 24, 5, {.taps = 32, .stride = 2}},
    Sizes{200, 128, 1200, {.taps = 3, .stride = 2, .left_padding = 1, .right_padding = 1, .batch = 2}}};

class Convolutions : public EveryTarget {
 protected:
  Linear filter_of(std::initializer_list<StoredTensor> parts, Precision precision) {
    const Matrix packed = ops->pack({.parts = std::span(parts), .precision = precision});
    return {packed, random_vector(packed->outputs)};
  }

  Linear random_filter(ElementType type, Precision precision, int outputs, int inputs) {
    return filter_of({RandomWeights(random, type, outputs, inputs).tensor()}, precision);
  }

  // It has no bias, which would hide small results.
  Tensor convolved(const Sizes& sizes, const std::vector<float>& x) {
    const Linear filter{random_filter(f16, Precision::f16, sizes.outputs, sizes.shape.taps * sizes.channels).weights};
    return ops->conv1d({InputActivation::leaky_relu, 0.1F}, ops->upload(x, sizes.channels), filter, sizes.shape);
  }

  std::vector<float> random_input(const Sizes& sizes) {
    return random_floats(random, sizes.shape.batch * sizes.length * sizes.channels);
  }
};

TEST_P(Convolutions, MatchAtAnyShape) {
  constexpr std::array kForms{std::pair{Precision::f32, kFloatTolerance}, std::pair{Precision::int16, kShortTolerance},
                              std::pair{Precision::int8, kByteTolerance}};
  for (int round = 0; round < 96; ++round) {
    const auto [precision, tolerance] = kForms.at(round % 3);
    const auto convolution = [&] {
      const ConvShape shape{pick(1, 5), pick(1, 3), pick(1, 3), pick(0, 4), pick(0, 4), std::max(1, pick(-2, 3))};
      const int channels = pick(0, 1) == 0 ? pick(1, 40) : 16 * pick(1, 14);  // Whole vectors take a path of their own.
      Tensor x = random_tensor(shape.batch * (round < 24 ? pick(130, 500) : pick(13, 60)), channels);
      if (pick(0, 1) == 0) x = ops->upload(values(x), channels);  // So do adjacent rows.
      Prologue prologue{static_cast<InputActivation>(round % 4), 0.1F, random_tensor(2, channels)};
      if (pick(0, 2) == 0) prologue.affine = random_tensor(2, channels, 0.5F);
      if (shape.batch == 1 && pick(0, 1) == 0) prologue.history = random_tensor(shape.left_padding, channels);
      return ops->conv1d(prologue, x, random_filter(f32, precision, pick(1, 150), shape.taps * channels), shape);
    };
    EXPECT_LT(error_of(convolution), tolerance) << round;
  }
}

TEST_P(Convolutions, LongOnesMatchWithAWholePrologueAndEpilogue) {
  for (const Precision precision : {Precision::f16, Precision::f32}) {
    for (const Sizes& sizes : kLongSizes) {
      const ConvShape& shape = sizes.shape;
      const auto convolution = [&] {
        const Buffer snake = random_buffer(2, sizes.channels);
        const Buffer history = shape.batch == 1 ? random_buffer(shape.left_padding, sizes.channels) : Buffer();
        const Prologue prologue{.activation = InputActivation::snake, .snake = snake, .history = history};
        const Tensor x = ops->upload(random_input(sizes), sizes.channels);
        const Linear filter = random_filter(f16, precision, sizes.outputs, shape.taps * sizes.channels);
        const int rows = shape.batch * shape.output_length(sizes.length);
        const Epilogue epilogue{Activation::silu, random_tensor(rows, sizes.outputs),
                                random_tensor(rows, sizes.outputs), random_tensor(1, sizes.outputs).repeated(rows)};
        const Tensor sum = ops->conv1d(prologue, x, filter, shape, epilogue);
        if (sizes.outputs < 100) ops->add_conv1d(sum, prologue, x, filter, shape);
        return sum;
      };
      EXPECT_LT(error_of(convolution), precision == Precision::f32 ? kFloatTolerance : kShortTolerance)
          << sizes.channels;
    }
  }
}

// The CPU convolves those of many taps and channels in the frequency domain, and others in stretches.
TEST_P(Convolutions, AFilterAsStoredMatchesOverAWholeSequence) {
  for (const Sizes& sizes : {Sizes{500, 128, 130, {.taps = 11, .dilation = 5, .left_padding = 25, .right_padding = 25}},
                             Sizes{3, 128, 128, {.taps = 7, .dilation = 3, .left_padding = 9, .right_padding = 9}},
                             Sizes{130, 144, 129, {.taps = 16, .left_padding = 4}},
                             Sizes{1003, 32, 1, {.taps = 7, .dilation = 12, .left_padding = 36, .right_padding = 5}},
                             Sizes{331, 96, 100, {.taps = 3, .left_padding = 1, .right_padding = 1}},
                             Sizes{150, 50, 9, {.taps = 3, .left_padding = 1}}}) {
    const ConvShape& shape = sizes.shape;
    const auto convolution = [&] {
      const std::vector<float> weights = random_floats(random, sizes.outputs * sizes.channels * shape.taps, 0.1F);
      const StoredTensor stored = stored_floats(weights, {sizes.outputs, sizes.channels, shape.taps});
      const Linear filter{ops->pack_filter({stored, Precision::int16, FilterUse::whole}), random_vector(sizes.outputs)};
      const Buffer snake = random_buffer(2, sizes.channels), affine = random_buffer(2, sizes.channels);
      const int rows = shape.output_length(sizes.length);
      const Tensor sum = random_tensor(rows, sizes.outputs);
      const Prologue of_channels{.activation = InputActivation::snake, .snake = snake, .affine = affine};
      ops->conv1d(sizes.outputs == 1 ? Prologue{InputActivation::leaky_relu, 0.1F} : of_channels,
                  ops->upload(random_input(sizes), sizes.channels), filter, shape,
                  {.residual = sum, .addend = random_tensor(rows, sizes.outputs)}, sum);
      return sum;
    };
    EXPECT_LT(error_of(convolution), 2 * kShortTolerance) << shape.taps;
  }
}

TEST_P(Convolutions, AFilterMayBeQuantizedAndMixTypes) {
  const std::vector<float> beyond_halves = random_floats(random, 3 * 256, 1e5F);
  for (const ElementType type : {q4_0, q5_1, q8_0, q2_k, q3_k, q4_k, q6_k, iq4_xs}) {
    const ConvShape shape{.taps = 4, .stride = type == q4_k ? 2 : 1, .left_padding = 3};
    const auto [actual, expected] = on_both([&] {
      const Linear filter =
          filter_of({RandomWeights(random, type, 21, 256).tensor(), RandomWeights(random, f16, 5, 256).tensor(),
                     stored_floats(beyond_halves, {3, 256})},
                    Precision::int8);
      const Tensor out = ops->conv1d(random_tensor(130 * shape.stride, 64), filter, shape);
      return std::array{values(out.slice_columns(0, 21)), values(out.slice_columns(21, 5)),
                        values(out.slice_columns(26, 3))};
    });
    for (int part = 0; part < 3; ++part)
      EXPECT_LT(relative_error(actual[part], expected[part]), kByteTolerance) << traits(type).name << ' ' << part;
  }
}

// The rows grow from far below the range of F16 to far above it, and each output row is judged by itself.
TEST_P(Convolutions, RowsMayPassTheRangeOfF16) {
  for (const Sizes& sizes : kLongSizes) {
    for (const float least : {1e-12F, 3e2F, 1e12F}) {
      if (sizes.outputs > 100 && least != 3e2F) continue;
      std::vector<float> x = random_input(sizes);
      for (std::size_t i = 0; i < x.size(); ++i)
        x[i] *= least * std::pow(1e5F, static_cast<float>(i) / static_cast<float>(x.size()));
      const auto [actual, expected] = on_both([&] { return values(convolved(sizes, x)); });
      const std::size_t piece = std::max(sizes.outputs, 20);
      for (std::size_t first = 0; first + piece <= actual.size(); first += piece) {
        ASSERT_LT(relative_error(std::span(actual).subspan(first, piece), std::span(expected).subspan(first, piece)),
                  2 * kShortTolerance)
            << sizes.channels << ' ' << least << ' ' << first;
      }
    }
  }
}

TEST_P(Convolutions, InfinityAndNanSpoilOnlyTheRowsThatReadThem) {
  for (const Sizes& sizes : std::span(kLongSizes).subspan(1, 5)) {
    std::vector<float> x = random_input(sizes);
    x[40 * sizes.channels + 3] = std::numeric_limits<float>::infinity();
    x[90 * sizes.channels + 5] = std::numeric_limits<float>::quiet_NaN();
    auto [actual, expected] = on_both([&] { return values(convolved(sizes, x)); });
    for (std::size_t i = 0; i < actual.size(); ++i) {
      ASSERT_EQ(std::isfinite(actual[i]), std::isfinite(expected[i])) << sizes.channels << ' ' << i;
      if (!std::isfinite(actual[i])) actual[i] = expected[i] = 0;
    }
    EXPECT_LT(relative_error(actual, expected), kShortTolerance) << sizes.channels;
  }
}

TEST_P(Convolutions, SnakeHoldsOverManyPeriods) {
  for (const float size : {10.0F, 1e12F}) {
    const auto convolution = [&] {
      const Prologue snake{.activation = InputActivation::snake, .snake = random_tensor(2, 40, 10)};
      return ops->conv1d(snake, random_tensor(20, 40, size), random_filter(f32, Precision::f32, 8, 40), {});
    };
    EXPECT_LT(error_of(convolution), 1e-5) << size;
  }
}

TEST_P(Convolutions, ADepthwiseOneIsADiagonalOne) {
  constexpr int kChannels = 5;
  for (const int count : {3, 11}) {
    const ConvShape shape{.taps = count, .stride = 2, .dilation = 3, .left_padding = 4, .right_padding = 2, .batch = 2};
    const DepthwiseFilter filter{random_buffer(shape.taps, kChannels), random_vector(kChannels)};
    const std::vector<float> taps = values(filter.taps);
    std::vector<float> diagonal(kChannels * taps.size());
    for (std::size_t i = 0; i < taps.size(); ++i) diagonal[i % kChannels * taps.size() + i] = taps[i];
    const Linear dense{filter_of({stored_floats(diagonal, {kChannels, std::ssize(taps)})}, Precision::f32).weights,
                       filter.bias};
    const Tensor x = random_tensor(8 * count, kChannels);
    EXPECT_LT(error(ops->depthwise_conv(x, filter, shape), ops->conv1d(x, dense, shape)), kFloatTolerance);
  }
}

TEST_ON_EVERY_TARGET(Convolutions);

}  // namespace
}  // namespace myna::test
