#pragma once

#include <string>
#include <string_view>

#include "cli/flags.h"
#include "runtime/loader.h"

// How commands name their models, and how a load shows on the terminal.
namespace myna::cli {

// The environment's settings, with downloads shown on the terminal.
HubSettings hub_settings();

// The same, with notes on standard error of which GPU was chosen and which layers went where.
LoadContext load_context(Ring* ring = nullptr);

// The help says `what` the model may be, and gives the spec's name or its role's default.
Flag model_flag(ModelSpec& spec, std::string_view what, std::string names = "-m,--model");

inline Options device_options(ModelSpec& spec) { return bind_options(spec, kDeviceFields); }

FlagGroup transcription_model_flags(ModelSpec& spec);
FlagGroup speech_model_flags(ModelSpec& spec);

// A command generates one text at a time, so this also sets the spec's `parallel`.
FlagGroup language_model_flags(ModelSpec& spec, Options::Names left_out = {});
FlagGroup sampling_flags(ModelSpec& spec);

}  // namespace myna::cli
