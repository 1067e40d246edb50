#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ops/cpu/page_layout.h"
#include "ops/cpu/panel_layout.h"
#include "ops/cpu/target.h"
#include "ops/operands.h"

// The single-threaded kernels of one target, which simd/ compiles for each instruction set.
namespace myna::cpu {

// Rows in the form that a panel multiplies: floats, or codes and their scales. A row's inputs may lie in several
// equal runs, a convolution's taps, which neighbouring rows then share.
struct PreparedRows {
  const std::byte* data = nullptr;
  std::size_t stride = 0;
  int count = 0;
  int taps = 1;
  std::size_t tap_stride = 0;

  const std::byte* row(int index) const { return data + index * stride; }
  PreparedRows slice(int first, int rows) const { return {row(first), stride, rows, taps, tap_stride}; }
};

// Some rows times one panel. The tensors and the bias start at its first row and first output.
struct PanelProduct {
  static constexpr int kMaxRows = 96;
  static constexpr int kRowMultiple = 12;  // So many rows are whole register tiles in every kernel.

  PreparedRows rows;
  const PanelLayout* layout = nullptr;
  const std::byte* panel = nullptr;
  const float* bias = nullptr;
  Epilogue epilogue;
  Tensor out;
};

// For panels of floats and of 16-bit integers.
struct ProductKernels {
  int panel_width;
  bool has_bf16;  // Whether it multiplies PanelKind::pairs.
  void (*multiply)(const PanelProduct& product);
  // The epilogue alone. The rows of `sums` are as wide as the panel.
  void (*finish)(const PanelProduct& product, int first_row, int rows, const float* sums);
};

// Consecutive rows in 16-bit codes under one scale. A line is kChannels of one row, and lies beside the next row's.
struct Stretch {
  static constexpr int kChannels = 32;
  static constexpr int kLineBytes = kChannels * sizeof(std::int16_t);

  std::byte* line(int group, int row) const { return codes + (std::ptrdiff_t{group} * rows + row) * kLineBytes; }

  std::byte* codes;       // [groups, rows, kChannels]
  std::int32_t* crossed;  // For Winograd's product, as in ShortTail: of each row, and then of each output row's taps.
  int groups, rows;
  int taps, dilation;
  float scale = 0;
};

// For convolutions whose integer sums run over all taps. See stretch_filter.h.
struct StretchKernels {
  int panel_width;
  void (*cross_weights)(const PanelLayout& layout, std::byte* panel);  // Completes a panel of 16-bit codes.
  void (*round)(const float* rows, Stretch& stretch);
  void (*multiply)(const Stretch& stretch, const PanelProduct& product);  // It has any number of rows.
};

// For wide and compact panels.
struct ByteKernels {
  static constexpr int kMaxStreams = 2;  // More were no faster.

  int panel_width;
  int lane_inputs;
  bool sums_in_halves;
  void (*multiply)(const PanelProduct& product);
  // One row times up to kMaxStreams compact panels of one layout, which it reads side by side.
  void (*multiply_streams)(std::span<const PanelProduct> products);
  void (*widen_panel)(const PanelLayout& layout, const std::byte* compact, int inputs, std::byte* wide);
};

// How words of 4 bytes lie in a panel.
struct WordLines {
  int width;           // The rows whose words lie side by side in a line.
  int lane_words;      // So many consecutive words of a row stay together.
  std::uint32_t flip;  // These bits of each word are inverted.
};

struct PackingKernels {
  static constexpr int kMaxWidth = 64;  // Of a panel.

  // Transposes the first `words` words of each row.
  void (*interleave_words)(PreparedRows rows, int words, WordLines lines, std::byte* to);
  // Fills a compact panel. Each of `rows` is an output's blocks, as a file stores them.
  void (*pack_blocks)(const PanelLayout& layout, std::span<const std::byte* const> rows, std::byte* panel);
  // From [channels, taps] to [taps, channels].
  void (*order_by_tap)(const float* from, int channels, int taps, float* to);
};

struct Query {
  const float* values;
  float* out;
  int begin, end;  // The keys it sees.
  int position = 0;
  int head = 0;  // Among the queries' heads.
};

// Queries that share one head of one sequence, ordered by the keys they see.
struct HeadQueries {
  static constexpr int kMaxQueries = 48;

  HeadPages head;
  const int* pages;
  const AttentionOptions& options;
  std::span<const Query> queries;
};

// Attention takes keys in blocks that start at multiples of this. Each block is weighed on its own and then merged into
// the result, in order. So threads may share out the blocks of one query, and the bits are the same.
inline constexpr int kBlockKeys = 128;

// What blocks of keys give on their own, as [block][query][kHeader + value size] floats.
struct BlockResults {
  static constexpr int kHeader = 32;

  float* data;
  int first_block, end_block;
};

struct AttentionKernels {
  void (*write)(const float* key, const float* value, const HeadPages& head, int page, int slot);
  void (*read)(const HeadPages& head, int page, int slot, float* key, float* value);
  void (*attend)(const HeadQueries& task);
  void (*attend_blocks)(const HeadQueries& task, const BlockResults& results);  // It leaves the queries' `out` alone.
  void (*merge_blocks)(const HeadQueries& task, const BlockResults& results);
  void (*score)(const HeadQueries& task);  // A query's `out` gets its scaled score for each key from 0 to `end`.
};

struct RowKernels {
  void (*to_floats)(ElementType type, const std::byte* from, int count, float* to);
  void (*from_floats)(ElementType type, const float* from, int count, std::byte* to);
  void (*quantize)(const float* from, int count, const ByteRounding& rounding, std::byte* to);
  void (*round_to_shorts)(const float* from, int count, std::byte* to);
  void (*activate_input)(const Prologue& prologue, const float* from, int count, float* to);

  void (*add_scaled)(float* x, const float* addend, float factor, int count);
  void (*scale)(float* x, float factor, int count);
  void (*multiply)(float* x, const float* factors, int count);
  float (*largest)(const float* x, int count);  // Or zero, if that is more.
  void (*log_power)(const float* power, int count, float floor, const LogScale& scale, float* out);
  void (*sum_taps)(Tensor x, const DepthwiseFilter& filter, const int* sources, float* out);
  void (*normalize)(const float* x, const Norm& norm, float* out);
  void (*sum_columns)(Tensor x, const float* origin, float* sums, float* squares);  // Of each row less `origin`.
  void (*pool)(Tensor x, Statistic statistic, float* out);
  void (*softmax)(float* x, int count);
  void (*power)(const float* complex, int count, bool root, float* out);
  void (*rotate)(float* head, const float* angles, int count);
};

// A transform takes each column of kPoints rows as a polynomial, and gives its values at the kBins roots of z^16 = i.
// Those and their conjugates are the roots of z^32 = -1, so a product of two spectra is that of a convolution.
struct SpectrumKernels {
  static constexpr int kPoints = 32;
  static constexpr int kBins = kPoints / 2;

  // The rows of `ring` count from `first` and wrap round. A row of `bins` gets a bin's real parts, its imaginary parts,
  // and the real ones again, negated.
  void (*transform)(Tensor ring, int first, Tensor bins);
  // The reverse, times kBins. The two rows of `bins` are real and imaginary, and hold each bin's columns in turn.
  void (*invert)(Tensor bins, Tensor points);

  void (*polar)(const float* complex, int count, float* out);
  void (*predicted_spectrum)(const float* x, int count, float* out);
};

// One token of one head of the delta rule.
struct DeltaStep {
  static constexpr int kMaxTogether = 16;

  const float *query, *key, *value;
  float strength, decay;
  float* out;
};

// Some channels of one group of a state space, over the rows of one sequence. The tensors have all their columns.
struct ScanPart {
  static constexpr int kMinChannels = 64, kMaxChannels = 512;  // A part at the end of a group may have fewer.
  static constexpr int kRoom = 2048;  // Rows times channels that are taken together, so that they fit the first cache.

  const StateSpace& space;
  Tensor x, steps, b_and_c;
  int first_channel, channels;
  float* state;
  Tensor out;
};

// One token of one head of RWKV.
struct RwkvStep {
  const RwkvInputs& inputs;
  const RwkvRule& rule;
  int row, first_channel;
};

struct RecurrenceKernels {
  void (*lstm_cell)(const float* gates, int width, float* cell, float* hidden);
  void (*causal_conv)(Tensor history, Tensor x, const DepthwiseFilter& filter, int row,
                      float* out);  // `history` comes before `x`.
  void (*delta_steps)(std::span<const DeltaStep> steps, const DeltaRule& rule, float* state);
  void (*scan)(const ScanPart& part);
  // `out` gets the head's output before its norm. It returns the bonus, which is the factor of the token's own value.
  float (*rwkv_step)(const RwkvStep& step, float* state, float* out);
};

// `scratch` has room for the query's tokens and kLogitPadding more.
inline constexpr int kLogitPadding = 32;
using LogitKernel = LogitSummary (*)(const float* logits, const LogitQuery& query, const std::uint32_t* mask,
                                     float* scratch);

ProductKernels product_kernels(const Target& target);
StretchKernels stretch_kernels(const Target& target);
ByteKernels byte_kernels(const Target& target);
PackingKernels packing_kernels(const Target& target);
AttentionKernels attention_kernels(const Target& target);
RowKernels row_kernels(const Target& target);
SpectrumKernels spectrum_kernels(const Target& target);
RecurrenceKernels recurrence_kernels(const Target& target);
LogitKernel logit_kernel(const Target& target);

// Arithmetic alone and reading alone, which benchmarks time to learn the machine's peaks. Each returns its work.
struct PeakKernels {
  double (*floats)(int rounds);
  double (*bytes)(int rounds);
  double (*memory)(const std::byte* data, std::size_t size);
};
PeakKernels peak_kernels(const Target& target);

}  // namespace myna::cpu
