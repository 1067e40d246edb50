#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "asr/output/channel_merger.h"
#include "asr/output/writer.h"
#include "asr/transcriber.h"
#include "media/audio_reader.h"

namespace myna::cli {

struct JobOptions {
  AudioReaderOptions audio;
  TranscribeOptions transcribe;
  bool channels_are_speakers = false;  // Needs `audio.separate_channels`. Otherwise separate channels are averaged.
  bool language_only = false;          // Stop once the language is known.
};

// Receives what becomes of one input.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void hear(const AudioChunk& /*chunk*/, std::span<const float> /*mono*/) {}
  virtual void progress(double /*seconds_done*/, std::optional<double> /*fraction*/) {}
  virtual void add(const Segment& segment) = 0;
  virtual void finish(RecordingSummary summary) = 0;
};

// One input on its way from its reader, through a Transcriber, to its sink.
class Job {
 public:
  Job(std::string name, AudioReader reader, Transcriber& transcriber, const JobOptions& options,
      std::unique_ptr<Sink> sink);

  bool has_audio() const { return reader_.has_value(); }
  void feed();  // One chunk.

  // Passes on what has become final. True once the sink is finished.
  bool deliver();

 private:
  std::span<const float> mix(const AudioChunk& chunk);
  RecordingSummary summary() const;

  std::string name_;
  std::optional<AudioReader> reader_;
  const JobOptions* options_;
  std::unique_ptr<Sink> sink_;
  std::vector<std::shared_ptr<Recording>> recordings_;  // One, or one for each channel.
  ChannelMerger merger_;
  std::optional<double> expected_seconds_;
  std::int64_t frames_read_ = 0;
  std::vector<float> mixed_;
};

}  // namespace myna::cli
