#include "tts/qwen/frame_generator.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace myna {
namespace {

constexpr int kCapacityStep = 512;

// On a CPU, about as long as a frame takes, and enough to be bound by arithmetic.
int prompt_rows_per_step(const Ops& ops) {
  return ops.device().prefers_large_passes ? ops.device().independent_rows : 48;
}

}  // namespace

FrameGenerator::FrameGenerator(Ops& ops, const TalkerNetwork& network)
    : ops_(ops),
      network_(network),
      predictor_cache_(std::make_shared<KvCache>(
          ops, network.predictor.layers.state.groups.front().shape({.tokens = network.config.codebooks}))),
      state_(ops.zeros(1, network.config.talker.width)) {}

void FrameGenerator::begin(FrameRequest request) {
  const std::vector<TalkerRow>& rows = request.prompt.rows;
  if (const int needed = static_cast<int>(rows.size()) + request.most_frames; needed > capacity_) {
    const int capacity = round_up(needed, kCapacityStep);
    sequence_ = {ops_, network_.talker.layers.state, {network_.cache_type, capacity}};
    capacity_ = capacity;
  }
  // The last row is always run, since its state is not cached.
  const auto shared = static_cast<int>(std::ranges::mismatch(rows, request_.prompt.rows).in1 - rows.begin());
  sequence_.truncate(std::min({shared, sequence_.length(), static_cast<int>(rows.size()) - 1}));

  request_ = std::move(request);
  random_.seed(request_.seed);
  codes_.clear();
  was_drawn_.assign(network_.config.codebook_size, false);
}

FrameGenerator::Status FrameGenerator::step() {
  const ScratchScope scratch(ops_);
  const QwenTtsConfig& config = network_.config;
  const TalkerPrompt& prompt = request_.prompt;
  if (const int unread = static_cast<int>(prompt.rows.size()) - sequence_.length(); unread > 0) {
    feed(std::span(prompt.rows).subspan(sequence_.length(), std::min(unread, prompt_rows_per_step(ops_))));
    return Status::running;
  }

  if (const int last = frames() - 1; last >= 0) {
    const TalkerRow row{last < std::ssize(prompt.later_tokens) ? prompt.later_tokens[last] : config.text.pad,
                        {codes_.end() - config.codebooks, codes_.end()}};
    feed({&row, 1});
  }
  return draw_frame();
}

void FrameGenerator::feed(std::span<const TalkerRow> rows) {
  ops_.copy(network_.talker(ops_, sequence_, network_.embed(ops_, rows)), state_);
}

// A GPU is not asked whether the first code is the end until it has drawn the rest, so that a frame is one graph.
FrameGenerator::Status FrameGenerator::draw_frame() {
  const int end = network_.config.codebook_size;
  const Table<const Draw> draws = ops_.upload_table(next_draws());
  const Tensor logits = ops_.linear(state_, network_.first_head);
  const Table<int> drawn = ops_.temporary_table<int>(draws.size);
  const Table<int> first{drawn.data, 1};
  ops_.draw(first_code_logits(logits), {draws.data, 1}, first);

  std::vector<int> frame;
  if (!ops_.device().is_queued) ops_.download_table(first, frame);
  if (frame.empty() || frame.front() != end) {
    network_.predict(ops_, predictor_cache_, state_, {draws.data + 1, draws.size - 1}, drawn);
    ops_.download_table(drawn, frame);
  }
  require(std::ranges::all_of(ops_.download(logits), [](float logit) { return std::isfinite(logit); }),
          "the talker's output is not finite: the model's weights are damaged");

  if (frame.front() == end) return Status::ended;
  was_drawn_[frame.front()] = true;
  codes_.insert(codes_.end(), frame.begin(), frame.end());
  return frames() < request_.most_frames ? Status::running : Status::at_limit;
}

// Of the codes, and then of the end, which so has the number after the last code. The penalty p divides a repeated
// code's logit x if it is positive, and else multiplies it. That is p x + (1 / p - p) relu(x): a filter of two taps.
Tensor FrameGenerator::first_code_logits(Tensor logits) {
  const int codes = network_.config.codebook_size;
  const int count = codes + 1;
  const Tensor both = ops_.temporary(2, count);
  ops_.copy(logits.slice_columns(0, codes).repeated(2), both.slice_columns(0, codes));
  ops_.copy(logits.slice_columns(network_.config.codec.end, 1).repeated(2), both.slice_columns(codes, 1));
  ops_.activate(both.slice_rows(1, 1), Activation::relu);

  const float penalty = request_.sampling.repetition_penalty;
  std::vector<float> taps_and_bias(3 * count);
  for (int code = 0; code < count; ++code) {
    const float factor = code < codes && was_drawn_[code] ? penalty : 1;
    taps_and_bias[code] = factor;
    taps_and_bias[count + code] = 1 / factor - factor;
  }
  const Tensor filter = ops_.upload(taps_and_bias, count);
  return ops_.depthwise_conv(both, {{filter.slice_rows(0, 2)}, {filter.slice_rows(2, 1)}}, {.taps = 2})
      .slice_columns(0, frames() >= request_.least_frames ? count : codes);
}

// Not by a standard distribution, whose numbers differ between libraries.
std::vector<Draw> FrameGenerator::next_draws() {
  std::vector<Draw> draws(network_.config.codebooks);
  for (Draw& draw : draws) {
    const DrawSettings& settings = &draw == draws.data() ? request_.sampling.first : request_.sampling.others;
    draw = settings.at(static_cast<float>(random_() >> 40) * 0x1p-24F);
  }
  return draws;
}

}  // namespace myna
