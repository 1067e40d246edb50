#include "cli/job.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "cli/terminal.h"

namespace myna::cli {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

int recordings_of(const AudioReader& reader, const JobOptions& options) {
  return options.channels_are_speakers ? reader.channels() : 1;
}

}  // namespace

Job::Job(std::string name, AudioReader reader, Transcriber& transcriber, const JobOptions& options,
         std::unique_ptr<Sink> sink)
    : name_(std::move(name)),
      reader_(std::move(reader)),
      options_(&options),
      sink_(std::move(sink)),
      recordings_(recordings_of(*reader_, options)),
      merger_(recordings_of(*reader_, options)),
      expected_seconds_(reader_->expected_duration()) {
  TranscribeOptions transcribe = options.transcribe;
  transcribe.start_time = options.audio.offset;
  for (auto& recording : recordings_) recording = transcriber.open(transcribe);
  if (options.channels_are_speakers && recordings_.size() == 1) {
    print_warning(name_ + " has one channel, so it has one speaker");
  }
}

void Job::feed() {
  const AudioChunk chunk = reader_->read();
  for (const std::string& warning : reader_->take_warnings()) print_warning(warning);
  if (chunk.empty()) {
    for (const auto& recording : recordings_) recording->finish();
    expected_seconds_ = static_cast<double>(frames_read_) / kSpeechRate;
    reader_.reset();
    return;
  }
  const std::span<const float> mono = mix(chunk);
  for (int i = 0; i < std::ssize(recordings_); ++i) {
    recordings_[i]->push(options_->channels_are_speakers ? chunk.channel(i) : mono);
  }
  sink_->hear(chunk, mono);
  frames_read_ += static_cast<std::int64_t>(chunk.frames);
}

bool Job::deliver() {
  if (options_->language_only && !recordings_.front()->language().empty()) {
    sink_->finish(summary());
    return true;
  }

  double seconds_done = kInfinity;
  for (int i = 0; i < std::ssize(recordings_); ++i) {
    Recording& recording = *recordings_[i];
    for (const std::string& warning : recording.take_warnings()) print_warning(fmt::format("{}: {}", name_, warning));
    std::vector<Segment> segments = recording.take_segments();
    if (options_->channels_are_speakers) {
      for (Segment& segment : segments) segment.channel = i;
    }
    merger_.add(i, std::move(segments), recording.done() ? kInfinity : options_->audio.offset + recording.settled());
    seconds_done = std::min(seconds_done, recording.progress());
  }
  for (const Segment& segment : merger_.take()) sink_->add(segment);

  if (std::ranges::all_of(recordings_, &Recording::done)) {
    sink_->finish(summary());
    return true;
  }
  sink_->progress(seconds_done,
                  expected_seconds_ > 0 ? std::optional(seconds_done / *expected_seconds_) : std::nullopt);
  return false;
}

std::span<const float> Job::mix(const AudioChunk& chunk) {
  const int channels = reader_->channels();
  if (channels == 1) return chunk.channel(0);
  mixed_.assign(chunk.frames, 0);
  for (int channel = 0; channel < channels; ++channel) {
    std::ranges::transform(mixed_, chunk.channel(channel), mixed_.begin(),
                           [channels](float sum, float sample) { return sum + sample / static_cast<float>(channels); });
  }
  return mixed_;
}

RecordingSummary Job::summary() const {
  const Recording& surest = **std::ranges::max_element(recordings_, {}, &Recording::language_probability);
  const double start = frames_read_ > 0 ? options_->audio.offset : 0;  // An offset past the end is no place in it.
  return {.language = surest.language(),
          .language_probability = surest.language_probability(),
          .translated = options_->transcribe.translate,
          .start = start,
          .end = start + static_cast<double>(frames_read_) / kSpeechRate};
}

}  // namespace myna::cli
