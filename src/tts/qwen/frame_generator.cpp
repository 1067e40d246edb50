#include "tts/qwen/frame_generator.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace myna {
namespace {

constexpr int kPromptRowsPerStep = 48;  // About as long as a frame takes, and enough to be bound by arithmetic.
constexpr int kCapacityStep = 512;

}  // namespace

FrameGenerator::FrameGenerator(Ops& ops, const TalkerNetwork& network)
    : ops_(ops),
      network_(network),
      predictor_cache_(std::make_shared<KvCache>(
          ops, network.predictor.layers.cache_shape(CacheType::f32, network.config.codebooks))),
      state_(ops.zeros(1, network.config.talker.width)) {}

void FrameGenerator::begin(FrameRequest request) {
  const std::vector<TalkerRow>& rows = request.prompt.rows;
  if (const int needed = static_cast<int>(rows.size()) + request.most_frames; needed > capacity_) {
    const int capacity = round_up(needed, kCapacityStep);
    const CacheShape shape = network_.talker.layers.cache_shape(network_.cache_type, capacity);
    sequence_ = {KvSequence(std::make_shared<KvCache>(ops_, shape))};
    capacity_ = capacity;
  }
  // The last row is always run, since its state is not cached.
  const auto shared = static_cast<int>(std::ranges::mismatch(rows, request_.prompt.rows).in1 - rows.begin());
  sequence_.cache.truncate(std::min({shared, sequence_.length(), static_cast<int>(rows.size()) - 1}));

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
    feed(std::span(prompt.rows).subspan(sequence_.length(), std::min(unread, kPromptRowsPerStep)));
    return Status::running;
  }

  if (const int last = frames() - 1; last >= 0) {
    const TalkerRow row{last < std::ssize(prompt.later_tokens) ? prompt.later_tokens[last] : config.text.pad,
                        {codes_.end() - config.codebooks, codes_.end()}};
    feed({&row, 1});
  }
  std::vector<int> frame{draw_first_code()};
  if (frame.front() == config.codebook_size) return Status::ended;
  was_drawn_[frame.front()] = true;

  std::vector<Draw> draws(config.codebooks - 1);
  for (Draw& draw : draws) draw = next_draw(request_.sampling.others);
  network_.predict(ops_, predictor_cache_, state_, draws, frame);
  codes_.insert(codes_.end(), frame.begin(), frame.end());
  return frames() < request_.most_frames ? Status::running : Status::at_limit;
}

void FrameGenerator::feed(std::span<const TalkerRow> rows) {
  ops_.copy(network_.talker(ops_, sequence_, network_.embed(ops_, rows)), state_);
}

// Among the codes, and then the end, which so has the number after the last code.
int FrameGenerator::draw_first_code() {
  const QwenTtsConfig& config = network_.config;
  std::vector<float> logits = ops_.download(ops_.linear(state_, network_.first_head));
  require(std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); }),
          "the talker's output is not finite: the model's weights are damaged");
  const float penalty = request_.sampling.repetition_penalty;
  for (int code = 0; code < config.codebook_size; ++code) {
    if (was_drawn_[code]) logits[code] = logits[code] > 0 ? logits[code] / penalty : logits[code] * penalty;
  }
  logits[config.codebook_size] = logits[config.codec.end];
  logits.resize(config.codebook_size + (frames() >= request_.least_frames ? 1 : 0));

  const std::array draw{next_draw(request_.sampling.first)};
  std::vector<int> drawn;
  ops_.download_table(ops_.draw(ops_.upload(logits, static_cast<int>(logits.size())), ops_.upload_table(draw)), drawn);
  return drawn.front();
}

// Not by a standard distribution, whose numbers differ between libraries.
Draw FrameGenerator::next_draw(const DrawSettings& settings) {
  return settings.at(static_cast<float>(random_() >> 40) * 0x1p-24F);
}

}  // namespace myna
