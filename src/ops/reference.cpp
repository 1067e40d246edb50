#include "ops/reference.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <vector>

#include "blocks/block.h"
#include "ops/expert_ranking.h"
#include "ops/host_backend.h"

namespace myna {
namespace {

struct PlainMatrix : PackedMatrix {
  static const float* row(const PackedMatrix& matrix, int index) {
    return &static_cast<const PlainMatrix&>(matrix).values[static_cast<std::size_t>(index) * matrix.inputs];
  }

  std::vector<float> values;
};

double dot(const float* a, const float* b, int count) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

double activated(Activation activation, double x) {
  switch (activation) {
    case Activation::relu: return std::max(x, 0.0);
    case Activation::gelu_erf: return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
    case Activation::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Activation::tanh: return std::tanh(x);
    case Activation::silu: return x * sigmoid(x);
    case Activation::sigmoid: return sigmoid(x);
    case Activation::relu_squared: return std::pow(std::max(x, 0.0), 2);
    case Activation::clamped_swish: x = std::min<double>(x, kSwishLimit); return x * sigmoid(kSwishSlope * x);
    default: return x;
  }
}

double as_gate(Activation activation, float gate) {
  return activation == Activation::clamped_swish ? std::clamp(gate, -kSwishLimit, kSwishLimit) + 1.0 : gate;
}

double activated(const Prologue& prologue, int channel, double x) {
  if (!prologue.affine.empty()) x = x * prologue.affine.row(0)[channel] + prologue.affine.row(1)[channel];
  switch (prologue.activation) {
    case InputActivation::leaky_relu: return x < 0 ? prologue.slope * x : x;
    case InputActivation::elu: return x < 0 ? std::expm1(x) : x;
    case InputActivation::snake:
      return x + prologue.snake.row(1)[channel] * std::pow(std::sin(prologue.snake.row(0)[channel] * x), 2);
    default: return x;
  }
}

// A sequence as a convolution sees it: activated, and with its history and padding.
std::vector<float> padded_input(const Prologue& prologue, Tensor sequence, const ConvShape& shape) {
  std::vector<float> padded;
  for (int row = -shape.left_padding; row < sequence.rows + shape.right_padding; ++row) {
    const float* values = row >= 0 && row < sequence.rows ? sequence.row(row) : nullptr;
    if (row < 0 && !prologue.history.empty()) values = prologue.history.row(shape.left_padding + row);
    for (int i = 0; i < sequence.columns; ++i)
      padded.push_back(values == nullptr ? 0 : static_cast<float>(activated(prologue, i, values[i])));
  }
  return padded;
}

double log_sum_exp(const std::vector<double>& values) {
  const double largest = *std::ranges::max_element(values);
  double sum = 0;
  for (const double value : values) sum += std::exp(value - largest);
  return largest + std::log(sum);
}

// The cache is [page][layer][token][keys, then values].
std::size_t token_floats(const CacheShape& shape) { return shape.width() + shape.value_width(); }

std::size_t page_floats(const CacheShape& shape) { return token_floats(shape) * shape.layers * kPageTokens; }

float* cached_key(const CacheLayer& cache, const int* pages, int position) {
  return reinterpret_cast<float*>(cache.data) + pages[position / kPageTokens] * page_floats(cache.shape) +
         (cache.layer * kPageTokens + position % kPageTokens) * token_floats(cache.shape);
}

float* cached_value(const CacheLayer& cache, const int* pages, int position) {
  return cached_key(cache, pages, position) + cache.shape.width();
}

// The query of one head at `position`, against what it sees of a sequence of `length` tokens.
void attend(const float* query, int head, int key_head, int position, int length, const CacheLayer& cache,
            const int* pages, const AttentionOptions& options, float* out) {
  const auto [begin, end] = options.visible_keys(position, length);
  const int key_size = cache.shape.head_size, value_size = cache.shape.value_size;
  const int reach = options.distance_bias.columns / 2;
  std::vector<double> scores;
  for (int key = begin; key < end; ++key) {
    double score = options.scale * dot(query, cached_key(cache, pages, key) + key_head * key_size, key_size);
    if (options.soft_cap > 0) score = options.soft_cap * std::tanh(score / options.soft_cap);
    if (!options.distance_bias.empty())
      score += options.distance_bias.row(head)[reach + std::clamp(key - position, -reach, reach)];
    scores.push_back(score);
  }
  if (!options.sinks.empty()) scores.push_back(options.sinks.data[head]);
  const double log_total = log_sum_exp(scores);
  for (double& score : scores) score = std::exp(score - log_total);
  for (int i = 0; i < value_size; ++i) {
    double sum = 0;
    for (int key = begin; key < end; ++key)
      sum += scores[key - begin] * cached_value(cache, pages, key)[key_head * value_size + i];
    out[i] = static_cast<float>(sum);
  }
}

LogitSummary summarize_allowed(std::vector<Candidate> allowed, const LogitQuery& query) {
  LogitSummary summary;
  if (allowed.empty()) return summary;
  std::vector<double> logits(allowed.size());
  std::ranges::transform(allowed, logits.begin(), &Candidate::logit);
  summary.log_total = static_cast<float>(log_sum_exp(logits));
  if (query.temperature > 0) {
    for (double& logit : logits) logit /= query.temperature;
    const double log_total = log_sum_exp(logits);
    summary.tempered_log_total = static_cast<float>(log_total);
    double cumulative = 0;
    for (std::size_t i = 0; i < allowed.size() && cumulative <= query.uniform; ++i) {
      summary.drawn = allowed[i];
      cumulative += std::exp(logits[i] - log_total);
    }
  }
  std::ranges::sort(allowed, {}, [](const Candidate& one) { return std::pair(-one.logit, one.token); });
  std::copy_n(allowed.begin(), std::min<std::size_t>(query.top, allowed.size()), summary.top.begin());
  return summary;
}

// One token of one head.
void delta_step(const float* query, const float* key, const float* value, const DeltaRule& rule, double strength,
                double decay, float* state, float* out) {
  const double query_factor = 1 / std::sqrt((dot(query, query, rule.key_size) + 1e-6) * rule.key_size);
  const double key_factor = 1 / std::sqrt(dot(key, key, rule.key_size) + 1e-6);
  for (int column = 0; column < rule.value_size; ++column) {
    double recalled = 0;
    for (int i = 0; i < rule.key_size; ++i)
      recalled += decay * state[i * rule.value_size + column] * key[i] * key_factor;
    double sum = 0;
    for (int i = 0; i < rule.key_size; ++i) {
      float& entry = state[i * rule.value_size + column];
      entry = static_cast<float>(decay * entry + key[i] * key_factor * strength * (value[column] - recalled));
      sum += entry * query[i] * query_factor;
    }
    out[column] = static_cast<float>(sum);
  }
}

// One token of all heads.
void scan_step(const float* x, const float* steps, const float* b_and_c, const StateSpace& space, float* state,
               float* out) {
  for (int channel = 0; channel < space.channels(); ++channel) {
    const int head = channel / space.head_size;
    const float* b = b_and_c + head / (space.heads / space.groups) * space.state_size;
    const float* c = b + space.groups * space.state_size;
    const double step = softplus(double{steps[head]} + space.step_bias.data[head]);
    double sum = double{space.skip.data[head]} * x[channel];
    for (int i = 0; i < space.state_size; ++i) {
      const double decay = std::exp(step * space.decay_rate.row(i % space.decay_rate.rows)[head]);
      float& entry = state[i * space.channels() + channel];
      entry = static_cast<float>(decay * entry + step * x[channel] * b[i]);
      sum += double{entry} * c[i];
    }
    out[channel] = static_cast<float>(sum);
  }
}

// One token of the head whose channels start at `first`.
void rwkv_step(const RwkvInputs& inputs, int row, int first, const RwkvRule& rule, float* state, float* out) {
  const int size = rule.head_size;
  const float* receptance = inputs.receptances.row(row) + first;
  const float* value = inputs.values.row(row) + first;
  std::vector<double> removed(size), written(size), rate(size), decay(size), found(size);
  double squares = 0, bonus = 0;
  for (int i = 0; i < size; ++i) {
    const double key = inputs.keys.row(row)[first + i];
    rate[i] = sigmoid(inputs.rates.row(row)[first + i]);
    decay[i] = std::exp(-RwkvRule::kFastestDecay * sigmoid(inputs.decays.row(row)[first + i]));
    removed[i] = key * rule.removal_scale.data[first + i];
    written[i] = key * (1 + (rate[i] - 1) * rule.rate_mix.data[first + i]);
    squares += removed[i] * removed[i];
    bonus += receptance[i] * written[i] * rule.bonus.data[first + i];
  }
  for (double& entry : removed) entry /= std::max(std::sqrt(squares), 1e-12);

  double mean = 0, variance = 0;
  for (int column = 0; column < size; ++column) {
    double recalled = 0;
    for (int i = 0; i < size; ++i) recalled += state[i * size + column] * removed[i];
    for (int i = 0; i < size; ++i) {
      float& entry = state[i * size + column];
      entry = static_cast<float>(decay[i] * entry - recalled * removed[i] * rate[i] + written[i] * value[column]);
      found[column] += double{entry} * receptance[i];
    }
    mean += found[column] / size;
  }
  for (const double one : found) variance += (one - mean) * (one - mean) / size;
  for (int i = 0; i < size; ++i) {
    const double normalized = (found[i] - mean) / std::sqrt(variance + rule.norm.epsilon);
    out[first + i] = static_cast<float>(normalized * rule.norm.scale.data[first + i] + rule.norm.shift.data[first + i] +
                                        bonus * value[i]);
  }
}

double statistic_of(Tensor x, int column, Statistic statistic) {
  double mean = 0, squares = 0, largest = x.data[column], magnitude = 0;
  for (int row = 0; row < x.rows; ++row) {
    const double value = x.row(row)[column];
    mean += value / x.rows;
    largest = std::max(largest, value);
    magnitude = std::max(magnitude, std::abs(value));
  }
  for (int row = 0; row < x.rows; ++row) squares += std::pow(x.row(row)[column] - mean, 2);
  if (statistic == Statistic::mean) return mean;
  if (statistic == Statistic::deviation) return std::sqrt(squares / std::max(1, x.rows - 1));
  return statistic == Statistic::largest ? largest : magnitude;
}

// Updates one cell from its input, forget, cell and output gates, and returns its hidden value.
template <class Gate>
float lstm_unit(const Gate& gate, float& cell) {
  cell = static_cast<float>(sigmoid(gate(1)) * cell + sigmoid(gate(0)) * std::tanh(gate(2)));
  return static_cast<float>(sigmoid(gate(3)) * std::tanh(cell));
}

class ReferenceBackend : public HostBackend {
 public:
  std::string name() const override { return "reference"; }

  std::shared_ptr<PackedMatrix> pack(const MatrixSource& source) override {
    auto matrix = std::make_shared<PlainMatrix>();
    matrix->inputs = static_cast<int>(source.parts.front().columns());
    for (const StoredTensor& part : source.parts) {
      const std::vector<float> values = decode_values(part);
      matrix->values.insert(matrix->values.end(), values.begin(), values.end());
      matrix->outputs += static_cast<int>(part.rows());
    }
    return matrix;
  }

  void look_up(const PackedMatrix& matrix, Table<const int> ids, Tensor out) override {
    for (int i = 0; i < ids.size; ++i) std::copy_n(PlainMatrix::row(matrix, ids[i]), matrix.inputs, out.row(i));
  }

  void convolve(const Prologue& prologue, Tensor x, const Linear& filter, const ConvShape& shape,
                const Epilogue& epilogue, Tensor out) override {
    const int length = x.rows / shape.batch;
    const int output_length = out.rows / shape.batch;
    std::vector<float> input;
    for (int row = 0; row < out.rows; ++row) {
      const int position = row % output_length;
      if (position == 0) input = padded_input(prologue, x.slice_rows(row / output_length * length, length), shape);
      for (int column = 0; column < out.columns; ++column) {
        double sum = filter.bias.empty() ? 0 : filter.bias.data[column];
        for (int tap = 0; tap < shape.taps; ++tap) {
          const std::size_t source = position * shape.stride + tap * shape.dilation;
          sum +=
              dot(&input[source * x.columns], PlainMatrix::row(*filter.weights, column) + tap * x.columns, x.columns);
        }
        if (!epilogue.addend.empty()) sum += epilogue.addend.row(row)[column];
        sum = activated(epilogue.activation, sum);
        if (!epilogue.gate.empty()) sum *= as_gate(epilogue.activation, epilogue.gate.row(row)[column]);
        if (!epilogue.residual.empty()) sum += epilogue.residual.row(row)[column];
        out.row(row)[column] = static_cast<float>(sum);
      }
    }
  }

  void gathered_conv(Tensor x, const DepthwiseFilter& filter, Table<const int> sources, Activation activation,
                     Tensor out) override {
    for (int row = 0; row < out.rows; ++row) {
      for (int i = 0; i < x.columns; ++i) {
        double sum = filter.bias.data[i];
        for (int tap = 0; tap < filter.taps.rows; ++tap) {
          const int source = sources[row * filter.taps.rows + tap];
          if (source >= 0) sum += double{x.row(source)[i]} * filter.taps.row(tap)[i];
        }
        out.row(row)[i] = static_cast<float>(activated(activation, sum));
      }
    }
  }

  void scale(Tensor x, float factor) override {
    for (int row = 0; row < x.rows; ++row) {
      for (int i = 0; i < x.columns; ++i) x.row(row)[i] *= factor;
    }
  }

  void log_power(Tensor power, const LogScale& scale, Tensor out) override {
    float largest = 0;
    for (int row = 0; row < power.rows; ++row) {
      for (int i = 0; i < power.columns; ++i) largest = std::max(largest, power.row(row)[i]);
    }
    const float floor = std::max(scale.least, largest * scale.least_share);
    const auto level = [floor, scale](float value) {
      return std::log(std::max(floor, value)) * scale.slope + scale.offset;
    };
    for (int row = 0; row < power.rows; ++row)
      std::transform(power.row(row), power.row(row) + power.columns, out.row(row), level);
    const float silence = level(0);
    for (int row = power.rows; row < out.rows; ++row) std::fill_n(out.row(row), out.columns, silence);
  }

  void depthwise_conv(Tensor x, const DepthwiseFilter& filter, const ConvShape& shape, Tensor out) override {
    const int length = x.rows / shape.batch;
    const int output_length = out.rows / shape.batch;
    for (int row = 0; row < out.rows; ++row) {
      float* sums = out.row(row);
      std::copy_n(filter.bias.data, x.columns, sums);
      for (int tap = 0; tap < shape.taps; ++tap) {
        const int source = row % output_length * shape.stride + tap * shape.dilation - shape.left_padding;
        if (source < 0 || source >= length) continue;
        const float* values = x.row(row / output_length * length + source);
        for (int i = 0; i < x.columns; ++i) sums[i] += values[i] * filter.taps.row(tap)[i];
      }
    }
  }

  void add_experts(Tensor sum, Tensor x, Tensor scores, const Experts& experts) override {
    std::vector<RankedExpert> ranking(scores.columns);
    std::vector<float> output(sum.columns);
    for (int row = 0; row < x.rows; ++row) {
      route_row(scores.row(row), experts.routing, ranking);
      for (const auto [expert, share] : std::span(ranking).first(experts.routing.active)) {
        const auto& [gate, up, down, activation] = experts.all[expert];
        const int width = up.weights->outputs;
        std::vector<float> values(width);
        const Tensor hidden{values.data(), 1, width, width};
        convolve({}, x.slice_rows(row, 1), up, {}, {}, hidden);
        convolve({}, x.slice_rows(row, 1), gate, {}, {.activation = activation, .gate = hidden}, hidden);
        convolve({}, hidden, down, {}, {}, {output.data(), 1, sum.columns, sum.columns});
        for (int i = 0; i < sum.columns; ++i) sum.row(row)[i] += share * output[i];
      }
    }
  }

  void causal_conv(Tensor x, const DepthwiseFilter& filter, Activation activation, const RecurrentBatch& batch,
                   Tensor out) override {
    for (const RecurrentSequence& sequence : batch.sequences) {
      float* state = sequence.state + batch.offset;
      std::vector<float> history(state, state + (filter.taps.rows - 1) * x.columns);
      for (int row = sequence.first_row; row < sequence.first_row + sequence.rows; ++row) {
        history.insert(history.end(), x.row(row), x.row(row) + x.columns);
        for (int i = 0; i < x.columns; ++i) {
          double sum = filter.bias.empty() ? 0 : filter.bias.data[i];
          for (int tap = 0; tap < filter.taps.rows; ++tap)
            sum += history[tap * x.columns + i] * filter.taps.row(tap)[i];
          out.row(row)[i] = static_cast<float>(activated(activation, sum));
        }
        history.erase(history.begin(), history.begin() + x.columns);
      }
      std::ranges::copy(history, state);
    }
  }

  void selective_scan(Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space, const RecurrentBatch& batch,
                      Tensor out) override {
    for (const RecurrentSequence& sequence : batch.sequences) {
      for (int row = sequence.first_row; row < sequence.first_row + sequence.rows; ++row)
        scan_step(x.row(row), steps.row(row), b_and_c.row(row), space, sequence.state + batch.offset, out.row(row));
    }
  }

  void rwkv(const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch, Tensor out) override {
    for (const RecurrentSequence& sequence : batch.sequences) {
      for (int row = sequence.first_row; row < sequence.first_row + sequence.rows; ++row) {
        for (int first = 0; first < out.columns; first += rule.head_size)
          rwkv_step(inputs, row, first, rule, sequence.state + batch.offset + first * rule.head_size, out.row(row));
      }
    }
  }

  void delta_rule(Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch, Tensor out) override {
    const int keys = rule.key_heads * rule.key_size;
    for (const RecurrentSequence& sequence : batch.sequences) {
      for (int row = sequence.first_row; row < sequence.first_row + sequence.rows; ++row) {
        for (int head = 0; head < rule.value_heads; ++head) {
          const float* query = qkv.row(row) + rule.key_head(head) * rule.key_size;
          const double time = softplus(double{gates.row(row)[rule.value_heads + head]} + rule.decay_bias.data[head]);
          delta_step(query, query + keys, qkv.row(row) + 2 * keys + head * rule.value_size, rule,
                     sigmoid(gates.row(row)[head]), std::exp(rule.decay_rate.data[head] * time),
                     sequence.state + batch.offset + head * rule.key_size * rule.value_size,
                     out.row(row) + head * rule.value_size);
        }
      }
    }
  }

  void lstm(Tensor gates, const PackedMatrix& recurrent, Tensor state, Tensor out) override {
    const int width = state.columns;
    float* hidden = state.row(0);
    float* cell = state.row(1);
    for (int row = 0; row < gates.rows; ++row) {
      for (int i = 0; i < width; ++i) {
        const auto gate = [&](int index) {
          const int column = index * width + i;
          return gates.row(row)[column] + dot(hidden, PlainMatrix::row(recurrent, column), width);
        };
        out.row(row)[i] = lstm_unit(gate, cell[i]);
      }
      std::copy_n(out.row(row), width, hidden);
    }
  }

  void lstm_step(Tensor gates, Tensor cells, Tensor out) override {
    for (int row = 0; row < out.rows; ++row) {
      for (int i = 0; i < out.columns; ++i) {
        const auto gate = [&](int index) -> double { return gates.row(row)[index * out.columns + i]; };
        out.row(row)[i] = lstm_unit(gate, cells.row(row)[i]);
      }
    }
  }

  void add(Tensor x, Tensor addend) override {
    for (int row = 0; row < x.rows; ++row) {
      for (int i = 0; i < x.columns; ++i) x.row(row)[i] += addend.row(row)[i];
    }
  }

  void multiply(Tensor x, Tensor factors) override {
    for (int row = 0; row < x.rows; ++row) {
      for (int i = 0; i < x.columns; ++i) x.row(row)[i] *= factors.row(row)[i % factors.columns];
    }
  }

  void activate(Tensor x, Activation activation) override {
    for (int row = 0; row < x.rows; ++row) {
      for (int i = 0; i < x.columns; ++i) x.row(row)[i] = static_cast<float>(activated(activation, x.row(row)[i]));
    }
  }

  void normalize(Tensor x, const Norm& norm, Tensor out) override {
    for (int row = 0; row < x.rows; ++row) {
      const float* values = x.row(row);
      const double mean = norm.centered ? std::accumulate(values, values + x.columns, 0.0) / x.columns : 0;
      const double deviation = std::sqrt(dot(values, values, x.columns) / x.columns - mean * mean + norm.epsilon);
      for (int i = 0; i < x.columns; ++i) {
        const double shift = norm.shift.empty() ? 0 : norm.shift.data[i];
        out.row(row)[i] = static_cast<float>((values[i] - mean) / deviation * norm.scale.data[i] + shift);
      }
    }
  }

  void softmax(Tensor x) override {
    for (int row = 0; row < x.rows; ++row) {
      const double log_total = log_sum_exp({x.row(row), x.row(row) + x.columns});
      for (int i = 0; i < x.columns; ++i) x.row(row)[i] = static_cast<float>(std::exp(x.row(row)[i] - log_total));
    }
  }

  void apply_prologue(const Prologue& prologue, Tensor x, Tensor out) override {
    for (int row = 0; row < x.rows; ++row) {
      for (int i = 0; i < x.columns; ++i) out.row(row)[i] = static_cast<float>(activated(prologue, i, x.row(row)[i]));
    }
  }

  void pool(Tensor x, Table<const RowRange> ranges, Statistic statistic, Tensor out) override {
    for (int row = 0; row < out.rows; ++row) {
      const Tensor pooled = x.slice_rows(ranges[row].first_row, ranges[row].rows);
      for (int i = 0; i < x.columns; ++i) out.row(row)[i] = static_cast<float>(statistic_of(pooled, i, statistic));
    }
  }

  void instance_norm(Tensor x, Tensor target, float epsilon, Tensor out) override {
    for (int i = 0; i < x.columns; ++i) {
      double mean = 0, variance = 0;
      for (int row = 0; row < x.rows; ++row) mean += static_cast<double>(x.row(row)[i]) / x.rows;
      for (int row = 0; row < x.rows; ++row) variance += std::pow(x.row(row)[i] - mean, 2) / x.rows;
      const double scale = target.row(0)[i] / std::sqrt(variance + epsilon);
      out.row(0)[i] = static_cast<float>(scale);
      out.row(1)[i] = static_cast<float>(target.row(1)[i] - mean * scale);
    }
  }

  void polar(Tensor complex, Tensor out) override {
    const int count = complex.columns / 2;
    for (int row = 0; row < out.rows; ++row) {
      for (int i = 0; i < count; ++i) {
        const std::complex<double> value(complex.row(row)[i], complex.row(row)[count + i]);
        const double phase = value == 0.0 ? 0 : std::arg(value);
        const bool is_turned = phase < kPhaseMargin - std::numbers::pi;
        out.row(row)[i] = static_cast<float>(std::abs(value));
        out.row(row)[count + i] = static_cast<float>(is_turned ? phase + 2 * std::numbers::pi : phase);
      }
    }
  }

  void predicted_spectrum(Tensor x, Tensor out) override {
    const int count = x.columns / 2;
    for (int row = 0; row < out.rows; ++row) {
      for (int i = 0; i < count; ++i) {
        const auto value = std::exp(std::complex<double>(x.row(row)[i], std::sin(x.row(row)[count + i])));
        out.row(row)[i] = static_cast<float>(value.real());
        out.row(row)[count + i] = static_cast<float>(value.imag());
      }
    }
  }

  void power(Tensor complex, bool root, Tensor out) override {
    for (int row = 0; row < out.rows; ++row) {
      for (int i = 0; i < out.columns; ++i) {
        const float magnitude = std::hypot(complex.row(row)[i], complex.row(row)[out.columns + i]);
        out.row(row)[i] = root ? magnitude : magnitude * magnitude;
      }
    }
  }

  void rotate_heads(Tensor x, int head_size, Tensor angles, const Norm* norm) override {
    const int count = angles.columns / 2;
    for (int first = 0; first < x.columns; first += head_size) {
      const Tensor head = x.slice_columns(first, head_size);
      if (norm != nullptr) normalize(head, *norm, head);
      for (int row = 0; row < x.rows; ++row) {
        for (int i = 0; i < count; ++i) {
          const std::complex turned = std::complex<double>(head.row(row)[i], head.row(row)[count + i]) *
                                      std::complex<double>(angles.row(row)[i], angles.row(row)[count + i]);
          head.row(row)[i] = static_cast<float>(turned.real());
          head.row(row)[count + i] = static_cast<float>(turned.imag());
        }
      }
    }
  }

  std::size_t cache_bytes(const CacheShape& shape) const override {
    return shape.pages * page_floats(shape) * sizeof(float);
  }

  void copy_page(const CachePages& cache, int from, int to) override {
    const std::size_t bytes = page_floats(cache.shape) * sizeof(float);
    std::copy_n(cache.data + from * bytes, bytes, cache.data + to * bytes);
  }

  void write_cache(Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch) override {
    for (const PagedSequence& sequence : batch.sequences) {
      const int* pages = &batch.pages[sequence.first_page];
      for (int i = 0; i < sequence.rows; ++i) {
        const int position = sequence.length - sequence.rows + i;
        std::copy_n(keys.row(sequence.first_row + i), keys.columns, cached_key(cache, pages, position));
        std::copy_n(values.row(sequence.first_row + i), values.columns, cached_value(cache, pages, position));
      }
    }
  }

  void read_cache(const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values) override {
    for (int row = 0; row < keys.rows; ++row) {
      std::copy_n(cached_key(cache, pages.data, row), keys.columns, keys.row(row));
      std::copy_n(cached_value(cache, pages.data, row), values.columns, values.row(row));
    }
  }

  void attention(Tensor queries, const CacheLayer& cache, const PagedBatch& batch, const AttentionOptions& options,
                 Tensor out) override {
    const int size = cache.shape.head_size;
    const int sharing = queries.columns / cache.shape.width();
    for (const PagedSequence& sequence : batch.sequences) {
      for (int i = 0; i < sequence.rows; ++i) {
        const int row = sequence.first_row + i;
        const int position = std::max(0, sequence.length - sequence.rows + i);  // Unmasked queries may outnumber keys.
        for (int head = 0; head < queries.columns / size; ++head) {
          attend(queries.row(row) + head * size, head, head / sharing, position, sequence.length, cache,
                 &batch.pages[sequence.first_page], options, out.row(row) + head * cache.shape.value_size);
        }
      }
    }
  }

  void attention_scores(Tensor queries, const CacheLayer& cache, int head, Table<const int> pages,
                        Tensor out) override {
    const int size = cache.shape.head_size;
    for (int row = 0; row < out.rows; ++row) {
      for (int key = 0; key < out.columns; ++key) {
        const double score = dot(queries.row(row), cached_key(cache, pages.data, key) + head * size, size);
        out.row(row)[key] = static_cast<float>(score / std::sqrt(size));
      }
    }
  }

  void relative_attention(Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions,
                          Tensor out) override {
    const int size = positions.keys.columns;
    const int reach = positions.keys.rows / 2;
    for (int row = 0; row < out.rows; ++row) {
      const auto shifted = [&](Tensor x, Tensor offsets, int key, int column) -> double {
        return x.row(key)[column] + (std::abs(key - row) <= reach ? offsets.row(key - row + reach)[column % size] : 0);
      };
      for (int head = 0; head < out.columns; head += size) {
        std::vector<double> scores(keys.rows);
        for (int key = 0; key < keys.rows; ++key) {
          for (int i = head; i < head + size; ++i)
            scores[key] += queries.row(row)[i] * shifted(keys, positions.keys, key, i) / std::sqrt(size);
        }
        const double log_total = log_sum_exp(scores);
        for (int i = head; i < head + size; ++i) {
          double sum = 0;
          for (int key = 0; key < keys.rows; ++key)
            sum += std::exp(scores[key] - log_total) * shifted(values, positions.values, key, i);
          out.row(row)[i] = static_cast<float>(sum);
        }
      }
    }
  }

  void offset_attention(Tensor queries, Tensor keys, Tensor values, Table<const RowRange> sequences,
                        const OffsetKeys& offsets, Tensor out) override {
    const int size = offsets.head_size;
    for (const auto [first, length] : sequences) {
      for (int row = first; row < first + length; ++row) {
        for (int head = 0; head < out.columns; head += size) {
          std::vector<double> scores(length);
          for (int key = first; key < first + length; ++key) {
            for (int i = head; i < head + size; ++i) {
              const double query = queries.row(row)[i];
              const double by_content = (query + offsets.content_bias.data[i]) * keys.row(key)[i];
              const double by_offset =
                  (query + offsets.offset_bias.data[i]) * offsets.keys.row(i)[offsets.reach() + key - row];
              scores[key - first] += (by_content + by_offset) / std::sqrt(size);
            }
          }
          const double log_total = log_sum_exp(scores);
          for (int i = head; i < head + size; ++i) {
            double sum = 0;
            for (int key = 0; key < length; ++key)
              sum += std::exp(scores[key] - log_total) * values.row(first + key)[i];
            out.row(row)[i] = static_cast<float>(sum);
          }
        }
      }
    }
  }

  void draw(Tensor logits, Table<const Draw> draws, Table<int> out) override {
    std::vector<Candidate> room(logits.columns);
    for (int row = 0; row < logits.rows; ++row)
      out[row] = draw_one(logits.row(row), logits.columns, draws[row], room.data());
  }

  void summarize(Tensor logits, Table<const LogitQuery> queries, Table<const std::uint32_t> masks,
                 Table<LogitSummary> out) override {
    for (int i = 0; i < queries.size; ++i) {
      const LogitQuery& query = queries[i];
      std::vector<Candidate> allowed;
      bool is_damaged = false;
      for (int token = query.begin; token < query.end; ++token) {
        const float logit = logits.row(query.row)[token];
        const bool unmasked = query.mask < 0 || ((masks[query.mask + token / 32] >> (token % 32)) & 1U) != 0;
        if (unmasked && std::isfinite(logit)) allowed.push_back({token, logit});
        is_damaged |= unmasked && !(logit < std::numeric_limits<float>::infinity());
      }
      out[i] = summarize_allowed(std::move(allowed), query);
      out[i].is_damaged = is_damaged;
    }
  }
};

class WeightlessBackend final : public ReferenceBackend {
 public:
  std::string name() const override { return "weightless"; }

  std::shared_ptr<PackedMatrix> pack(const MatrixSource& source) override {
    auto matrix = std::make_shared<PlainMatrix>();
    matrix->inputs = static_cast<int>(source.parts.front().columns());
    for (const StoredTensor& part : source.parts) matrix->outputs += static_cast<int>(part.rows());
    return matrix;
  }

  // Some loaders work out tables. All that would read a matrix gives zeros.
  void look_up(const PackedMatrix& /*matrix*/, Table<const int> /*ids*/, Tensor out) override { clear(out); }
  void convolve(const Prologue& /*prologue*/, Tensor /*x*/, const Linear& /*filter*/, const ConvShape& /*shape*/,
                const Epilogue& /*epilogue*/, Tensor out) override {
    clear(out);
  }
  void lstm(Tensor /*gates*/, const PackedMatrix& /*recurrent*/, Tensor /*state*/, Tensor out) override { clear(out); }

 private:
  static void clear(Tensor x) {
    for (int row = 0; row < x.rows; ++row) std::fill_n(x.row(row), x.columns, 0.0F);
  }
};

}  // namespace

std::unique_ptr<Ops> make_weightless_ops() { return std::make_unique<Ops>(std::make_unique<WeightlessBackend>()); }

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<ReferenceBackend>(); }

std::unique_ptr<Ops> make_reference_ops() { return std::make_unique<Ops>(make_reference_backend()); }

}  // namespace myna
