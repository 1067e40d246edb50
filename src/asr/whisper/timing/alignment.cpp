#include "asr/whisper/timing/alignment.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>

#include "asr/timing/speaking_time.h"

namespace myna {
namespace {

constexpr int kFrameSamples = WhisperConfig::kFrameSamples;

// The alignment heads' attention, added up: [tokens + 1, frames]. The last row is that of the text's end.
std::vector<float> attention_to(Ops& ops, const Whisper& model, const AlignmentRequest& request,
                                const std::shared_ptr<KvCache>& texts) {
  std::vector<int> tokens(request.opening.begin(), request.opening.end());
  tokens.insert(tokens.end(), request.text.begin(), request.text.end());

  const ScratchScope scratch(ops);
  KvSequence text(texts);
  DecoderBatch batch;
  batch.add_text(ops, tokens, text);
  batch.add_audio(request.audio);
  const auto pages = ops.upload_table(request.audio.pages());

  // A row looks at the speech of the token that it predicts, so the opening's last row stands for the first token.
  const auto skipped = (std::ssize(request.opening) - 1) * request.frames;
  const int size = model.config.head_size();
  std::vector<float> sums((request.text.size() + 1) * request.frames), weights;
  model.decoder(ops, batch, [&](int layer, Tensor queries) {
    for (const AttentionHead& head : model.config.alignment_heads) {
      if (head.layer != layer) continue;
      const ScratchScope head_scratch(ops);
      ops.download(ops.attention_weights(queries.slice_columns(head.head * size, size),
                                         request.audio.cache().layer(layer), head.head, pages, request.frames),
                   weights);
      std::ranges::transform(sums, std::span(weights).subspan(skipped), sums.begin(), std::plus());
    }
  });
  return sums;
}

// Each frame gets a length of 1 over the tokens, so that one which draws every token's attention counts no more than
// the others.
std::vector<float> with_unit_columns(std::vector<float> weights, int columns) {
  constexpr float kFloor = 1e-9F;  // Keeps the squares of tiny weights out of the subnormals.
  std::vector<float> factors(columns);
  for (std::size_t row = 0; row < weights.size(); row += columns) {
    for (int i = 0; i < columns; ++i) factors[i] += (weights[row + i] + kFloor) * (weights[row + i] + kFloor);
  }
  for (float& factor : factors) factor = 1 / std::sqrt(factor);
  for (std::size_t row = 0; row < weights.size(); row += columns) {
    for (int i = 0; i < columns; ++i) weights[row + i] *= factors[i];
  }
  return weights;
}

// How far the attention trails the speech, in samples. It differs from one training to the next.
int attention_lag(const WhisperConfig& config) {
  struct Size {
    int width, decoder_layers;
    bool multilingual;
    double seconds;
  };
  constexpr Size kMeasured[] = {{384, 4, true, 0.125}, {384, 4, false, 0.135}};
  constexpr double kTypical = 0.01;
  const Size* size = std::ranges::find_if(kMeasured, [&](const Size& one) {
    return one.width == config.width && one.decoder_layers == config.decoder_layers &&
           one.multilingual == config.multilingual();
  });
  return to_samples(size == std::end(kMeasured) ? kTypical : size->seconds);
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

double onset_in(std::span<const float> attention) {
  constexpr float kShare = 0.25F;
  float lacking = kShare * std::reduce(attention.begin(), attention.end());
  for (double frame = 0; const float weight : attention) {
    if (weight > lacking) return frame + lacking / weight;
    lacking -= weight;
    ++frame;
  }
  return 0;
}

// The warping path finds a token roughly: it turns to it as soon as attention has left the token before, which may be
// long before it is spoken. The weights around that stretch of the path then show where it starts.
std::vector<Range> align_tokens(Ops& ops, const Whisper& model, const AlignmentRequest& request,
                                const std::shared_ptr<KvCache>& texts) {
  constexpr int kMargin = 8, kLeastLookBack = 30;  // In frames.
  constexpr int kLongestTail = to_samples(0.19);   // A token's sound outlasts the attention to it.
  const std::vector<float> attention = attention_to(ops, model, request, texts);
  const std::vector<int> entries = warp(with_unit_columns(attention, request.frames), request.frames);
  const int lag = attention_lag(model.config);

  std::vector<Range> ranges(request.text.size());
  int next_start = request.frames * kFrameSamples;
  for (std::size_t token = ranges.size(); token-- > 0;) {
    // A pause, a filler or a noise before the token falls to it too, so only the end of a long stretch is its own.
    const int exit = entries[token + 1];
    const int look_back = speaking_time(model.vocabulary.spelling(request.text[token])) / kFrameSamples;
    const int first = std::max({0, entries[token] - kMargin, exit - std::max(kLeastLookBack, look_back)});
    const int last = std::min(request.frames, exit + kMargin);
    const double onset = first + onset_in(std::span(attention).subspan(token * request.frames + first, last - first));
    next_start = std::clamp(static_cast<int>(onset * kFrameSamples) - lag, 0, next_start);
    const int end = std::min(exit * kFrameSamples + kLongestTail - lag, request.frames * kFrameSamples);
    ranges[token] = {next_start, std::max(next_start, end)};
  }
  return ranges;
}

}  // namespace myna
