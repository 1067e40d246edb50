#include "tts/qwen/codec/decoder.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "tts/qwen/codec/latent_decoder.h"
#include "tts/qwen/codec/waveform_decoder.h"

namespace myna {
namespace {

// More at once would take memory and save no time.
int pass_frames(const Ops& ops) { return ops.device().prefers_large_passes ? 128 : 48; }

}  // namespace

struct CodecDecoder::Network {
  Network(Ops& ops, const Weights& weights, CodecDecoderConfig settings)
      : config(std::move(settings)), latents(ops, layout, weights, config), waveform(ops, layout, weights, config) {}

  CodecDecoderConfig config;
  PastLayout layout;
  LatentDecoder latents;
  WaveformDecoder waveform;
};

CodecDecoder::CodecDecoder(Ops& ops, const Weights& weights, const CodecDecoderConfig& config)
    : network_(std::make_shared<Network>(ops, weights, config)) {}

const CodecDecoderConfig& CodecDecoder::config() const { return network_->config; }

int CodecDecoder::frame_samples() const { return network_->layout.frame_rows; }

CodecStream::CodecStream(Ops& ops, const CodecDecoder& decoder)
    : network_(decoder.network_), past_(ops.zeros(1, network_->layout.floats)) {
  const int tokens = network_->config.window + PagedForm::kForgetStep + pass_frames(ops) + kPageTokens;
  attention_ = {ops, network_->latents.stack().state, {.tokens = kMaxCopies * tokens}};
}

// Calls `use` with the latents of a few frames at a time.
template <class Use>
void CodecStream::advance(Ops& ops, std::span<const int> codes, const Use& use) {
  const CodecDecoderConfig& config = network_->config;
  require(codes.size() % config.codebooks == 0, "{} codes are not whole frames of {}", codes.size(), config.codebooks);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    require(codes[i] >= 0 && codes[i] < config.codebook_size, "frame {} has the code {}, expected 0 to {}",
            attention_.length() + i / config.codebooks, codes[i], config.codebook_size - 1);
  }
  if (past_.memory.use_count() > 1) {
    Buffer own = ops.zeros(1, past_.columns);
    ops.copy(past_, own);
    past_ = std::move(own);
  }
  while (!codes.empty()) {
    const ScratchScope scratch(ops);
    const auto pass = codes.first(std::min<std::size_t>(codes.size(), pass_frames(ops) * config.codebooks));
    use(network_->latents(ops, past_, attention_, pass));
    codes = codes.subspan(pass.size());
  }
}

void CodecStream::decode(Ops& ops, std::span<const int> codes, std::vector<float>& samples) {
  std::vector<float> piece;
  advance(ops, codes, [&](Tensor latents) {
    network_->waveform(ops, past_, latents, [&](Tensor unclamped) {
      ops.download(unclamped, piece);
      require(std::ranges::all_of(piece, [](float sample) { return std::isfinite(sample); }),
              "the codec's output is not finite: its weights are damaged");
      for (float& sample : piece) sample = std::clamp(sample, -1.0F, 1.0F);
      samples.insert(samples.end(), piece.begin(), piece.end());
    });
  });
}

// The convolutions forget all but their last few frames.
void CodecStream::skip(Ops& ops, std::span<const int> codes) {
  const auto frames = static_cast<std::size_t>(std::ceil(network_->layout.reach));
  const auto remembered = codes.last(std::min(codes.size(), frames * network_->config.codebooks));
  advance(ops, codes.first(codes.size() - remembered.size()), [](Tensor /*latents*/) {});
  advance(ops, remembered, [&](Tensor latents) { network_->waveform(ops, past_, latents, [](Tensor /*samples*/) {}); });
}

}  // namespace myna
