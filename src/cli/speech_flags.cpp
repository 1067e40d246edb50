#include "cli/speech_flags.h"

#include "asr/languages.h"
#include "core/thread_pool.h"
#include "runtime/names.h"
#include "text/grammar/grammar.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

RawPcm parse_raw(const std::string& text) {
  const std::vector<std::string> parts = split(text, ':');
  require_usage(!parts.empty() && parts.size() <= 3, "expected a layout such as s16le:16000:1, found \"{}\"", text);
  RawPcm raw{.format = parts[0]};
  if (parts.size() > 1) raw.rate = parse_integer(parts[1], 1000, 768000);
  if (parts.size() > 2) raw.channels = parse_integer(parts[2], 1, 64);
  return raw;
}

}  // namespace

Flag device_flag(EngineSettings& settings) {
  const auto set = [&settings](const std::string& text) {
    const bool is_numbered =
        text.size() > 5 && text.starts_with("cuda:") && text.find_first_not_of("0123456789", 5) == std::string::npos;
    require_usage(is_numbered || text == "auto" || text == "cpu" || text == "cuda",
                  "expected auto, cpu, cuda or cuda:N, found \"{}\"", text);
    settings.device = text;
  };
  return {"--device", "DEVICE", "cpu, cuda, cuda:N, or auto: a GPU if one works [$MYNA_DEVICE, or auto]", set};
}

Flag precision_flag(EngineSettings& settings, bool with_int4) {
  const std::string names = fmt::format("{}int8, f16, bf16 or f32", with_int4 ? "int4, " : "");
  const auto set = [&settings, names, with_int4](const std::string& text) {
    const bool known = text == "int8" || text == "f16" || text == "bf16" || text == "f32";
    require_usage(known || (with_int4 && text == "int4"), "expected {}, found \"{}\"", names, text);
    settings.precision = parse_precision(text);
  };
  const char* usual = settings.precision == Precision::f16 ? "f16" : "int8; f16 on a GPU";
  return {"--precision", "TYPE", fmt::format("{}, which is exact [{}]", names, usual), set};
}

Flag threads_flag(EngineSettings& settings) {
  return {"-t,--threads", "N", "The most threads to use [all cores]",
          integer_into(settings.threads, 1, ThreadPool::kMaxThreads)};
}

Flag raw_flag(AudioReaderOptions& options) {
  return {"--raw", "TYPE[:RATE[:CHANNELS]]", "The input is samples with no header, such as s16le:16000:1",
          [&options](const std::string& text) { options.raw = parse_raw(text); }};
}

std::vector<std::string> known_languages(std::string_view list) {
  std::vector<std::string> names = parse_languages(list);
  for (const std::string& name : names)
    require_usage(language_code_of(name).has_value(), "expected a language's code or English name, found '{}'", name);
  return names;
}

Flag language_flag(TranscribeOptions& options) {
  return {"-l,--language", "L[,L...]", "A code or English name, or a shortlist to detect from [auto]",
          [&options](const std::string& text) { options.languages = known_languages(text); }};
}

FlagGroup model_flags(EngineSettings& settings) {
  return {"Model",
          {{"-m,--model", "MODEL", "A size (tiny, base.en, turbo), Hugging Face name, folder or .bin file [small]",
            text_into(settings.model)},
           device_flag(settings),
           precision_flag(settings),
           threads_flag(settings)}};
}

FlagGroup range_flags(AudioReaderOptions& options) {
  return {"Audio",
          {{"--offset", "TIME", "Start here: seconds, or [H:]M:S", time_into(options.offset)},
           {"--duration", "TIME", "Stop after this long", time_into(options.duration)},
           raw_flag(options)}};
}

FlagGroup steering_flags(TranscribeOptions& options) {
  return {"Language and vocabulary",
          {language_flag(options),
           {"--multilingual", "", "Detect the language anew for each stretch of speech",
            turn_on(options.language_per_stretch)},
           {"--translate", "", "Translate into English", turn_on(options.translate)},
           {"--prompt", "TEXT", "Text taken to precede the speech, which sets spelling and style",
            text_into(options.prompt)},
           {"--hotwords", "TEXT", "Names and terms to favour throughout", text_into(options.hotwords)},
           {"--grammar", "FILE", "Allow only the sentences of a GBNF grammar",
            [&options](const std::string& file) { options.grammar = load_grammar(file); }},
           {"--keep-non-speech", "", "Allow notes such as [Music]", turn_off(options.suppress_non_speech)}}};
}

FlagGroup search_flags(SearchOptions& options) {
  constexpr int kWidest = TranscribeOptions::kMaxSearchWidth;
  return {"Search",
          {{"--beam-size", "N", fmt::format("Beams; 1 is greedy [{}]", options.beam_size),
            integer_into(options.beam_size, 1, kWidest)},
           {"--temperature", "T", fmt::format("Of the first attempt at a window [{}]", options.temperature),
            number_into(options.temperature, 0, 1)},
           {"--temperature-step", "T",
            fmt::format("Added for each retry of a window that looks wrong; 0 for none [{}]", options.temperature_step),
            number_into(options.temperature_step, 0, 1)},
           {"--best-of", "N", fmt::format("Samples to draw above temperature 0 [{}]", options.best_of),
            integer_into(options.best_of, 1, kWidest)}}};
}

FlagGroup vad_flags(VadOptions& options, EngineSettings& settings, const std::string& prefix) {
  return {"Speech detection",
          {{prefix + "model", "MODEL", "A Silero file or Hugging Face name [built in]", name_into(settings.vad_model)},
           {prefix + "threshold", "P", fmt::format("Speech starts at this probability [{}]", options.threshold),
            number_into(options.threshold, 0, 1)},
           {prefix + "silence-threshold", "P", "Speech ends below this probability [0.15 less]",
            number_into(options.silence_threshold, 0, 1)},
           {prefix + "min-speech", "TIME", fmt::format("Drop shorter speech [{}]", options.min_speech),
            time_into(options.min_speech)},
           {prefix + "min-silence", "TIME", fmt::format("Bridge shorter silence [{}]", options.min_silence),
            time_into(options.min_silence)},
           {prefix + "max-speech", "TIME", "Split longer speech [no limit]", time_into(options.max_speech)},
           {prefix + "padding", "TIME", fmt::format("Keep this much on both sides of speech [{}]", options.padding),
            time_into(options.padding)}}};
}

std::shared_ptr<const Grammar> load_grammar(const std::filesystem::path& file, const std::string& root) {
  constexpr std::size_t kMaxBytes = 4 << 20;
  const std::string gbnf = read_text_file(file, kMaxBytes);
  try {
    return std::make_shared<const Grammar>(gbnf, root);
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
}

}  // namespace myna::cli
