#include "media/fourier.h"

#include <algorithm>

#include "media/ffmpeg.h"

namespace myna {

struct FourierTransform::Plan {
  using Complex = std::complex<float>;

  explicit Plan(int points)
      : size(points), memory(own(static_cast<AVComplexFloat*>(ffmpeg().av_malloc(sizeof(Complex) * 2 * points)))) {
    const float scale = 1;
    AVTXContext* made = nullptr;
    check_status(ffmpeg().av_tx_init(&made, &function, AV_TX_FLOAT_FFT, /*inv=*/0, size, &scale, 0),
                 "plan a Fourier transform");
    context = own(made);
  }

  template <class Number>
  std::span<const Complex> run(std::span<const Number> values) const {
    auto* input = reinterpret_cast<Complex*>(memory.get());
    Complex* output = input + size;
    std::fill(std::ranges::copy(values, input).out, output, Complex());
    function(context.get(), output, input, sizeof(Complex));
    return {output, output + size};
  }

  int size;
  Owned<AVComplexFloat> memory;  // The input and then the output, aligned as FFmpeg's SIMD code needs.
  Owned<AVTXContext> context;
  av_tx_fn function = nullptr;
};

FourierTransform::FourierTransform(int size) : plan_(std::make_unique<Plan>(size)) {}

FourierTransform::~FourierTransform() = default;

std::span<const std::complex<float>> FourierTransform::operator()(std::span<const std::complex<float>> input) {
  return plan_->run(input);
}

std::span<const std::complex<float>> FourierTransform::operator()(std::span<const float> input) {
  return plan_->run(input);
}

}  // namespace myna
