#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "asr/transcriber.h"
#include "asr/vad/silero.h"
#include "asr/whisper/model.h"
#include "support/files.h"
#include "support/test_ops.h"

// Recordings built from real speech, and Whisper tiny to hear them.
namespace myna::test {

using Samples = std::vector<float>;

Samples clip(std::string_view path);      // In pocketsphinx-testdata.
Samples austen(std::string_view number);  // One of its LibriVox clips.
Samples silence(double seconds);
Samples join(std::initializer_list<Samples> parts);
Samples cut(const Samples& samples, double begin, double end);
Samples scaled(Samples samples, float decibels);
double seconds(const Samples& samples);

std::filesystem::path whisper_tiny();  // The original, unless MYNA_TEST_WHISPER names a quantized copy.

std::string plain_text(std::span<const Segment> segments);  // In lower case, without punctuation.
int occurrences(const std::string& text, std::string_view part);

// Fails the test unless all times are in order, nested, and within the recording.
void expect_sound_times(std::span<const Segment> segments, double duration);

// The bits of all that a recogniser makes of the samples on that many of the CPU's threads, as text to compare.
std::string transcribed_on(int threads, const std::function<std::unique_ptr<Recognizer>(Ops&)>& load,
                           const Samples& samples, const TranscribeOptions& options);

// Pushes the samples in odd pieces, and steps until the recording is done.
void run_to_the_end(Transcriber& transcriber, Recording& recording, std::span<const float> samples);

struct Listener {
  explicit Listener(Precision precision = default_precision(test_device()),
                    const std::filesystem::path& model = whisper_tiny());

  // Also checks the times.
  std::vector<Segment> transcribe(const Samples& samples, const TranscribeOptions& options);
  std::string text(const Samples& samples, const TranscribeOptions& options) {
    return plain_text(transcribe(samples, options));
  }

  std::unique_ptr<Ops> ops;
  Whisper whisper;
  SileroVad vad;
  std::vector<std::string> warnings;
  std::string language;
};

}  // namespace myna::test
