#pragma once

#include <memory>
#include <optional>
#include <string>

#include "asr/vad/silero.h"
#include "asr/whisper/model.h"
#include "hub/settings.h"
#include "ops/device.h"
#include "ops/precision.h"
#include "runtime/names.h"

namespace myna::cli {

struct EngineSettings {
  std::string model = kDefaultTranscriptionModel;
  std::string vad_model;               // Empty for the one built in.
  std::string device;                  // Empty: that of MYNA_DEVICE, or else "auto".
  std::optional<Precision> precision;  // None: the device's default.
  int threads = 0;                     // 0: all available cores.
  bool announce_device = true;
};

// Chosen once for the process. "auto" says on standard error what it chose, unless the machine has no GPU.
const Device& device_of(const EngineSettings& settings);
Precision precision_of(const EngineSettings& settings);

// The environment's settings, with downloads shown on the terminal.
HubSettings hub_settings();

std::unique_ptr<Ops> make_ops(const EngineSettings& settings);
std::unique_ptr<SileroVad> load_vad(Ops& ops, const EngineSettings& settings);

// The loaded models, downloaded first if need be.
struct Engine {
  Engine(const EngineSettings& settings, bool with_vad);

  std::unique_ptr<Ops> ops;
  std::unique_ptr<SileroVad> vad;  // Null if it was not asked for.
  Whisper whisper;
};

}  // namespace myna::cli
