#include "cli/loading.h"

#include <mutex>

#include "cli/terminal.h"

namespace myna::cli {
namespace {

// A server's requests download on threads of their own.
void show_download(const DownloadProgress& download) {
  static std::mutex terminal;
  const std::scoped_lock lock(terminal);
  if (download.received == download.total) return clear_status();
  show_progress(fmt::format("Downloading {}", download.repository),
                static_cast<double>(download.received) / static_cast<double>(download.total),
                "of " + readable_size(download.total));
}

void show_note(std::string_view line) { print_note(fmt::format("myna: {}\n", line)); }

// All the models of a command run on one device.
void show_device(std::string_view line) {
  static std::once_flag shown;
  std::call_once(shown, show_note, line);
}

}  // namespace

HubSettings hub_settings() {
  HubSettings settings = HubSettings::from_environment();
  settings.on_progress = show_download;
  settings.on_notice = print_warning;
  return settings;
}

LoadContext load_context(Ring* ring) {
  return {.hub = hub_settings(), .on_device = show_device, .on_split = show_note, .ring = ring};
}

Flag model_flag(ModelSpec& spec, std::string_view what, std::string names) {
  const std::string usual = name_or_default(spec);
  return {std::move(names), "MODEL", fmt::format("{} [{}]", what, usual.empty() ? "built in" : usual),
          name_into(spec.name)};
}

FlagGroup transcription_model_flags(ModelSpec& spec) {
  return {"Model",
          {model_flag(spec, "A short name (tiny, base.en, turbo), Hugging Face name, folder or file")},
          device_options(spec) + bind_options(spec, kTranscriptionModelFields)};
}

FlagGroup speech_model_flags(ModelSpec& spec) {
  return {"Model", {model_flag(spec, "A Piper voice, Kokoro or Qwen3-TTS, by name or path")}, device_options(spec)};
}

FlagGroup language_model_flags(ModelSpec& spec, Options::Names left_out) {
  spec.parallel = 1;
  return {"Model",
          {model_flag(spec, "A GGUF file, folder or Hugging Face name")},
          bind_options(spec, kLanguageModelFields).without({"parallel"}).without(left_out) + device_options(spec)};
}

FlagGroup sampling_flags(ModelSpec& spec) {
  return {"Sampling (what the model recommends, unless given)", sampling_options(spec)};
}

}  // namespace myna::cli
