#include "tts/qwen/qwen_synthesizer.h"

#include <algorithm>

#include "core/error.h"
#include "formats/excerpt.h"
#include "text/utf8.h"
#include "tts/qwen/codec/codec.h"

namespace myna {
namespace {

using Status = FrameGenerator::Status;

constexpr std::size_t kMostPieceCharacters = 1000;
constexpr int kMostTries = 3;
constexpr int kChunkFrames = 4;          // Fewer leave the codec's first layers bound by memory.
constexpr int kOwnReferenceFrames = 50;  // Four seconds.

}  // namespace

QwenSynthesizer::QwenSynthesizer(Ops& ops, const TalkerNetwork& network, const QwenVocabulary& vocabulary,
                                 const CodecDecoder& decoder, const VoiceOptions& options)
    : ops_(ops),
      config_(network.config),
      vocabulary_(vocabulary),
      voice_(config_, vocabulary, options),
      after_reference_(ops, decoder),
      generator_(ops, network),
      is_live_(options.is_live),
      codec_(after_reference_) {
  after_reference_.skip(ops, voice_.reference_codes);
}

void QwenSynthesizer::begin(std::string_view piece, std::uint64_t seed) {
  speaking_ = false;
  const std::size_t length = count_characters(piece);
  require(length <= kMostPieceCharacters, "a piece of text has {} characters, expected at most {}", length,
          kMostPieceCharacters);
  text_ = punctuated(piece);
  bounds_ = frame_bounds(text_);
  if (bounds_.most == 0) return;
  const bool follows_own_text = !voice_.has_speaker && !voice_.reference_tokens.empty();
  tokens_ = vocabulary_.encode(follows_own_text ? " " + text_ : text_);
  seed_ = seed;
  tries_ = most_voiced_frames_ = 0;
  best_.clear();
  start_try();
}

void QwenSynthesizer::start_try() {
  TalkerPrompt prompt = voice_.prompt(config_, tokens_);
  const int until_all_is_read = static_cast<int>(prompt.later_tokens.size()) + 1;
  generator_.begin({.prompt = std::move(prompt),
                    .least_frames = std::max(bounds_.least, until_all_is_read),
                    .most_frames = bounds_.most + until_all_is_read,
                    .sampling = config_.sampling,
                    .seed = seed_ + tries_ * 0x9E3779B97F4A7C15U});
  ++tries_;
  codec_ = after_reference_;
  silence_ = {};
  decoded_frames_ = 0;
  held_.clear();
  speaking_ = true;
}

bool QwenSynthesizer::step(std::vector<float>& samples) {
  if (!speaking_) return false;
  const Status status = generator_.step();
  const int chunk = std::min(decoded_frames_ + 1, kChunkFrames);  // 1, 2, 4, 4, ..., so that sound starts early.
  if (status != Status::running || generator_.frames() - decoded_frames_ >= chunk)
    decode_new_frames(/*fade_out=*/status == Status::at_limit, is_live_ ? samples : held_);
  if (status != Status::running || silence_.stalled()) end_try(status);
  if (!speaking_) samples.insert(samples.end(), best_.begin(), best_.end());
  return speaking_;
}

void QwenSynthesizer::decode_new_frames(bool fade_out, std::vector<float>& samples) {
  chunk_.clear();
  codec_.decode(ops_, std::span(generator_.codes()).subspan(decoded_frames_ * config_.codebooks), chunk_);
  decoded_frames_ = generator_.frames();
  for (int i = 0; fade_out && i < kCodecFrameSamples; ++i)
    chunk_[chunk_.size() - 1 - i] *= static_cast<float>(i) / kCodecFrameSamples;
  for (std::size_t first = 0; first < chunk_.size(); first += kCodecFrameSamples)
    silence_.pass(std::span(chunk_).subspan(first, kCodecFrameSamples), samples);
}

// What has been heard cannot be taken back, so a live piece is said again only if too little of it has been.
void QwenSynthesizer::end_try(Status status) {
  speaking_ = false;
  const bool ended = status == Status::ended;
  const int voiced = silence_.voiced_frames();
  const bool will_do = ended ? voiced > 0 : is_live_ && voiced >= bounds_.hurried;
  if (will_do || voiced >= most_voiced_frames_) best_.swap(held_);
  most_voiced_frames_ = std::max(most_voiced_frames_, voiced);
  if (will_do) {
    if (ended) keep_as_reference();
  } else if (tries_ < kMostTries) {
    start_try();
  } else {
    require(ended || most_voiced_frames_ >= bounds_.least, "the model fell silent in each of {} tries at {}",
            kMostTries, excerpt(text_));
  }
  if (speaking_ || (ended && will_do)) return;
  warn(fmt::format("the model did not come to a proper end of {}, so some of it may be missing", excerpt(text_)));
}

// With neither a preset nor a clone, each prompt would get a new voice. So later pieces go on from the first ones.
void QwenSynthesizer::keep_as_reference() {
  if (voice_.has_speaker || std::ssize(voice_.reference_codes) >= kOwnReferenceFrames * config_.codebooks) return;
  voice_.reference_tokens.insert(voice_.reference_tokens.end(), tokens_.begin(), tokens_.end());
  voice_.reference_codes.insert(voice_.reference_codes.end(), generator_.codes().begin(), generator_.codes().end());
  after_reference_ = codec_;
}

}  // namespace myna
