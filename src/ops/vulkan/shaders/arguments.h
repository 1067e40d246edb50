// What the host hands to each shader, as push constants of at most 128 bytes or in tables. This file is both GLSL and
// C++: common/base.glsl and driver/arguments.h define `Address` and include it. No struct has padding, since the host
// compares their bytes. An address or a tensor that is optional is 0 when it is absent.

struct Rows {
  Address data;
  int stride;  // In floats.
  int columns;
};

// The numbers of the enums in ops/operands.h.
const int kRelu = 1, kGeluErf = 2, kGeluTanh = 3, kSilu = 4, kSigmoid = 5, kTanh = 6, kReluSquared = 7,
          kClampedSwish = 8;
const int kLeakyRelu = 1, kElu = 2, kSnake = 3;
const int kFloatCache = 0, kHalfCache = 1, kByteCache = 2;
const int kCausal = 1, kChunked = 2;
const int kMean = 0, kDeviation = 1, kLargest = 2, kLargestMagnitude = 3;

struct RowNorm {
  Address scale, shift;  // With no scale, there is no norm.
  float epsilon;
  int is_centered;
};

// Which input rows make up an output row.
struct Taps {
  int count, stride, dilation, left_padding;
  int input_length, output_length;  // Of a sequence.
};

// Rows

const int kCopiedBytes = 16384;  // By a workgroup.

struct CopyArguments {
  Address from, to;  // From nowhere come zeros.
  int bytes, unused;
};

const int kCopy = 0, kGather = 1, kAdd = 2, kMultiply = 3, kScale = 4, kLstmStep = 5, kRotaryAngles = 6;

struct EachArguments {
  Rows x, y, result;
  Address table;
  int rows;
  float factor;
};

struct PrologueArguments {
  Rows x, snake, affine, result;
  int rows, activation;
  float slope;
  int unused;
};

struct EpilogueArguments {
  Rows sums, addend, gate, residual, result;
  Address bias;
  int rows, activation;
  int parts, unused;  // Of the sums, one below the other, which are added up first.
};

const int kPower = 0, kMagnitude = 1, kPolar = 2, kPredicted = 3, kLargestPower = 4, kLogPower = 5;

struct SpectrumArguments {
  Rows x, result;
  Address largest;
  int rows, input_rows;
  float least, least_share, slope, offset;
};

struct DepthwiseArguments {
  Rows x, weights, result;
  Address bias, sources;  // Without sources, the taps say which rows are read.
  Taps taps;
  int rows, activation;
};

struct NormalizeArguments {
  Rows x, result;
  RowNorm norm;  // With none, it is a softmax.
  int rows, unused;
};

const int kMoments = 4;  // One more statistic: the mean, and below it the sum of squared deviations.
const int kPooledColumns = 32, kMomentRows = 512;

struct PoolArguments {
  Rows x, result;
  Address ranges;  // Without them, each range is `kMomentRows` rows.
  int count, rows, statistic, unused;
};

struct InstanceNormArguments {
  Rows moments, target, result;
  int rows;
  float epsilon;
};

// Products

const int kFloats = 0, kHalves = 1, kCodes = 2;
const int kStripOutputs = 8, kRunInputs = 32;

const int kNoNorming = 0, kRmsNorming = 1, kOtherNorming = 2;

// A prepared run of inputs takes this many pieces of 16 bytes.
const int kDigitPieces = 5, kFloatPieces = 8;

struct PrepareArguments {
  Rows x;
  RowNorm norm;
  Address prepared;
  int rows, pieces;  // A row takes `pieces`, and one more for its factor.
};

// An expert's or a head's.
struct LayerAddresses {
  Address weights, bias, up, up_bias;
};

// Some slots that take the same expert. A slot is one of a row's active experts.
struct ExpertTask {
  int expert, first, count, unused;
};

struct FewRowsArguments {
  Address x;  // Floats if the shader prepares them, and otherwise prepared rows.
  RowNorm norm;
  LayerAddresses layer;  // With `heads` or tasks, `weights` is the address of a table of these.
  Address residual, result;
  Address tasks;  // `rows` of them, and after them the list of slots that they point into.
  int x_stride, residual_stride, result_stride;
  int rows, inputs, outputs, strip_bytes;
  int slots_per_row;  // Of x. Without tasks, it is the number of heads, or 0.
};

struct NarrowArguments {
  Rows x;
  RowNorm norm;
  Taps taps;
  Address narrowed, factors;
  int first_row, padded_inputs;
};

struct TilesArguments {
  Address narrowed, factors;
  LayerAddresses layer;
  Rows residual, result;
  int rows, inputs, padded_inputs, strip_bytes;
};

struct LookUpArguments {
  Address weights, ids;
  Rows result;
  int rows, first_output, outputs, strip_bytes;
};

const int kMostExperts = 1024;

struct RouteArguments {
  Rows scores;
  Address bias, scales, tasks, shares;
  int rows, active_experts, groups, active_groups, is_sigmoid, renormalizes;
};

struct SortArguments {
  Address choices, tasks;
  int slots, experts, task_count, task_slots;
};

struct MixArguments {
  Rows outputs, sum;
  Address shares;
  int rows, active_experts;
};

// Attention

const int kSpanKeys = 128, kMostSplits = 32;

struct LayerPages {
  Address first;  // The layer's first head in page 0.
  int stride;     // Bytes from one page to the next.
  int heads;
};

struct Sequences {
  Address records, pages;
};

struct HeadsArguments {
  Address queries, keys, values;
  Rows angles;
  LayerPages cache;
  Sequences sequences;
  Address extras;
  int query_stride, key_stride, value_stride;
  int rows, query_heads, sequence_count;
};

// What seldom changes, and has no room among the push constants.
struct AttentionExtras {
  RowNorm query_norm, key_norm;
  Rows distance_bias;
  Address sinks;
  float soft_cap;
  int unused;
};

struct AttentionArguments {
  Rows queries, angles, result;
  LayerPages cache;
  Sequences sequences;
  Address extras, partials, arrivals;
  int sequence_count, sharing, mask, window;
  float scale;
  int first_workgroup;  // Of this slice of the work.
};

const int kReadKeys = 0, kReadValues = 1, kScoreKeys = 2;

struct CacheReadArguments {
  Rows queries, result;
  LayerPages cache;
  Address pages;
  int rows, head;
};

const int kLargestPositionalHead = 256;

struct PositionalArguments {
  Rows queries, keys, values, result;
  Rows position_keys, position_values;  // Only Shaw's positions have values.
  Address sequences, content_bias, offset_bias;
  int rows, head_size;
};

// Recurrence

struct States {
  Address sequences;
  int offset, unused;
};

const int kCausalChannels = 32;

struct CausalConvArguments {
  Rows x, weights, result;
  Address bias;
  States states;
  int taps, activation;
};

const int kStateLanes = 4;  // So many threads share a column of a state.

struct DeltaRuleArguments {
  Rows qkv, gates, result;
  Address decay_rate, decay_bias;
  States states;
  int key_heads, value_heads, value_size, has_tiled_heads;
};

struct ScanArguments {
  Rows x, steps, b_and_c, decay_rate, result;
  Address step_bias, skip;
  States states;
  int head_size, groups;
};

struct RwkvParameters {
  Address removal_scale, rate_mix, bonus;
  RowNorm norm;
};

struct RwkvArguments {
  Rows receptances, keys, values, decays, rates, result;
  Address parameters;
  States states;
};

const int kWidestLstm = 1024;

struct LstmArguments {
  Rows gates, state, result;
  Address weights;
  int rows, strip_bytes;
};

// Sampling

const int kMostTop = 64;

struct SummaryArguments {
  Rows logits;
  Address queries, masks, parts, summaries;
  int part_count, unused;
};

struct DrawArguments {
  Rows logits;
  Address draws, tokens;
};
