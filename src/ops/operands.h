#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/stored_tensor.h"
#include "core/tensor.h"
#include "ops/precision.h"

// What ops take besides tensors.
namespace myna {

// Products

// A tensor of a model's file that some of a matrix's outputs come from.
struct MatrixOrigin {
  std::string name;  // As the model asks for it.
  int first_output = 0;
  int outputs = 0;
  int matrix = 0;  // Which, if the tensor is a stack.
};

// Weights of shape [outputs, inputs], packed in a form that only their back end knows.
struct PackedMatrix {
  virtual ~PackedMatrix() = default;

  int outputs = 0;
  int inputs = 0;
  std::vector<MatrixOrigin> origins;  // Empty if its values were rearranged or worked out.
};
using Matrix = std::shared_ptr<const PackedMatrix>;

// Tensors to stack into one matrix. They have equally long rows, but may differ in type.
struct MatrixSource {
  std::span<const StoredTensor> parts;
  Precision precision = Precision::f32;
  std::function<void(std::span<const std::byte>)> release;  // Optional. Told of bytes that are no longer needed.
  std::vector<MatrixOrigin> origins;
};

// In `whole`, a filter is only run over a long sequence at a stride of 1. A back end may then convolve in the frequency
// domain, where the rounding of a row depends on its place in the sequence.
enum class FilterUse : std::uint8_t { any, whole };

struct FilterSource {
  StoredTensor weights;  // [outputs, channels, taps]
  Precision precision = Precision::f32;
  FilterUse use = FilterUse::any;
};

struct LowRank;

struct Linear {
  Matrix weights;
  Buffer bias;                             // [1, outputs], or empty.
  std::shared_ptr<const LowRank> adapter;  // Optional. Its output is added to the product.
};

// LoRA's correction, up(down(x)). Several adapters' ranks lie side by side, and each adapter scales its own.
struct LowRank {
  struct Share {
    int ranks = 0;
    float scale = 1;  // Unless Ops is given another.
  };

  Linear down, up;
  std::vector<Share> shares;  // By adapter.
};

enum class Activation : std::uint8_t { none, relu, gelu_erf, gelu_tanh, silu, sigmoid, tanh };

// A product's output is activation(product + bias + addend) * gate + residual. Any of the tensors may be empty.
struct Epilogue {
  Activation activation = Activation::none;
  Tensor gate;
  Tensor residual;
  Tensor addend;
};

// What a convolution does to its input first. Each activation keeps 0 at 0, so padding stays zero.
enum class InputActivation : std::uint8_t { none, leaky_relu, elu, snake };

struct Prologue {
  InputActivation activation = InputActivation::none;
  float slope = 0;  // Of the leaky ReLU, from 0 to 1.
  Tensor snake;     // [2, channels]: the a and then the b of x + b sin^2(a x).
  Tensor history;   // Optional. The rows before the input, in place of the left padding. They are activated too.
  Tensor affine;    // Optional. [2, channels]: a scale and a shift, before the activation. Padding stays zero.
};

// Each channel has its own filter.
struct DepthwiseFilter {
  Buffer taps;  // [taps, channels]
  Buffer bias;  // [1, channels]
};

// Computes down(activation(gate(x)) * up(x)).
struct GatedLayers {
  Linear gate, up, down;
  Activation activation = Activation::silu;
};

struct Experts {
  std::vector<GatedLayers> all;
  int active = 0;           // For each row, those that its router scores highest; of equals, the first.
  bool renormalize = true;  // Their shares are a softmax over the active experts. Otherwise it is over all.
};

// Which input rows make up each output row of a convolution. The default is a plain product.
struct ConvShape {
  int taps = 1;
  int stride = 1;
  int dilation = 1;
  int left_padding = 0;  // Rows of zeros.
  int right_padding = 0;
  int batch = 1;  // The input is this many sequences of equal length.

  bool operator==(const ConvShape&) const = default;

  int lookback() const { return (taps - 1) * dilation; }
  int output_length(int length) const { return (length + left_padding + right_padding - lookback() - 1) / stride + 1; }
};

// Norms

struct Norm {
  Buffer scale;  // [1, channels]
  Buffer shift;  // The same, or empty.
  float epsilon = 1e-5F;
  bool centered = true;  // Layer norm subtracts the mean; RMS norm does not.
};

// How a sublayer starts: activation(layer(n)) * up(n), where n = norm(x).
struct Projection {
  const Norm& norm;
  const Linear& layer;
  Activation activation = Activation::none;
  const Linear* up = nullptr;  // Optional.
};

// Spectra

// Maps a power to slope * log(max(power, floor)) + offset. The floor is `least_share` of the largest power that is
// mapped with it, or `least` if that is more.
struct LogScale {
  float least = 0;
  float least_share = 0;
  float slope = 1;
  float offset = 0;
};

// Rounding gives a negative real number a phase near pi or near -pi. Phases this close to -pi are turned once round.
inline constexpr float kPhaseMargin = 1e-3F;

// Recurrence

struct RecurrentSequence {
  int first_row = 0;
  int rows = 0;
  float* state = nullptr;  // Of all its layers, on the device. It starts as zeros.
};

// One layer's part of each sequence's state.
struct RecurrentBatch {
  Table<const RecurrentSequence> sequences;
  int offset = 0;  // Floats.
};

// Gated DeltaNet. Each value head keeps a matrix, [key_size, value_size], that maps keys to values.
struct DeltaRule {
  int key_heads = 0, value_heads = 0;
  int key_size = 0, value_size = 0;
  bool tiled_heads = false;  // Value head h has key head h % key_heads, as in GGUF. Otherwise neighbours share one.
  Buffer decay_rate;         // [1, value_heads]: -exp(A_log).
  Buffer decay_bias;         // The same shape: dt_bias.

  constexpr int key_head(int value_head) const {
    return tiled_heads ? value_head % key_heads : value_head / (value_heads / key_heads);
  }
  int state_size() const { return value_heads * key_size * value_size; }
};

// Attention

// Rotary position embedding. Channel i of a head turns with channel i + n, where n is the number of frequencies.
struct Rotary {
  Buffer frequencies;  // [1, n], in radians a position.
  float scale = 1;     // Of the turned channels.
};

// What is done to each head of the queries and keys: a norm, and then a turn by the angles. Each part is optional.
struct HeadRotation {
  Tensor angles;
  const Norm* query_norm = nullptr;
  const Norm* key_norm = nullptr;
};

inline constexpr int kPageTokens = 16;

// In k12v8, keys have 12 bits and values 8, under a scale for each token's head. A GPU holds that type as F16.
enum class CacheType : std::uint8_t { f32, f16, int8, k12v8 };

struct CacheShape {
  static constexpr int kMaxHeadSize = 256;
  static constexpr int kHeadSizeMultiple = 16;

  CacheType type = CacheType::f32;
  int layers = 1;
  int heads = 0;
  int head_size = 0;
  int pages = 0;

  constexpr int width() const { return heads * head_size; }
};

// A view of keys and values, in pages whose layout only the back end knows. A page number spans all layers.
struct CachePages {
  CacheShape shape;
  std::byte* data = nullptr;
};

struct CacheLayer : CachePages {
  int layer = 0;
};

struct PagedSequence {
  int first_row = 0;  // Its rows among the queries, or among the keys being written.
  int rows = 0;
  int length = 0;      // Tokens in the cache. Rows that are written, or masked causally, are the last of them.
  int first_page = 0;  // Where its page numbers start in the batch's table.
};

struct PagedBatch {
  Table<const PagedSequence> sequences;
  Table<const int> pages;
  int longest = std::numeric_limits<int>::max();  // No sequence is longer. A GPU sizes its grid by this.
};

enum class Mask : std::uint8_t { none, causal };

struct AttentionOptions {
  Mask mask = Mask::none;
  int window = 0;   // A causal query sees this many keys, its own included. 0: all.
  float scale = 0;  // Of the scores. 0: 1 / sqrt(head size).
};

// Attention with no lasting cache. The keys and values are rounded to `type` all the same.
struct UncachedForm {
  int head_size = 0;
  CacheType type = CacheType::f32;
  AttentionOptions options;
};

// The first half of an encoder's block: out(attention(qkv(norm(x)))). There are as many key heads as query heads.
struct UncachedAttention {
  const Norm& norm;
  const Linear& qkv;
  const Linear& out;
  UncachedForm form;
};

// Shaw et al., arXiv 1803.02155. Row r of both is added to the key and the value that lie r - reach rows after the
// query. The heads share them.
struct RelativePositions {
  Buffer keys, values;  // [2 reach + 1, head size]
};

// Transformer-XL's positions (Dai et al., arXiv 1901.02860). A query q scores the key k that lies d rows after it as
// (q + content_bias) . k + (q + offset_bias) . column (reach + d) of `keys`, head by head.
struct OffsetKeys {
  static constexpr int kLongestSequence = 1024;

  Buffer keys;          // [width, 2 reach + 1]
  Buffer content_bias;  // [1, width]
  Buffer offset_bias;   // [1, width]
  int head_size = 0;

  constexpr int reach() const { return keys.columns / 2; }
};

struct RowRange {
  int first_row = 0;
  int rows = 0;
};

// What pooling makes of a column's values. The deviation is the sample's, over n - 1, and 0 for a single value.
enum class Statistic : std::uint8_t { mean, deviation, largest, largest_magnitude };

// Sampling

struct Candidate {
  int token = -1;
  float logit = -std::numeric_limits<float>::infinity();
};

// Asks about the allowed tokens in [begin, end) of one row of logits.
struct LogitQuery {
  static constexpr int kMaxTop = 64;

  int row = 0;
  int begin = 0;
  int end = 0;
  int mask = -1;  // Where its bit mask starts in the table of masks: bit t % 32 of word t / 32 allows t. -1: all.
  int top = 1;
  float temperature = 0;  // Above zero, a token is drawn.
  float uniform = 0;      // In [0, 1): where the draw falls in the cumulative distribution.
};

// With no token allowed, it keeps these defaults. A logit that is not finite is never allowed.
struct LogitSummary {
  std::array<Candidate, LogitQuery::kMaxTop> top;             // Best first; of equals, the lower token.
  float log_total = -std::numeric_limits<float>::infinity();  // log of the sum of exp(logit).
  Candidate drawn;
  float tempered_log_total = -std::numeric_limits<float>::infinity();  // The same of logit / temperature.
  bool is_damaged = false;  // A token that the range and the mask allow has a NaN or plus infinity.
};

// How to draw one token from a row of logits. Of equal logits, the lower token ranks first.
struct Draw {
  float temperature = 0;  // 0 takes the best.
  int top_k = 0;          // 0: all.
  float top_p = 1;
  float uniform = 0;  // In [0, 1): where the draw falls in the cumulative distribution, best first.
};

}  // namespace myna
