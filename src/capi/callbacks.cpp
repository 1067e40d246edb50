#include "capi/callbacks.h"

#include <string>

#include "capi/arguments.h"

namespace myna::capi {
namespace {

void obey(int answer) {
  if (answer != 0) throw Failure::cancelled();
}

}  // namespace

Callbacks::Callbacks(const myna_callbacks* given) : given_(read_struct(given, {}, "myna_callbacks")) {}

void Callbacks::check() {
  const auto now = std::chrono::steady_clock::now();
  if (given_.should_cancel == nullptr || now < next_check_) return;
  next_check_ = now + kLongestWait;
  obey(given_.should_cancel(given_.user_data));
}

void Callbacks::progress(const char* stage, double fraction) {
  check();
  if (given_.on_progress != nullptr) obey(given_.on_progress(given_.user_data, stage, fraction));
}

void Callbacks::event(const myna_event& event) const {
  if (given_.on_event != nullptr) obey(given_.on_event(given_.user_data, &event));
}

void Callbacks::warn(std::string_view line) const {
  const std::string text = valid_utf8(line);
  event({.size = sizeof(myna_event), .type = MYNA_EVENT_WARNING, .text = text.c_str(), .text_size = text.size()});
}

void Callbacks::complete(const char* stage) const {
  if (given_.on_progress != nullptr) given_.on_progress(given_.user_data, stage, 1);
}

HubSettings Callbacks::hub_settings() {
  HubSettings settings = HubSettings::from_environment();
  settings.on_progress = [this](const DownloadProgress& download) {
    progress("download",
             download.total > 0 ? static_cast<double>(download.received) / static_cast<double>(download.total) : 1);
  };
  settings.on_notice = [this](std::string_view line) { warn(line); };
  settings.on_wait = [this] { check(); };
  return settings;
}

}  // namespace myna::capi
