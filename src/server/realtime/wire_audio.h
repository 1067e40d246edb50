#pragma once

#include <string>
#include <vector>

#include "media/mono_resampler.h"
#include "media/pcm.h"
#include "server/field.h"

namespace myna::server::realtime {

struct WireFormat {
  static WireFormat read(const Field& format);
  Json json() const;
  bool operator==(const WireFormat&) const = default;

  int rate() const { return encoding == PcmEncoding::s16le ? 24000 : 8000; }

  PcmEncoding encoding = PcmEncoding::s16le;
};

// Turns a client's packets of base64 into samples at kSpeechRate. A packet may end within a sample.
class PacketDecoder {
 public:
  explicit PacketDecoder(WireFormat format = {});

  WireFormat format() const { return format_; }
  std::vector<float> decode(const Field& packet);
  std::vector<float> flush();

 private:
  WireFormat format_;
  std::string half_sample_;
  MonoResampler resampler_;
};

}  // namespace myna::server::realtime
