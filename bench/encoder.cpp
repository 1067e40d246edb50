#include <cstdlib>

#include "asr/whisper/model.h"
#include "hub/model_names.h"
#include "ops/cpu/cpu_ops.h"
#include "peaks.h"
#include "support/numbers.h"

namespace myna::bench {
namespace {

// From the spectrogram to the decoder's cached keys and values, which is what whisper-bench times.
void encode_window(benchmark::State& state) {
  const char* name = std::getenv("MYNA_BENCH_MODEL");
  const auto ops = make_cpu_ops();
  const Whisper model(
      *ops, resolve_model(ModelRole::transcription, name != nullptr ? name : "base", HubSettings::from_environment()),
      Precision::int8);
  const WhisperConfig& config = model.config;
  const auto cache = std::make_shared<KvCache>(*ops, model.audio_cache_shape(1));
  std::mt19937 random(1);
  const Tensor features =
      ops->upload(test::random_floats(random, 2 * config.audio_context * config.mel_bands, 0.5F), config.mel_bands);
  for ([[maybe_unused]] auto iteration : state) {
    const ScratchScope scratch(*ops);
    KvSequence audio(cache);
    model.decoder.cache_audio(*ops, model.encoder(*ops, features), audio);
  }
  const double width = config.width;
  const double per_frame = 6 * config.mel_bands + 3 * width +
                           config.encoder_layers * (12 * width + 2 * config.audio_context) +
                           config.decoder_layers * 2 * width;
  report(state, Limit::bytes, 2 * per_frame * width * config.audio_context);
}

BENCHMARK(encode_window)->Name("encoder/window")->UseRealTime()->Unit(benchmark::kMillisecond)->MinTime(2);

}  // namespace
}  // namespace myna::bench
