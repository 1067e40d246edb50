#include "cli/engine.h"

#include <cstdlib>
#include <map>

#include "cli/terminal.h"
#include "core/error.h"
#include "formats/model_file.h"
#include "hub/model_names.h"

namespace myna::cli {
namespace {

void show_download(const DownloadProgress& download) {
  if (download.received == download.total) return clear_status();
  show_progress(fmt::format("Downloading {}", download.repository),
                static_cast<double>(download.received) / static_cast<double>(download.total),
                "of " + readable_size(download.total));
}

std::string device_name(const EngineSettings& settings) {
  if (!settings.device.empty()) return settings.device;
  const char* name = std::getenv("MYNA_DEVICE");
  return name != nullptr && *name != '\0' ? name : "auto";
}

}  // namespace

const Device& device_of(const EngineSettings& settings) {
  static std::map<std::string, Device> chosen;
  const std::string name = device_name(settings);
  if (chosen.contains(name)) return chosen.at(name);
  const Device& device = chosen.emplace(name, choose_device(name)).first->second;
  if (name == "auto" && device.description != "cpu" && settings.announce_device)
    print_note(fmt::format("myna: running on {}\n", device.description));
  return device;
}

Precision precision_of(const EngineSettings& settings) {
  return settings.precision.value_or(default_precision(device_of(settings)));
}

HubSettings hub_settings() {
  HubSettings settings = HubSettings::from_environment();
  settings.on_progress = show_download;
  settings.on_notice = print_warning;
  return settings;
}

std::unique_ptr<Ops> make_ops(const EngineSettings& settings) {
  return myna::make_ops(device_of(settings), settings.threads);
}

std::unique_ptr<SileroVad> load_vad(Ops& ops, const EngineSettings& settings) {
  if (settings.vad_model.empty()) return std::make_unique<SileroVad>(ops, default_vad_file());
  return std::make_unique<SileroVad>(
      ops, open_model_file(resolve_model(ModelRole::vad, settings.vad_model, hub_settings())));
}

Engine::Engine(const EngineSettings& settings, bool with_vad)
    : ops(make_ops(settings)),
      vad(with_vad ? load_vad(*ops, settings) : nullptr),
      whisper(*ops, resolve_model(ModelRole::transcription, settings.model, hub_settings()), precision_of(settings)) {}

}  // namespace myna::cli
