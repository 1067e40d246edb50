#include "media/audio_encoder.h"

#include <algorithm>

#include "media/muxer.h"
#include "media/packet_encoder.h"

namespace myna {

struct AudioEncoder::State {
  explicit State(const AudioEncoderOptions& options)
      : encoder(options, [this](AVPacket& packet) { muxer.write(packet); }), muxer(options, encoder.codec()) {
    muxer.start();
  }

  PacketEncoder encoder;
  Muxer muxer;
};

std::optional<AudioFormat> audio_format_named(std::string_view name) {
  const auto* found = std::ranges::find(kAudioFormatNames, name);
  if (found == kAudioFormatNames.end()) return std::nullopt;
  return static_cast<AudioFormat>(found - kAudioFormatNames.begin());
}

std::string_view media_type(AudioFormat format) { return traits_of(format).media_type; }

AudioEncoder::AudioEncoder(const AudioEncoderOptions& options) : state_(std::make_unique<State>(options)) {}
AudioEncoder::AudioEncoder(AudioEncoder&&) noexcept = default;
AudioEncoder& AudioEncoder::operator=(AudioEncoder&&) noexcept = default;
AudioEncoder::~AudioEncoder() = default;

void AudioEncoder::push(std::span<const float> samples) { state_->encoder.push(samples); }
std::string AudioEncoder::take() { return state_->muxer.sink().take(); }
const std::string& AudioEncoder::final_header() const { return state_->muxer.sink().header(); }

std::string AudioEncoder::finish() {
  state_->encoder.finish();
  state_->muxer.finish();
  return take();
}

}  // namespace myna
