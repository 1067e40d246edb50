#include "cli/live_audio.h"

#include <fmt/format.h>

#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "asr/output/fields.h"
#include "cli/flags.h"
#include "cli/inputs.h"
#include "cli/terminal.h"

namespace myna::cli {
namespace {

// A pipe, a file, or a socket, which is what Node.js gives a child for a pipe. A terminal and /dev/null are character
// devices.
bool standard_input_is_redirected() {
  struct stat status{};
  return fstat(STDIN_FILENO, &status) == 0 &&
         (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode) || S_ISSOCK(status.st_mode));
}

LiveAudio::Source source_of(const std::shared_ptr<AudioReader>& reader) {
  return {.read = [reader] { return reader->read().channel(0); },
          .stop = [reader] { reader->stop(); },
          .take_warnings = [reader] { return reader->take_warnings(); }};
}

LiveAudio::Source source_of(const std::shared_ptr<Microphone>& microphone) {
  print_note(fmt::format("Listening to {}. Press Ctrl-C to stop.\n", one_line(microphone->device_name())));
  return {.read = [microphone] { return microphone->read(); },
          .stop = [microphone] { microphone->stop(); },
          .take_warnings = [microphone] { return microphone->take_warnings(); }};
}

}  // namespace

LiveAudio::LiveAudio(Source source)
    : source_(std::move(source)), reader_([this](const std::stop_token& abandoned) { read_to_end(abandoned); }) {}

LiveAudio::~LiveAudio() { source_.stop(); }

void LiveAudio::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !waiting_.samples.empty() || waiting_.ended; });
}

LiveAudio::Arrival LiveAudio::take() {
  const std::scoped_lock lock(mutex_);
  changed_.notify_all();
  return std::exchange(waiting_, {.ended = waiting_.ended});
}

void LiveAudio::read_to_end(const std::stop_token& abandoned) {
  for (bool ended = false; !ended && !abandoned.stop_requested();) {
    std::span<const float> samples;
    std::exception_ptr error;
    try {
      samples = source_.read();
    } catch (...) {
      error = std::current_exception();
    }
    ended = samples.empty();

    std::unique_lock lock(mutex_);
    waiting_.samples.insert(waiting_.samples.end(), samples.begin(), samples.end());
    for (std::string& warning : source_.take_warnings()) waiting_.warnings.push_back(std::move(warning));
    waiting_.ended = ended;
    waiting_.error = error;
    changed_.notify_all();
    changed_.wait(lock, abandoned, [&] { return waiting_.samples.size() < kMaxWaiting; });
  }
}

LiveInput::LiveInput(const LiveInputSettings& settings)
    : stream_(settings.stream), microphone_{.device = settings.microphone.value_or("")} {
  if (stream_.empty() && !settings.microphone && standard_input_is_redirected()) stream_ = "-";
  if (stream_.empty()) {
    require_usage(!settings.audio.raw, "--raw describes a stream, and none was given");
    choose_input_device(input_devices(), microphone_.device);
  } else {
    require_usage(!settings.microphone, "expected a stream or --microphone, found both");
    opening_ = open_early(open_audio, stream_, settings.audio);
  }
}

Flag microphone_flag(LiveInputSettings& settings) {
  return {"--microphone", "NAME", "Its number, or a part of its name [the default one]",
          text_into(settings.microphone)};
}

LiveAudio::Source LiveInput::open() {
  if (stream_.empty()) return source_of(std::make_shared<Microphone>(microphone_));
  return source_of(std::make_shared<AudioReader>(opening_.get()));
}

}  // namespace myna::cli
