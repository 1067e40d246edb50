#pragma once

#include <complex>
#include <memory>
#include <span>

namespace myna {

// FFmpeg's fast Fourier transform, of one size. Making one loads FFmpeg.
class FourierTransform {
 public:
  explicit FourierTransform(int size);  // A power of two.
  ~FourierTransform();

  // Zeros follow the input, which is no longer than the size. A result is valid until the next call.
  std::span<const std::complex<float>> operator()(std::span<const std::complex<float>> input);
  std::span<const std::complex<float>> operator()(std::span<const float> input);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace myna
