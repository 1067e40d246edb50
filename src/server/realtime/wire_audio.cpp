#include "server/realtime/wire_audio.h"

#include "asr/options.h"
#include "text/base64.h"

namespace myna::server::realtime {
namespace {

constexpr std::size_t kLongestPacket = 20 << 20;  // The protocol's 15 MiB, as base64.

}  // namespace

WireFormat WireFormat::read(const Field& format) {
  const std::string type = format["type"].one_of_or_first({"audio/pcm", "audio/pcmu", "audio/pcma"});
  if (type == "audio/pcmu") return {PcmEncoding::mulaw};
  if (type == "audio/pcma") return {PcmEncoding::alaw};
  if (const Field rate = format["rate"]) rate.expect(rate.json() == WireFormat().rate(), "24000");
  return {};
}

Json WireFormat::json() const {
  if (encoding == PcmEncoding::s16le) return {{"type", "audio/pcm"}, {"rate", rate()}};
  return {{"type", encoding == PcmEncoding::mulaw ? "audio/pcmu" : "audio/pcma"}};
}

PacketDecoder::PacketDecoder(WireFormat format) : format_(format), resampler_(format.rate(), kSpeechRate) {}

std::vector<float> PacketDecoder::decode(const Field& packet) {
  const std::string bytes = half_sample_ + from_base64(packet.text(kLongestPacket));
  const std::size_t whole = bytes.size() - bytes.size() % bytes_per_sample(format_.encoding);
  half_sample_ = bytes.substr(whole);
  if (whole == 0) return {};
  const std::vector<float> samples = decode_pcm(std::string_view(bytes).substr(0, whole), format_.encoding);
  const std::span<const float> converted = resampler_.convert(samples);
  return {converted.begin(), converted.end()};
}

std::vector<float> PacketDecoder::flush() {
  const std::span<const float> rest = resampler_.flush();
  return {rest.begin(), rest.end()};
}

}  // namespace myna::server::realtime
