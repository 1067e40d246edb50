#include "ops/ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>

#include "core/error.h"
#include "ops/expert_ranking.h"

namespace myna {
namespace {

void require_shape(std::string_view what, Tensor x, int rows, int columns) {
  require(x.rows == rows && x.columns == columns, "{} is [{}, {}], expected [{}, {}]", what, x.rows, x.columns, rows,
          columns);
}

void require_shape_if_given(std::string_view what, Tensor x, int rows, int columns) {
  if (!x.empty()) require_shape(what, x, rows, columns);
}

int convolved_rows(Tensor x, const ConvShape& shape) {
  require(x.rows % shape.batch == 0, "conv1d: {} rows are not {} equal sequences", x.rows, shape.batch);
  const int length = x.rows / shape.batch;
  require(length + shape.left_padding + shape.right_padding > shape.lookback(),
          "conv1d: {} rows are shorter than the filter", length);
  return shape.batch * shape.output_length(length);
}

void require_norm_fits(std::string_view what, const Norm& norm, int channels) {
  require_shape(what, norm.scale, 1, channels);
  require_shape_if_given(what, norm.shift, 1, channels);
}

void require_prologue_fits(const Prologue& prologue, int channels) {
  if (prologue.activation == InputActivation::snake) require_shape("conv1d: Snake", prologue.snake, 2, channels);
  require_shape_if_given("conv1d: the scale and shift", prologue.affine, 2, channels);
}

void require_pairs(std::string_view what, Tensor x) {
  require(x.columns % 2 == 0, "{}: expected an even number of columns, found {}", what, x.columns);
}

void require_rotation_fits(Tensor x, int head_size, Tensor angles, const Norm* norm) {
  require(x.columns % head_size == 0 && angles.columns <= head_size,
          "rotate_heads: heads of size {} do not fit {} columns and {} angles", head_size, x.columns, angles.columns);
  require_shape_if_given("rotate_heads: the angles", angles, x.rows, angles.columns);
  if (norm != nullptr) require_norm_fits("rotate_heads: the norm", *norm, head_size);
}

void require_routing_fits(const Routing& routing, int experts) {
  require(routing.active_groups >= 1 && routing.active_groups <= routing.groups && experts % routing.groups == 0 &&
              (routing.groups == 1 || experts >= 2 * routing.groups),
          "{} experts cannot form {} groups of which {} are active", experts, routing.groups, routing.active_groups);
  const int eligible = experts / routing.groups * routing.active_groups;
  require(routing.active >= 1 && routing.active <= eligible, "{} of {} experts cannot be active", routing.active,
          eligible);
  require(routing.bias.empty() || routing.scoring == Routing::Scoring::sigmoid, "add_experts: a bias needs sigmoids");
  require_shape_if_given("add_experts: the router's bias", routing.bias, 1, experts);
  require_shape_if_given("add_experts: the experts' scales", routing.scales, 1, experts);
}

// With the default scale filled in.
AttentionOptions checked_options(Tensor queries, const CacheShape& cache, AttentionOptions options) {
  require(queries.columns % cache.width() == 0, "attention: queries of width {} do not fit keys of width {}",
          queries.columns, cache.width());
  const int heads = queries.columns / cache.head_size;
  require_shape_if_given("attention: the sinks", options.sinks, 1, heads);
  require_shape_if_given("attention: the distance bias", options.distance_bias, heads,
                         options.distance_bias.columns | 1);
  require(options.mask != Mask::chunked || options.window > 0, "attention: a chunked mask needs a window");
  if (options.scale == 0) options.scale = 1 / std::sqrt(static_cast<float>(cache.head_size));
  return options;
}

int attended_width(Tensor queries, const CacheShape& cache) {
  return queries.columns / cache.head_size * cache.value_size;
}

std::vector<RowRange> consecutive_ranges(std::span<const int> lengths) {
  std::vector<RowRange> ranges;
  ranges.reserve(lengths.size());
  for (int first = 0; const int length : lengths) ranges.push_back({std::exchange(first, first + length), length});
  return ranges;
}

std::size_t tensor_bytes(int rows, int columns) { return sizeof(float) * rows * columns; }

}  // namespace

Ops::Ops(std::unique_ptr<Backend> backend)
    : backend_(std::move(backend)),
      scratch_([device = backend_.get()](std::size_t n) { return device->allocate(n); }) {}

Buffer Ops::zeros(int rows, int columns) {
  const Memory memory = allocate(tensor_bytes(rows, columns));
  return {{reinterpret_cast<float*>(memory.get()), rows, columns, columns}, memory};
}

Buffer Ops::constant(std::span<const float> values, int columns) {
  Buffer buffer = zeros(static_cast<int>(values.size() / columns), columns);
  if (!values.empty()) backend_->upload(values.data(), buffer.data, tensor_bytes(buffer.rows, columns));
  return buffer;
}

Tensor Ops::temporary(int rows, int columns) {
  return {reinterpret_cast<float*>(scratch_.take(tensor_bytes(rows, columns))), rows, columns, columns};
}

Tensor Ops::upload(std::span<const float> values, int columns) {
  const Tensor x = temporary(static_cast<int>(values.size() / columns), columns);
  if (!values.empty()) backend_->upload(values.data(), x.data, tensor_bytes(x.rows, columns));
  return x;
}

std::vector<float> Ops::download(Tensor x) {
  std::vector<float> values;
  download(x, values);
  return values;
}

void Ops::download(Tensor x, std::vector<float>& values) {
  const ScratchScope scratch(*this);
  const bool is_dense = x.contiguous() || x.rows == 1;
  const Tensor dense = is_dense ? x : temporary(x.rows, x.columns);
  if (!is_dense) copy(x, dense);
  values.resize(static_cast<std::size_t>(x.rows) * x.columns);
  if (!values.empty()) backend_->download(dense.data, values.data(), tensor_bytes(x.rows, x.columns));
}

Matrix Ops::pack(const MatrixSource& source) {
  require(!source.parts.empty(), "pack: a matrix needs at least one part");
  for (const StoredTensor& part : source.parts) {
    require(part.columns() % traits(part.type).block_length == 0, "pack: rows of {} values are not whole {} blocks",
            part.columns(), traits(part.type).name);
    require(part.columns() == source.parts.front().columns(), "pack: rows of {} values cannot join rows of {}",
            part.columns(), source.parts.front().columns());
  }
  const auto matrix = backend_->pack(source);
  matrix->origins = source.origins;
  return matrix;
}

Matrix Ops::pack_filter(const FilterSource& source) {
  const StoredTensor& weights = source.weights;
  require(weights.shape.size() == 3, "pack_filter: the filter has {} dimensions, expected 3", weights.shape.size());
  require(weights.columns() % traits(weights.type).block_length == 0,
          "pack_filter: rows of {} values are not whole {} blocks", weights.columns(), traits(weights.type).name);
  return backend_->pack_filter(source);
}

Tensor Ops::look_up(const Matrix& matrix, Table<const int> ids) {
  const Tensor out = temporary(ids.size, matrix->inputs);
  look_up(matrix, ids, out);
  return out;
}

void Ops::look_up(const Matrix& matrix, Table<const int> ids, Tensor out) {
  require_shape("look_up: the destination", out, ids.size, matrix->inputs);
  backend_->look_up(*matrix, ids, out);
}

void Ops::convolve(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
                   const Epilogue& epilogue, Tensor out) {
  require(x.columns * shape.taps == filter.weights->inputs, "product: the input has {} values a row, expected {}",
          x.columns * shape.taps, filter.weights->inputs);
  require_prologue_fits(prologue, x.columns);
  require_shape_if_given("conv1d: the history", prologue.history, shape.left_padding, x.columns);
  require(prologue.history.empty() || shape.batch == 1, "conv1d: {} sequences cannot share a history", shape.batch);
  require_shape_if_given("product: the bias", filter.bias, 1, out.columns);
  require_shape_if_given("product: the gate", epilogue.gate, out.rows, out.columns);
  require_shape_if_given("product: the residual", epilogue.residual, out.rows, out.columns);
  require_shape_if_given("product: the addend", epilogue.addend, out.rows, out.columns);
  show_linear_input(*filter.weights, x);
  if (out.rows == 0) return;
  const ScratchScope scratch(*this);
  Epilogue full = epilogue;
  if (const Tensor noise = disturber_ ? disturber_(*filter.weights, x) : Tensor(); !noise.empty()) {
    if (!full.addend.empty()) add(noise, full.addend);
    full.addend = noise;
  }
  if (filter.adapter) {
    const Tensor ranks = conv1d(prologue, x, filter.adapter->down, shape);
    scale_ranks(ranks, *filter.adapter);
    full.addend = linear(ranks, filter.adapter->up, {.residual = full.addend});
  }
  backend_->convolve(prologue, x, filter, shape, full, out);
}

void Ops::scale_ranks(Tensor ranks, const LowRank& adapter) {
  int first = 0;
  for (std::size_t index = 0; const auto& [count, own_scale] : adapter.shares) {
    const float factor = adapter_scales_.empty() ? own_scale : adapter_scales_.at(index++);
    if (count > 0 && factor != 1) scale(ranks.slice_columns(first, count), factor);
    first += count;
  }
}

void Ops::show_linear_input(const PackedMatrix& weights, Tensor input) {
  if (observer_) observer_(weights, input);
}

Tensor Ops::linear(Tensor x, const Linear& layer, const Epilogue& epilogue) {
  const Tensor out = temporary(x.rows, layer.weights->outputs);
  convolve({}, x, layer, {}, epilogue, out);
  return out;
}

void Ops::add_linear(Tensor sum, Tensor x, const Linear& layer) {
  require_shape("add_linear: the sum", sum, x.rows, layer.weights->outputs);
  convolve({}, x, layer, {}, {.residual = sum}, sum);
}

// A layer of another shape is left to the plain ops, which say what is wrong with it.
bool Ops::may_fuse(const Linear& layer, int inputs, int outputs) const {
  return !observer_ && !disturber_ && !layer.adapter && layer.weights->inputs == inputs &&
         layer.weights->outputs == outputs && (layer.bias.empty() || layer.bias.columns == outputs);
}

bool Ops::may_fuse(const Projection& projection, int inputs) const {
  require_norm_fits("project: the norm", projection.norm, inputs);
  const int outputs = projection.layer.weights->outputs;
  return may_fuse(projection.layer, inputs, outputs) &&
         (projection.up == nullptr || may_fuse(*projection.up, inputs, outputs));
}

Tensor Ops::project(Tensor x, const Projection& projection) {
  const auto& [norm, layer, activation, up] = projection;
  const Tensor out = temporary(x.rows, layer.weights->outputs);
  if (may_fuse(projection, x.columns) && backend_->project(x, projection, out)) return out;

  const ScratchScope scratch(*this);
  const Tensor normalized = normalize(x, norm);
  const Tensor gate = up == nullptr ? Tensor() : linear(normalized, *up);
  convolve({}, normalized, layer, {}, {.activation = activation, .gate = gate}, out);
  return out;
}

void Ops::add_feed_forward(Tensor x, const Projection& projection, const Linear& down) {
  const bool fusible = may_fuse(projection, x.columns) && may_fuse(down, projection.layer.weights->outputs, x.columns);
  if (fusible && backend_->add_feed_forward(x, projection, down)) return;
  const ScratchScope scratch(*this);
  add_linear(x, project(x, projection), down);
}

void Ops::linear_by_heads(Tensor x, std::span<const Linear> heads, Tensor out) {
  const auto count = static_cast<int>(heads.size());
  require(count > 0 && x.rows % count == 0, "linear_by_heads: {} rows do not fit {} heads", x.rows, count);
  for (const Linear& head : heads)
    require_shape("linear_by_heads: the destination", out, x.rows, head.weights->outputs);
  const auto fusible = [&](const Linear& head) { return may_fuse(head, x.columns, out.columns); };
  if (std::ranges::all_of(heads, fusible) && backend_->linear_by_heads(x, heads, out)) return;
  for (int head = 0; head < count; ++head)
    convolve({}, x.every_nth_row(count, head), heads[head], {}, {}, out.every_nth_row(count, head));
}

Tensor Ops::conv1d(Tensor x, const Linear& filter, const ConvShape& shape, const Epilogue& epilogue) {
  return conv1d({}, x, filter, shape, epilogue);
}

Tensor Ops::conv1d(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
                   const Epilogue& epilogue) {
  const Tensor out = temporary(convolved_rows(x, shape), filter.weights->outputs);
  convolve(prologue, x, filter, shape, epilogue, out);
  return out;
}

void Ops::conv1d(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
                 const Epilogue& epilogue, Tensor out) {
  require_shape("conv1d: the destination", out, convolved_rows(x, shape), filter.weights->outputs);
  convolve(prologue, x, filter, shape, epilogue, out);
}

void Ops::add_conv1d(Tensor sum, const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape) {
  conv1d(prologue, x, filter, shape, {.residual = sum}, sum);
}

Tensor Ops::depthwise_conv(Tensor x, const DepthwiseFilter& filter, const ConvShape& shape) {
  require_shape("depthwise_conv: the filter", filter.taps, shape.taps, x.columns);
  require_shape("depthwise_conv: the bias", filter.bias, 1, x.columns);
  const Tensor out = temporary(convolved_rows(x, shape), x.columns);
  backend_->depthwise_conv(x, filter, shape, out);
  return out;
}

Tensor Ops::gathered_conv(Tensor x, const DepthwiseFilter& filter, Table<const int> sources, Activation activation) {
  const int taps = filter.taps.rows;
  require(taps > 0 && sources.size % taps == 0, "gathered_conv: {} sources do not fit {} taps", sources.size, taps);
  require_shape("gathered_conv: the filter", filter.taps, taps, x.columns);
  require_shape("gathered_conv: the bias", filter.bias, 1, x.columns);
  const Tensor out = temporary(sources.size / taps, x.columns);
  backend_->gathered_conv(x, filter, sources, activation, out);
  return out;
}

void Ops::add_experts(Tensor sum, Tensor x, Tensor scores, const Experts& experts) {
  const auto count = static_cast<int>(experts.all.size());
  require_routing_fits(experts.routing, count);
  require_shape("add_experts: the scores", scores, x.rows, count);
  require_shape("add_experts: the input", x, sum.rows, experts.all.front().up.weights->inputs);
  require_shape("add_experts: the sum", sum, x.rows, experts.all.front().down.weights->outputs);
  if (observer_) show_expert_inputs(x, scores, experts);
  backend_->add_experts(sum, x, scores, experts);
}

// A back end routes rows out of sight, so this does it again. Idle experts are shown too, with no rows.
void Ops::show_expert_inputs(Tensor x, Tensor scores, const Experts& experts) {
  const std::vector<float> all = download(scores);
  std::vector<std::vector<int>> rows(experts.all.size());
  const std::vector<float> bias = download(experts.routing.bias);
  std::vector<RankedExpert> ranking(experts.all.size());
  for (int row = 0; row < x.rows; ++row) {
    rank_experts(&all[static_cast<std::size_t>(row) * scores.columns], experts.routing, bias, ranking);
    for (int rank = 0; rank < experts.routing.active; ++rank) rows[ranking[rank].expert].push_back(row);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const ScratchScope scratch(*this);
    const GatedLayers& expert = experts.all[i];
    const Tensor input = rows[i].empty() ? x.slice_rows(0, 0) : gather_rows(x, upload_table(rows[i]));
    const Tensor up = linear(input, expert.up);
    observer_(*expert.down.weights, linear(input, expert.gate, {.activation = expert.activation, .gate = up}));
  }
}

Tensor Ops::causal_conv(Tensor x, const DepthwiseFilter& filter, Activation activation, const RecurrentBatch& batch) {
  require_shape("causal_conv: the filter", filter.taps, filter.taps.rows, x.columns);
  require_shape_if_given("causal_conv: the bias", filter.bias, 1, x.columns);
  const Tensor out = temporary(x.rows, x.columns);
  backend_->causal_conv(x, filter, activation, batch, out);
  return out;
}

Tensor Ops::selective_scan(Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space,
                           const RecurrentBatch& batch) {
  require(space.groups > 0 && space.heads % space.groups == 0, "selective_scan: {} heads do not form {} groups",
          space.heads, space.groups);
  require(space.state_size <= StateSpace::kMaxStateSize, "selective_scan: a state has {} values, expected at most {}",
          space.state_size, StateSpace::kMaxStateSize);
  const bool decays_by_state = space.head_size == 1 && space.decay_rate.rows > 1;
  require_shape("selective_scan: the input", x, x.rows, space.channels());
  require_shape("selective_scan: the steps", steps, x.rows, space.heads);
  require_shape("selective_scan: b and c", b_and_c, x.rows, 2 * space.groups * space.state_size);
  require_shape("selective_scan: the decay rate", space.decay_rate, decays_by_state ? space.state_size : 1,
                space.heads);
  require_shape("selective_scan: the steps' bias", space.step_bias, 1, space.heads);
  require_shape("selective_scan: the skip", space.skip, 1, space.heads);
  const Tensor out = temporary(x.rows, x.columns);
  backend_->selective_scan(x, steps, b_and_c, space, batch, out);
  return out;
}

Tensor Ops::rwkv(const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch) {
  const int rows = inputs.keys.rows, channels = inputs.keys.columns;
  require(rule.head_size > 0 && rule.head_size <= RwkvRule::kMaxHeadSize && channels % rule.head_size == 0,
          "rwkv: heads have size {}, expected a divisor of {} up to {}", rule.head_size, channels,
          RwkvRule::kMaxHeadSize);
  for (const Tensor x : {inputs.receptances, inputs.values, inputs.decays, inputs.rates})
    require_shape("rwkv: an input", x, rows, channels);
  for (const Buffer* row : {&rule.removal_scale, &rule.rate_mix, &rule.bonus, &rule.norm.scale, &rule.norm.shift})
    require_shape("rwkv: a parameter", *row, 1, channels);
  const Tensor out = temporary(rows, channels);
  backend_->rwkv(inputs, rule, batch, out);
  return out;
}

Tensor Ops::delta_rule(Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch) {
  require(rule.value_heads % rule.key_heads == 0, "delta_rule: {} key heads do not fit {} value heads", rule.key_heads,
          rule.value_heads);
  require(rule.key_size <= DeltaRule::kMaxKeySize, "delta_rule: keys have {} values, expected at most {}",
          rule.key_size, DeltaRule::kMaxKeySize);
  const int width = rule.value_heads * rule.value_size;
  require_shape("delta_rule: the input", qkv, qkv.rows, 2 * rule.key_heads * rule.key_size + width);
  require_shape("delta_rule: the gates", gates, qkv.rows, 2 * rule.value_heads);
  require_shape("delta_rule: the decay rate", rule.decay_rate, 1, rule.value_heads);
  require_shape("delta_rule: the decay bias", rule.decay_bias, 1, rule.value_heads);
  const Tensor out = temporary(qkv.rows, width);
  backend_->delta_rule(qkv, gates, rule, batch, out);
  return out;
}

Tensor Ops::lstm(Tensor gates, const Matrix& recurrent, Tensor state) {
  const int width = recurrent->inputs;
  require(recurrent->outputs == 4 * width, "lstm: {} recurrent outputs, expected {}", recurrent->outputs, 4 * width);
  require_shape("lstm: the gates", gates, gates.rows, 4 * width);
  require_shape("lstm: the state", state, 2, width);
  const Tensor out = temporary(gates.rows, width);
  backend_->lstm(gates, *recurrent, state, out);
  return out;
}

Tensor Ops::lstm_step(Tensor gates, Tensor cells) {
  require_shape("lstm_step: the gates", gates, cells.rows, 4 * cells.columns);
  const Tensor out = temporary(cells.rows, cells.columns);
  backend_->lstm_step(gates, cells, out);
  return out;
}

void Ops::copy(Tensor from, Tensor to) {
  require_shape("copy: the destination", to, from.rows, from.columns);
  backend_->copy(from, to);
}

Tensor Ops::pool(Tensor x, std::span<const RowRange> ranges, Statistic statistic) {
  for (const auto [first, rows] : ranges) {
    require(first >= 0 && rows > 0 && rows <= x.rows - first, "pool: {} rows from row {} are not among {}", rows, first,
            x.rows);
  }
  const Tensor out = temporary(static_cast<int>(ranges.size()), x.columns);
  backend_->pool(x, upload_table(ranges), statistic, out);
  return out;
}

Tensor Ops::gather_rows(Tensor x, Table<const int> rows) {
  const Tensor out = temporary(rows.size, x.columns);
  backend_->gather_rows(x, rows, out);
  return out;
}

void Ops::add(Tensor x, Tensor addend) {
  require_shape("add: the addend", addend, x.rows, x.columns);
  backend_->add(x, addend);
}

void Ops::multiply(Tensor x, Tensor factors) {
  require_shape("multiply: the factors", factors, x.rows, factors.columns == 1 ? 1 : x.columns);
  backend_->multiply(x, factors);
}

void Ops::scale(Tensor x, float factor) { backend_->scale(x, factor); }

void Ops::activate(Tensor x, Activation activation) { backend_->activate(x, activation); }

void Ops::softmax(Tensor x) { backend_->softmax(x); }

Tensor Ops::normalize(Tensor x, const Norm& norm) {
  const Tensor out = temporary(x.rows, x.columns);
  normalize(x, norm, out);
  return out;
}

void Ops::normalize(Tensor x, const Norm& norm, Tensor out) {
  require_norm_fits("normalize: the norm", norm, x.columns);
  require_shape("normalize: the destination", out, x.rows, x.columns);
  backend_->normalize(x, norm, out);
}

Tensor Ops::apply_prologue(const Prologue& prologue, Tensor x) {
  require_prologue_fits(prologue, x.columns);
  const Tensor out = temporary(x.rows, x.columns);
  backend_->apply_prologue(prologue, x, out);
  return out;
}

Tensor Ops::instance_norm(Tensor x, Tensor target, float epsilon) {
  require(x.rows > 0, "instance_norm: there are no rows");
  require_shape("instance_norm: the target", target, 2, x.columns);
  const Tensor out = temporary(2, x.columns);
  backend_->instance_norm(x, target, epsilon, out);
  return out;
}

Tensor Ops::power(Tensor complex, bool root) {
  require_pairs("power", complex);
  const Tensor out = temporary(complex.rows, complex.columns / 2);
  backend_->power(complex, root, out);
  return out;
}

Tensor Ops::power(Tensor complex) { return power(complex, false); }

Tensor Ops::magnitude(Tensor complex) { return power(complex, true); }

Tensor Ops::polar(Tensor complex) {
  require_pairs("polar", complex);
  const Tensor out = temporary(complex.rows, complex.columns);
  backend_->polar(complex, out);
  return out;
}

Tensor Ops::predicted_spectrum(Tensor x) {
  require_pairs("predicted_spectrum", x);
  const Tensor out = temporary(x.rows, x.columns);
  backend_->predicted_spectrum(x, out);
  return out;
}

void Ops::log_power(Tensor power, const LogScale& scale, Tensor out) {
  require(power.rows <= out.rows && power.columns == out.columns, "log_power: [{}, {}] does not fit in [{}, {}]",
          power.rows, power.columns, out.rows, out.columns);
  backend_->log_power(power, scale, out);
}

Tensor Ops::rotary_angles(const Rotary& rotary, Table<const int> positions) {
  const Tensor out = temporary(positions.size, 2 * rotary.frequencies.columns);
  backend_->rotary_angles(rotary, positions, out);
  return out;
}

void Ops::rotate_heads(Tensor x, int head_size, Tensor angles, const Norm* norm) {
  require_rotation_fits(x, head_size, angles, norm);
  backend_->rotate_heads(x, head_size, angles, norm);
}

std::size_t Ops::cache_bytes(const CacheShape& shape) const {
  require(shape.head_size > 0 && shape.head_size <= CacheShape::kMaxHeadSize &&
              shape.head_size % CacheShape::kHeadSizeMultiple == 0,
          "attention heads have size {}, expected a multiple of {} up to {}", shape.head_size,
          CacheShape::kHeadSizeMultiple, CacheShape::kMaxHeadSize);
  require(shape.value_size > 0 && shape.value_size <= shape.head_size &&
              shape.value_size % CacheShape::kHeadSizeMultiple == 0,
          "attention's values have size {}, expected a multiple of {} up to the keys' {}", shape.value_size,
          CacheShape::kHeadSizeMultiple, shape.head_size);
  return backend_->cache_bytes(shape);
}

void Ops::copy_page(const CachePages& cache, int from, int to) { backend_->copy_page(cache, from, to); }

void Ops::write_cache(Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch) {
  require_shape("write_cache: the keys", keys, keys.rows, cache.shape.width());
  require_shape("write_cache: the values", values, keys.rows, cache.shape.value_width());
  backend_->write_cache(keys, values, cache, batch);
}

void Ops::read_cache(const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values) {
  require(keys.rows <= pages.size * kPageTokens, "read_cache: {} keys do not fit {} pages", keys.rows, pages.size);
  require_shape("read_cache: the keys", keys, keys.rows, cache.shape.width());
  require_shape("read_cache: the values", values, keys.rows, cache.shape.value_width());
  backend_->read_cache(cache, pages, keys, values);
}

Tensor Ops::self_attention(Tensor qkv, const HeadRotation& rotation, const CacheLayer& cache, const PagedBatch& batch,
                           AttentionOptions options) {
  const auto& [angles, query_norm, key_norm] = rotation;
  const int size = cache.shape.head_size;
  const int width = cache.shape.width();
  const int value_width = cache.shape.value_width();
  require(qkv.columns > width + value_width, "attention: rows of {} values lack queries for keys of width {}",
          qkv.columns, width);
  const Tensor queries = qkv.slice_columns(0, qkv.columns - width - value_width);
  for (const Norm* norm : {query_norm, key_norm}) require_rotation_fits(queries, size, angles, norm);
  options = checked_options(queries, cache.shape, options);
  const Tensor out = temporary(queries.rows, attended_width(queries, cache.shape));
  if (backend_->self_attention(qkv, rotation, cache, batch, options, out)) return out;

  const Tensor keys = qkv.slice_columns(queries.columns, width);
  if (query_norm != key_norm) {
    backend_->rotate_heads(queries, size, angles, query_norm);
    backend_->rotate_heads(keys, size, angles, key_norm);
  } else if (query_norm != nullptr || !angles.empty()) {
    backend_->rotate_heads(qkv.slice_columns(0, queries.columns + width), size, angles, query_norm);
  }
  backend_->write_cache(keys, qkv.slice_columns(queries.columns + width, value_width), cache, batch);
  backend_->attention(queries, cache, batch, options, out);
  return out;
}

Tensor Ops::attention(Tensor queries, const CacheLayer& cache, const PagedBatch& batch, AttentionOptions options) {
  options = checked_options(queries, cache.shape, options);
  const Tensor out = temporary(queries.rows, attended_width(queries, cache.shape));
  backend_->attention(queries, cache, batch, options, out);
  return out;
}

Tensor Ops::attention(Tensor queries, Tensor keys, Tensor values, std::span<const int> lengths,
                      const UncachedForm& form) {
  std::vector<PagedSequence> sequences;
  int rows = 0;
  int page_count = 0;
  for (const int length : lengths) {
    sequences.push_back({.first_row = rows, .rows = length, .length = length, .first_page = page_count});
    rows += length;
    page_count += divide_up(length, kPageTokens);
  }
  require(queries.rows == rows && keys.rows == rows, "attention: {} queries and {} keys, expected {} of each",
          queries.rows, keys.rows, rows);
  const CacheShape shape{
      .type = form.type, .heads = keys.columns / form.head_size, .head_size = form.head_size, .pages = page_count};
  const std::size_t bytes = cache_bytes(shape);
  require_shape("attention: the keys", keys, rows, shape.width());
  require_shape("attention: the values", values, rows, shape.width());
  const AttentionOptions options = checked_options(queries, shape, form.options);
  const Tensor out = temporary(rows, queries.columns);
  if (backend_->uncached_attention(queries, keys, values, lengths, {form.head_size, form.type, options}, out))
    return out;

  std::vector<int> pages(page_count);
  std::iota(pages.begin(), pages.end(), 0);
  const CacheLayer cache{{shape, scratch_.take(bytes)}};
  int longest = 0;
  for (const int length : lengths) longest = std::max(longest, length);
  const PagedBatch batch{upload_table(sequences), upload_table(pages), longest};
  write_cache(keys, values, cache, batch);
  backend_->attention(queries, cache, batch, options, out);
  return out;
}

void Ops::add_uncached_attention(Tensor x, const UncachedAttention& layer, std::span<const int> lengths) {
  const ScratchScope scratch(*this);
  const Projection projection{layer.norm, layer.qkv};
  const int width = layer.out.weights->inputs;
  const bool fusible = may_fuse(projection, x.columns) && may_fuse(layer.out, width, x.columns) &&
                       layer.qkv.weights->outputs == 3 * width && width % layer.form.head_size == 0 && x.rows > 0 &&
                       std::reduce(lengths.begin(), lengths.end()) == x.rows;
  if (fusible &&
      backend_->add_uncached_attention(x, layer, upload_table(consecutive_ranges(lengths)), std::ranges::max(lengths)))
    return;
  const auto [queries, keys, values] = project(x, projection).split_columns<3>();
  add_linear(x, attention(queries, keys, values, lengths, layer.form), layer.out);
}

Tensor Ops::attention_weights(Tensor queries, const CacheLayer& cache, int head, Table<const int> pages, int length) {
  require_shape("attention_weights: the queries", queries, queries.rows, cache.shape.head_size);
  require(length > 0 && length <= pages.size * kPageTokens, "attention_weights: {} keys do not fit {} pages", length,
          pages.size);
  const Tensor out = temporary(queries.rows, length);
  backend_->attention_scores(queries, cache, head, pages, out);
  softmax(out);
  return out;
}

Tensor Ops::relative_attention(Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions) {
  require(positions.keys.rows % 2 == 1 && queries.columns % positions.keys.columns == 0,
          "relative_attention: positions of shape [{}, {}] do not fit queries of width {}", positions.keys.rows,
          positions.keys.columns, queries.columns);
  require_shape("relative_attention: the positions", positions.values, positions.keys.rows, positions.keys.columns);
  require_shape("relative_attention: the keys", keys, queries.rows, queries.columns);
  require_shape("relative_attention: the values", values, queries.rows, queries.columns);
  const Tensor out = temporary(queries.rows, queries.columns);
  backend_->relative_attention(queries, keys, values, positions, out);
  return out;
}

Tensor Ops::offset_attention(Tensor queries, Tensor keys, Tensor values, std::span<const int> lengths,
                             const OffsetKeys& offsets) {
  const int width = offsets.keys.rows;
  require(offsets.head_size > 0 && offsets.head_size <= OffsetKeys::kMaxHeadSize && width % offsets.head_size == 0,
          "offset_attention: heads have size {}, expected a divisor of {} up to {}", offsets.head_size, width,
          OffsetKeys::kMaxHeadSize);
  require_shape("offset_attention: the offsets' keys", offsets.keys, width, 2 * offsets.reach() + 1);
  require_shape("offset_attention: the content bias", offsets.content_bias, 1, width);
  require_shape("offset_attention: the offset bias", offsets.offset_bias, 1, width);
  const int longest = std::min(offsets.reach() + 1, OffsetKeys::kLongestSequence);
  int rows = 0;
  for (const int length : lengths) {
    require(length >= 1 && length <= longest, "offset_attention: a sequence has {} rows, expected 1 to {}", length,
            longest);
    rows += length;
  }
  for (const Tensor x : {queries, keys, values}) require_shape("offset_attention: an input", x, rows, width);
  const Tensor out = temporary(rows, width);
  backend_->offset_attention(queries, keys, values, upload_table(consecutive_ranges(lengths)), offsets, out);
  return out;
}

Table<const int> Ops::draw(Tensor logits, Table<const Draw> draws) {
  const auto tokens = temporary_table<int>(draws.size);
  draw(logits, draws, tokens);
  return {tokens.data, tokens.size};
}

void Ops::draw(Tensor logits, Table<const Draw> draws, Table<int> tokens) {
  require(draws.size == logits.rows && tokens.size == logits.rows, "draw: {} draws and {} tokens for {} rows",
          draws.size, tokens.size, logits.rows);
  backend_->draw(logits, draws, tokens);
}

Table<LogitSummary> Ops::summarize(Tensor logits, Table<const LogitQuery> queries, Table<const std::uint32_t> masks) {
  const auto out = temporary_table<LogitSummary>(queries.size);
  backend_->summarize(logits, queries, masks, out);
  return out;
}

}  // namespace myna
