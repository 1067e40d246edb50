#include "capi/transcribe_options.h"

#include <cmath>

#include "asr/languages.h"
#include "capi/arguments.h"
#include "formats/excerpt.h"
#include "runtime/names.h"
#include "text/grammar/grammar.h"

namespace myna::capi {
namespace {

// 0.2F as 0.2, not 0.20000000298.
double as_written(float value) { return std::round(value * 1e6) / 1e6; }

// Transcription and detection differ in the two that are NaN.
myna_vad_options vad_defaults() {
  const VadOptions vad;
  return {.threshold = as_written(vad.threshold),
          .silence_threshold = as_written(vad.silence_threshold.value_or(-1)),
          .min_speech = NAN,
          .min_silence = vad.min_silence,
          .max_speech = vad.max_speech,
          .padding = NAN};
}

myna_transcribe_options transcribe_defaults() {
  const TranscribeOptions options;
  const SearchOptions& search = options.search;
  const LiveOptions live;
  return {.use_vad = options.vad.has_value(),
          .max_context = options.max_context,
          .suppress_non_speech = options.suppress_non_speech,
          .beam_size = search.beam_size,
          .best_of = search.best_of,
          .temperature = as_written(search.temperature),
          .temperature_step = as_written(search.temperature_step),
          .max_compression_ratio = as_written(search.max_compression_ratio),
          .min_log_probability = as_written(search.min_log_probability),
          .no_speech_threshold = as_written(search.no_speech_threshold),
          .seed = search.seed,
          .phrase_pause = live.phrase_pause,
          .guess_interval = live.tentative_interval,
          .max_phrase = live.max_phrase};
}

std::vector<std::string> read_languages(const char* list) {
  std::vector<std::string> names = parse_languages(optional_text(list, "a language"));
  for (const std::string& name : names) {
    require_argument(language_code_of(name).has_value(), "expected a language's code or English name, found {}",
                     excerpt(name));
  }
  return names;
}

// The HTML page is left out, since it would need the recording as MP3.
const FormatInfo* read_format(const char* given) {
  const std::string name = optional_text(given, "a format");
  if (name.empty()) return nullptr;
  const std::optional<TranscriptFormat> format = find_format(name);
  require_argument(format && format != TranscriptFormat::html,
                   "expected a format of txt, json, srt, vtt, tsv, csv or lrc, found {}", excerpt(name));
  return &format_info(*format);
}

std::shared_ptr<const Grammar> read_grammar(const char* given) {
  const std::string gbnf = optional_text(given, "a grammar");
  if (gbnf.empty()) return nullptr;
  return blaming(MYNA_ERROR_ARGUMENT, [&] { return std::make_shared<const Grammar>(gbnf); });
}

}  // namespace

TranscriptionOrder read_options(const myna_transcribe_options* given) {
  const myna_transcribe_options options = read_struct(given, transcribe_defaults(), "myna_transcribe_options");
  const FormatInfo* format = read_format(options.format);
  const SearchOptions search{.beam_size = options.beam_size,
                             .best_of = options.best_of,
                             .temperature = static_cast<float>(options.temperature),
                             .temperature_step = static_cast<float>(options.temperature_step),
                             .max_compression_ratio = static_cast<float>(options.max_compression_ratio),
                             .min_log_probability = static_cast<float>(options.min_log_probability),
                             .no_speech_threshold = static_cast<float>(options.no_speech_threshold),
                             .seed = options.seed};
  TranscriptionOrder order{.live = {options.phrase_pause, options.guess_interval, options.max_phrase},
                           .format = format};
  TranscribeOptions& transcribe = order.transcribe;
  transcribe.languages = read_languages(options.language);
  transcribe.language_per_stretch = options.language_per_stretch != 0;
  transcribe.translate = options.translate != 0;
  transcribe.prompt = optional_text(options.prompt, "a prompt");
  transcribe.hotwords = optional_text(options.hotwords, "hotwords");
  transcribe.max_context = options.max_context;
  transcribe.grammar = read_grammar(options.grammar);
  transcribe.suppress_non_speech = options.suppress_non_speech != 0;
  transcribe.word_times = options.word_times != 0 || (format != nullptr && format->needs_word_times);
  transcribe.search = search;
  transcribe.vad = read_options(options.vad, kTranscriptionVad);
  if (options.use_vad == 0) transcribe.vad.reset();
  return order;
}

VadOptions read_options(const myna_vad_options* given, const VadOptions& defaults) {
  const myna_vad_options options = read_struct(given, vad_defaults(), "myna_vad_options");
  return {.threshold = static_cast<float>(options.threshold),
          .silence_threshold = options.silence_threshold < 0
                                   ? std::nullopt
                                   : std::optional(static_cast<float>(options.silence_threshold)),
          .min_speech = std::isnan(options.min_speech) ? defaults.min_speech : options.min_speech,
          .min_silence = options.min_silence,
          .max_speech = options.max_speech,
          .padding = std::isnan(options.padding) ? defaults.padding : options.padding};
}

}  // namespace myna::capi

using namespace myna::capi;

void myna_vad_options_init(myna_vad_options* options, size_t size) { init_struct(options, size, vad_defaults()); }

void myna_transcribe_options_init(myna_transcribe_options* options, size_t size) {
  init_struct(options, size, transcribe_defaults());
}
