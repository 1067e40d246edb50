#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "asr/options.h"
#include "cli/engine.h"
#include "cli/flags.h"
#include "media/audio_reader.h"

// The flags that several commands share.
namespace myna::cli {

Flag device_flag(EngineSettings& settings);
Flag precision_flag(EngineSettings& settings, bool with_int4 = false);
Flag threads_flag(EngineSettings& settings);
Flag raw_flag(AudioReaderOptions& options);
Flag language_flag(TranscribeOptions& options);

FlagGroup model_flags(EngineSettings& settings);
FlagGroup range_flags(AudioReaderOptions& options);
FlagGroup steering_flags(TranscribeOptions& options);
FlagGroup search_flags(SearchOptions& options);

// Each name starts with `prefix`. The help shows what `options` holds as the defaults.
FlagGroup vad_flags(VadOptions& options, EngineSettings& settings, const std::string& prefix);

// Those of a comma-separated list. One that no Whisper model knows is a usage error.
std::vector<std::string> known_languages(std::string_view list);

std::shared_ptr<const Grammar> load_grammar(const std::filesystem::path& file, const std::string& root = "root");

}  // namespace myna::cli
