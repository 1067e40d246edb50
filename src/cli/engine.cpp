#include "cli/engine.h"

#include <algorithm>

#include "cli/terminal.h"
#include "core/error.h"
#include "core/thread_pool.h"
#include "formats/model_file.h"
#include "hub/model_names.h"
#include "ops/cpu/cpu_ops.h"

namespace myna::cli {
namespace {

void show_download(const DownloadProgress& download) {
  if (download.received == download.total) return clear_status();
  show_progress(fmt::format("Downloading {}", download.repository),
                static_cast<double>(download.received) / static_cast<double>(download.total),
                "of " + readable_size(download.total));
}

}  // namespace

HubSettings hub_settings() {
  HubSettings settings = HubSettings::from_environment();
  settings.on_progress = show_download;
  settings.on_notice = print_warning;
  return settings;
}

// More threads than cores would only make each other wait.
std::unique_ptr<Ops> make_ops(const EngineSettings& settings) {
  return make_cpu_ops({.threads = std::min(settings.threads, available_cores())});
}

std::unique_ptr<SileroVad> load_vad(Ops& ops, const EngineSettings& settings) {
  if (settings.vad_model.empty()) return std::make_unique<SileroVad>(ops, default_vad_file());
  return std::make_unique<SileroVad>(
      ops, open_model_file(resolve_model(ModelKind::vad, settings.vad_model, hub_settings())));
}

Engine::Engine(const EngineSettings& settings, bool with_vad)
    : ops(make_ops(settings)),
      vad(with_vad ? load_vad(*ops, settings) : nullptr),
      whisper(*ops, resolve_model(ModelKind::whisper, settings.model, hub_settings()), settings.precision) {}

}  // namespace myna::cli
