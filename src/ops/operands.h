#pragma once

#include <algorithm>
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

enum class Activation : std::uint8_t {
  none,
  relu,
  gelu_erf,
  gelu_tanh,
  silu,
  sigmoid,
  tanh,
  relu_squared,
  // gpt-oss's: m sigmoid(kSwishSlope m), where m = min(x, kSwishLimit). A gate that multiplies it is first clamped to
  // plus or minus that limit, and then raised by 1.
  clamped_swish,
};

inline constexpr float kSwishSlope = 1.702F;
inline constexpr float kSwishLimit = 7;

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
  Buffer bias;  // [1, channels]. A causal convolution may have none.
};

// Computes down(activation(gate(x)) * up(x)).
struct GatedLayers {
  Linear gate, up, down;
  Activation activation = Activation::silu;
};

// How a router's outputs choose a row's experts, and give each its share of the output.
struct Routing {
  enum class Scoring : std::uint8_t { softmax, sigmoid };

  int active = 0;           // Those that score highest; of equals, the first.
  bool renormalize = true;  // Their scores are divided by their sum to give their shares.
  Scoring scoring = Scoring::softmax;
  Buffer bias;    // Optional, [1, experts]. It is added to the sigmoid scores to choose, and is no part of a share.
  Buffer scales;  // Optional, [1, experts]. It multiplies the shares last.

  // Experts lie in equal, consecutive groups, and only those of the best groups are chosen. A group is as good as its
  // best softmax score, or as the sum of its two best sigmoid scores with their biases.
  int groups = 1;
  int active_groups = 1;
};

struct Experts {
  std::vector<GatedLayers> all;  // Their layers may have biases.
  Routing routing;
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
  static constexpr int kMaxKeySize = 256;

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

// Mamba's state space model (arXiv 2312.00752 and 2405.21060). For a row with the input x and the step t, each
// channel's state h becomes exp(t decay_rate) h + t x b, and its output is h . c + skip x. The state is [state_size,
// channels].
struct StateSpace {
  static constexpr int kMaxStateSize = 256;

  int heads = 0, head_size = 0;  // A head's channels share a step. In the first Mamba, each channel is a head.
  int state_size = 0;
  int groups = 1;     // Of neighbouring heads, which share b and c.
  Buffer decay_rate;  // -exp(A_log). It is [1, heads], or [state_size, heads] for heads of one channel.
  Buffer step_bias;   // [1, heads]: dt_bias.
  Buffer skip;        // [1, heads]: D.

  constexpr int channels() const { return heads * head_size; }
};

// RWKV 7's recurrence (arXiv 2503.14456), with the norm and the bonus that follow it. Each head keeps a matrix,
// [key channel, value channel]. Every buffer is [1, channels].
struct RwkvRule {
  static constexpr int kMaxHeadSize = 128;
  static constexpr float kFastestDecay = 0.606531F;  // exp(-1/2)

  int head_size = 0;
  Buffer removal_scale;  // k_k: of the key that is removed from the state, before that is scaled to length 1.
  Buffer rate_mix;       // k_a: how far the learning rate scales the key that is written.
  Buffer bonus;          // r_k
  Norm norm;             // Each head is normalised on its own, but has its own channels of the scale and the shift.
};

// All have the same shape. The decays and the learning rates are given before their sigmoids.
struct RwkvInputs {
  Tensor receptances, keys, values, decays, rates;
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
  static constexpr int kMaxHeadSize = 576;  // DeepSeek's latent keys.
  static constexpr int kHeadSizeMultiple = 16;

  CacheType type = CacheType::f32;
  int layers = 1;
  int heads = 0;
  int head_size = 0;  // Of a key.
  int pages = 0;
  int value_size = head_size;  // At most that.

  constexpr int width() const { return heads * head_size; }
  constexpr int value_width() const { return heads * value_size; }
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

// A chunked mask is causal within each run of `window` tokens, as in Llama 4.
enum class Mask : std::uint8_t { none, causal, chunked };

struct KeyRange {
  int begin = 0;
  int end = 0;
};

struct AttentionOptions {
  // What the query at `position` sees of a sequence of `length` tokens.
  constexpr KeyRange visible_keys(int position, int length) const {
    if (mask == Mask::chunked) return {position - position % window, position + 1};
    const int reach = window > 0 && window < length ? window : length;
    return {std::max(0, position + 1 - reach),
            mask == Mask::causal ? position + 1 : std::min(length, position + reach)};
  }

  Mask mask = Mask::none;
  int window = 0;      // A query sees keys that are fewer than this many tokens away. 0: all.
  float scale = 0;     // Of the scores. 0: 1 / sqrt(head size).
  float soft_cap = 0;  // Above 0, a scaled score s becomes soft_cap tanh(s / soft_cap).
  Tensor sinks;        // Optional, [1, query heads]. The score of one more key, whose value is zero.

  // Optional, [query heads, 2 reach + 1]. Column reach + d is added to the score of the key that lies d tokens after
  // the query. Keys that lie further away take the outermost columns.
  Tensor distance_bias;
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
  static constexpr int kMaxHeadSize = 256;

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
