#include "asr/whisper/timing/alignment.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/thread_pool.h"

namespace myna {
namespace {

constexpr int kMedianReach = 3;
constexpr int kColumnsOfATask = 32;
constexpr int kRowsOfATask = 2;

// Standardises a few columns from `first` on. This is done over the tokens, so that a frame which draws every token's
// attention counts for none.
void standardize_columns(std::span<float> weights, int columns, int first) {
  const int count = std::min(kColumnsOfATask, columns - first);
  const auto rows = static_cast<float>(weights.size()) / static_cast<float>(columns);
  std::array<float, kColumnsOfATask> means{};
  std::array<float, kColumnsOfATask> factors{};
  for (std::size_t row = first; row < weights.size(); row += columns) {
    for (int i = 0; i < count; ++i) means[i] += weights[row + i];
  }
  for (float& mean : means) mean /= rows;
  for (std::size_t row = first; row < weights.size(); row += columns) {
    for (int i = 0; i < count; ++i) {
      weights[row + i] -= means[i];
      const float deviation = weights[row + i] * 1e12F;  // Keeps the squares of tiny weights out of the subnormals.
      factors[i] += deviation * deviation;
    }
  }
  for (float& factor : factors) factor = 1e12F / std::sqrt(factor / rows + 1e-30F);
  for (std::size_t row = first; row < weights.size(); row += columns) {
    for (int i = 0; i < count; ++i) weights[row + i] *= factors[i];
  }
}

// A sorting network, which has no branches and so vectorises.
inline float median_of_seven(const float* values) {
  float a = values[0], b = values[1], c = values[2], d = values[3], e = values[4], f = values[5], g = values[6];
  const auto order = [](float& low, float& high) {
    const float least = std::min(low, high);
    high = std::max(low, high);
    low = least;
  };
  order(a, g), order(c, d), order(e, f);
  order(a, c), order(b, e), order(d, g);
  order(a, b), order(c, f), order(d, e);
  order(b, c), order(e, g);
  order(c, d), order(e, f);
  order(d, e);
  return d;
}

void add_medians(std::span<const float> weights, int columns, std::span<float> sums) {
  std::vector<float> padded(columns + 2 * kMedianReach);
  for (std::size_t row = 0; row < sums.size(); row += columns) {
    std::copy_n(&weights[row], columns, &padded[kMedianReach]);
    for (int i = 1; i <= kMedianReach; ++i) {
      padded[kMedianReach - i] = weights[row + std::min(i, columns - 1)];
      padded[kMedianReach + columns - 1 + i] = weights[row + std::max(0, columns - 1 - i)];
    }
    for (int i = 0; i < columns; ++i) sums[row + i] += median_of_seven(&padded[i]);
  }
}

}  // namespace

std::vector<int> warp(std::span<const float> gains, int columns) {
  enum Move : std::uint8_t { across, diagonal, down };
  const auto rows = static_cast<int>(gains.size() / columns);
  std::vector<Move> moves(gains.size());
  constexpr float kUnreachable = -std::numeric_limits<float>::infinity();
  std::vector<float> best(columns, kUnreachable);
  for (int row = 0; row < rows; ++row) {
    float above_left = row == 0 ? 0 : kUnreachable;
    float left = kUnreachable;
    for (int i = 0; i < columns; ++i) {
      const float from_above = std::max(above_left, best[i]);
      moves[row * columns + i] = left >= from_above ? across : above_left >= best[i] ? diagonal : down;
      left = std::max(left, from_above) + gains[row * columns + i];
      above_left = std::exchange(best[i], left);
    }
  }
  std::vector<int> entries(rows);
  for (int row = rows - 1, column = columns - 1; row > 0 && column > 0;) {
    const Move move = moves[row * columns + column];
    if (move != across) entries[row--] = column;
    if (move != down) --column;
  }
  return entries;
}

std::vector<int> align_tokens(Ops& ops, const Whisper& model, const AlignmentRequest& request,
                              const std::shared_ptr<KvCache>& texts) {
  std::vector<int> tokens(request.opening.begin(), request.opening.end());
  tokens.insert(tokens.end(), request.text.begin(), request.text.end());
  tokens.push_back(model.vocabulary.end);

  const ScratchScope scratch(ops);
  KvSequence text(texts);
  DecoderBatch batch;
  batch.add_text(ops, tokens, text);
  batch.add_audio(request.audio);
  const auto pages = ops.upload_table(request.audio.pages());

  // A row looks at the speech of the token that it predicts, so the opening's last row stands for the first token.
  const std::size_t skipped = (request.opening.size() - 1) * request.frames;
  std::vector<float> gains((request.text.size() + 1) * request.frames);
  const int size = model.config.head_size();
  const ThreadPool threads(ops.device().host_threads);
  const std::size_t task_values = std::size_t{kRowsOfATask} * request.frames;
  std::vector<float> weights;
  model.decoder(ops, batch, [&](int layer, Tensor queries) {
    for (const AttentionHead& head : model.config.alignment_heads) {
      if (head.layer != layer) continue;
      const ScratchScope head_scratch(ops);
      ops.download(ops.attention_weights(queries.slice_columns(head.head * size, size),
                                         request.audio.cache().layer(layer), head.head, pages, request.frames),
                   weights);
      threads.for_each(divide_up(request.frames, kColumnsOfATask), [&](int task, int /*thread*/) {
        standardize_columns(weights, request.frames, task * kColumnsOfATask);
      });
      threads.for_each(static_cast<int>(divide_up(gains.size(), task_values)), [&](int task, int /*thread*/) {
        const std::size_t first = task * task_values;
        add_medians(std::span(weights).subspan(skipped + first), request.frames,
                    std::span(gains).subspan(first, std::min(task_values, gains.size() - first)));
      });
    }
  });
  return warp(gains, request.frames);
}

}  // namespace myna
