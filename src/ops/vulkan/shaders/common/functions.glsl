// Vulkan promises only 11 bits of sines and arctangents, and nothing of tanh near 0, so they are worked out here.

const float kPi = 3.14159265358979;
const float kLog2E = 1.44269504088896;

// The bits of 1 / (2 pi), after two words of zeros.
const uint kTurnsPerRadian[] = {0u, 0u, 0x28BE60DBu, 0x9391054Au, 0x7F09D5F4u, 0x7D4D3770u, 0x36D8A566u, 0x4F10E410u};

// The cosine and the sine. Whole turns are taken off in integers, which is exact for an angle of any size.
vec2 cosine_and_sine(float angle) {
  if (!is_finite(angle)) return vec2(uintBitsToFloat(0x7FC00000u));
  float x = abs(angle);
  uint quarters = 0;
  if (x > kPi / 4) {
    const uint mantissa = (floatBitsToUint(x) & 0x7FFFFFu) | 0x800000u;
    const uint skipped = (floatBitsToUint(x) >> 23) - 150u + 64u, word = skipped / 32, shift = skipped % 32;
    const uint64_t window = uint64_t(kTurnsPerRadian[word]) << 32 + shift |
                            (uint64_t(kTurnsPerRadian[word + 1]) << 32 | kTurnsPerRadian[word + 2]) >> 32 - shift;
    const uint turns = uint(window * mantissa >> 32);  // The fraction, in 32 bits.
    quarters = (turns + 0x20000000u) >> 30;
    x = float(int(turns - (quarters << 30))) * (2 * kPi / 4294967296.0);
  }
  const float square = x * x;
  const float sine = x + x * square * (-1. / 6 + square * (1. / 120 + square * (-1. / 5040 + square / 362880)));
  const float cosine = 1 + square * (-0.5 + square * (1. / 24 + square * (-1. / 720 + square / 40320)));
  vec2 turned = (quarters & 1u) == 0 ? vec2(cosine, sine) : vec2(-sine, cosine);
  if ((quarters & 2u) != 0) turned = -turned;
  return angle < 0 ? vec2(turned.x, -turned.y) : turned;
}

// The phase of a complex number that is not 0.
float phase_of(vec2 z) {
  const vec2 sides = abs(z);
  const float ratio = min(sides.x, sides.y) / max(sides.x, sides.y);
  const bool is_large = ratio > 0.41421356;  // tan(pi / 8)
  const float x = is_large ? (ratio - 1) / (ratio + 1) : ratio;
  float series = 0;
  [[unroll]] for (int power = 17; power >= 1; power -= 2)
    series = 1.0 / power - x * x * series;
  float phase = x * series + (is_large ? kPi / 4 : 0);
  if (sides.y > sides.x) phase = kPi / 2 - phase;
  if (z.x < 0) phase = kPi - phase;
  return z.y < 0 ? -phase : phase;
}

float expm1(float x) {
  if (abs(x) > 0.35) return exp(x) - 1;
  return x + x * x * (0.5 + x * (1. / 6 + x * (1. / 24 + x * (1. / 120 + x * (1. / 720 + x / 5040)))));
}

// The argument of exp stays at or below 0, where nothing overflows.
float sigmoid(float x) {
  const float small = exp(-abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

float exact_tanh(float x) {
  const float below = expm1(-2 * abs(x));
  return (x < 0 ? below : -below) / (below + 2);
}

// log(1 + e) is twice the area tangent of e / (2 + e), whose series keeps small values.
float softplus(float x) {
  const float small = exp(-abs(x)), y = small / (2 + small);
  float series = 0;
  [[unroll]] for (int power = 15; power >= 1; power -= 2)
    series = 1.0 / power + y * y * series;
  return max(x, 0) + 2 * y * series;
}

// Abramowitz and Stegun's 7.1.26, which errs by at most 1.5e-7.
float normal_distribution(float x) {
  const float z = abs(x) * 0.70710678, t = 1 / (1 + 0.3275911 * z);
  const float series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)));
  const float tail = 0.5 * t * series * exp(-z * z);
  return x < 0 ? tail : 1 - tail;
}

const float kSwishSlope = 1.702, kSwishLimit = 7;

float activated(int activation, float x) {
  if (activation == 0 || is_nan(x)) return x;
  switch (activation) {
    case kRelu: return max(x, 0);
    case kGeluErf: return x * normal_distribution(x);
    case kGeluTanh: return x * sigmoid(1.59576912 * (x + 0.044715 * x * x * x));
    case kSilu: return x * sigmoid(x);
    case kSigmoid: return sigmoid(x);
    case kTanh: return exact_tanh(x);
    case kReluSquared: return max(x, 0) * max(x, 0);
    default: return min(x, kSwishLimit) * sigmoid(kSwishSlope * min(x, kSwishLimit));
  }
}

float as_gate(int activation, float gate) {
  return activation == kClampedSwish && !is_nan(gate) ? clamp(gate, -kSwishLimit, kSwishLimit) + 1 : gate;
}

// Updates a cell from its input, forget, cell and output gates, and returns its hidden value.
float lstm_unit(vec4 gates, inout float cell) {
  cell = sigmoid(gates.y) * cell + sigmoid(gates.x) * exact_tanh(gates.z);
  return sigmoid(gates.w) * exact_tanh(cell);
}
