// Speaks each line of its input with a Piper voice, and answers with the seconds to the first samples, the seconds in
// all, and the seconds of audio. piper.py drives it.

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <iostream>

#include "ops/cpu/cpu_ops.h"
#include "tts/load.h"

namespace myna::bench {
namespace {

void time_line(SentenceSynthesizer& synthesizer, const std::string& line, double sample_rate) {
  const auto start = std::chrono::steady_clock::now();
  const auto seconds = [&] { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); };
  std::vector<float> samples;
  synthesizer.begin(line, 0);
  while (samples.empty() && synthesizer.step(samples)) continue;
  const double first = seconds();
  while (synthesizer.step(samples)) continue;
  fmt::print("{} {} {}\n", first, seconds(), samples.size() / sample_rate);
  std::fflush(stdout);
}

}  // namespace
}  // namespace myna::bench

int main(int count, char** arguments) try {
  using namespace myna;
  if (count != 4) throw std::invalid_argument("usage: piper_speed VOICE.onnx THREADS int16|f32");
  const auto ops = make_cpu_ops({.threads = std::stoi(arguments[2])});
  const auto model =
      load_speech_model(*ops, arguments[1], std::string(arguments[3]) == "f32" ? Precision::f32 : Precision::int16);
  const auto synthesizer = model->sentence_synthesizer(*ops, {});
  for (std::string line; std::getline(std::cin, line);)
    bench::time_line(*synthesizer, line, model->abilities().sample_rate);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
