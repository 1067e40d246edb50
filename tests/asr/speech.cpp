#include "asr/speech.h"

#include <cctype>
#include <cmath>
#include <cstring>

#include "ops/cpu/cpu_ops.h"
#include "support/hub_cache.h"
#include "text/utf8.h"

namespace myna::test {

Samples clip(std::string_view path) {
  const std::string file = read_file(speech_path(path), 1 << 20);
  Samples samples;
  for (std::size_t i = file.find("data") + 8; i + 1 < file.size(); i += 2) {
    std::int16_t sample = 0;
    std::memcpy(&sample, &file[i], sizeof sample);
    samples.push_back(static_cast<float>(sample) / 32768);
  }
  return samples;
}

Samples austen(std::string_view number) {
  return clip(fmt::format("librivox/sense_and_sensibility_01_austen_64kb-{}.wav", number));
}

Samples silence(double seconds) { return Samples(std::lround(seconds * kSpeechRate)); }

Samples join(std::initializer_list<Samples> parts) {
  Samples all;
  for (const Samples& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Samples cut(const Samples& samples, double begin, double end) {
  return {samples.begin() + std::lround(begin * kSpeechRate), samples.begin() + std::lround(end * kSpeechRate)};
}

Samples scaled(Samples samples, float decibels) {
  for (float& sample : samples) sample *= std::pow(10.0F, decibels / 20);
  return samples;
}

double seconds(const Samples& samples) { return static_cast<double>(samples.size()) / kSpeechRate; }

std::filesystem::path whisper_tiny() {
  const char* copy = std::getenv("MYNA_TEST_WHISPER");
  return copy != nullptr ? copy : pulled_model("openai/whisper-tiny");
}

std::string plain_text(std::span<const Segment> segments) {
  std::string text;
  for (const Segment& segment : segments) {
    for (const unsigned char letter : segment.text) {
      if (letter == '-' || std::ispunct(letter) == 0)
        text += letter == '-' ? ' ' : static_cast<char>(std::tolower(letter));
    }
  }
  return std::string(trim(text));
}

int occurrences(const std::string& text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + part.size())) ++count;
  return count;
}

void expect_sound_times(std::span<const Segment> segments, double duration) {
  std::vector<double> times{0};
  for (const Segment& segment : segments) {
    times.push_back(segment.start);
    std::string spelled;
    for (const Word& word : segment.words) {
      times.insert(times.end(), {word.start, word.end});
      spelled += word.text;
    }
    times.push_back(segment.end);
    EXPECT_TRUE(segment.words.empty() || spelled == segment.text) << segment.text;
    EXPECT_TRUE(is_valid_utf8(segment.text) && !trim(segment.text).empty());
  }
  times.push_back(duration);
  EXPECT_TRUE(std::ranges::is_sorted(times)) << testing::PrintToString(times);
}

void run_to_the_end(Transcriber& transcriber, Recording& recording, std::span<const float> samples) {
  for (std::span<const float> rest = samples; !recording.done();) {
    if (rest.empty()) recording.finish();
    if (!rest.empty() && transcriber.wants_audio()) {
      const std::size_t count = std::min<std::size_t>(rest.size(), 7001);
      recording.push(rest.first(count));
      rest = rest.subspan(count);
    } else if (!transcriber.step() && !recording.done()) {
      fail("the transcriber has stalled");
    }
  }
}

std::string transcribed_on(int threads, const std::function<std::unique_ptr<Recognizer>(Ops&)>& load,
                           const Samples& samples, const TranscribeOptions& options) {
  const std::unique_ptr<Ops> ops = make_cpu_ops({.threads = threads});
  const std::unique_ptr<Recognizer> recognizer = load(*ops);
  const SileroVad vad(*ops, default_vad_file());
  Transcriber transcriber(*ops, *recognizer, &vad);
  const auto recording = transcriber.open(options, Transcriber::Source::stored);
  recording->push(samples);
  recording->finish();
  while (transcriber.step()) continue;
  std::string all;
  for (const Segment& segment : recording->take_segments()) {
    all += fmt::format("{} {} {}:", segment.window_start, segment.language, segment.average_log_probability);
    for (const Word& word : segment.words) all += fmt::format("{} ({} to {})", word.text, word.start, word.end);
    all += '\n';
  }
  return all;
}

Listener::Listener(Precision precision, const std::filesystem::path& model)
    : ops(make_test_ops()), whisper(*ops, model, precision), vad(*ops, default_vad_file()) {}

std::vector<Segment> Listener::transcribe(const Samples& samples, const TranscribeOptions& options) {
  Transcriber transcriber(*ops, whisper, &vad);
  const auto recording = transcriber.open(options);
  run_to_the_end(transcriber, *recording, samples);
  warnings = recording->take_warnings();
  language = recording->language();
  std::vector<Segment> segments = recording->take_segments();
  expect_sound_times(segments, options.start_time + seconds(samples));
  return segments;
}

}  // namespace myna::test
