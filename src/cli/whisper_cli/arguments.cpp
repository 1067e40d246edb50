#include "cli/whisper_cli/arguments.h"

#include <algorithm>
#include <limits>
#include <map>

#include "cli/flags.h"
#include "cli/speech_flags.h"
#include "core/ascii.h"
#include "core/thread_pool.h"

namespace myna::cli::whisper_cli {
namespace {

constexpr int kLargest = std::numeric_limits<int>::max();
constexpr double kHuge = std::numeric_limits<double>::max();
constexpr int kWidest = TranscribeOptions::kMaxSearchWidth;

// What only has a meaning once all flags are read.
struct Pending {
  int processors = 1;
  double duration = 0;
  bool no_fallback = false;
  bool vad = true;
  double vad_overlap = 0.1;
};

Setter milliseconds_into(double& seconds) {
  return [&seconds](const std::string& text) { seconds = parse_number(text, 0, kLargest) / 1000; };
}

// whisper.cpp takes 0 and -1 for "none".
Setter width_into(int& width) {
  return [&width](const std::string& text) { width = std::max(1, parse_integer(text, -1, kWidest)); };
}

void ignore(const std::string& /*value*/) {}
void refuse(const std::string& /*value*/) { throw UsageError("Myna does not have this option of whisper.cpp's"); }

FlagGroup input_flags(Arguments& a, Pending& pending) {
  return {
      "Input",
      {{"-h,--help", "", "Print this help", turn_on(a.help)},
       {"--version", "", "Print the version", turn_on(a.version)},
       {"-m,--model", "FNAME", "A .bin file, or any name that Myna takes [models/ggml-base.en.bin, else base.en]",
        text_into(a.engine.model)},
       {"-f,--file", "FNAME", "Audio or video, or - for standard input", append_to(a.inputs)},
       {"-t,--threads", "N", "The most threads to use [all cores]",
        integer_into(a.engine.threads, 1, ThreadPool::kMaxThreads)},
       {"-p,--processors", "N", "Multiplies the threads", integer_into(pending.processors, 1, ThreadPool::kMaxThreads)},
       {"-ng,--no-gpu", "", "Use the CPU", [&a](const std::string&) { a.engine.device = "cpu"; }},
       {"-dev,--device", "N", "Use this GPU, if the machine has any [the first that works]",
        integer_into(a.gpu, 0, kLargest)},
       {"-ot,--offset-t", "MS", "Start here", milliseconds_into(a.job.audio.offset)},
       {"-d,--duration", "MS", "Stop after this long", milliseconds_into(pending.duration)}}};
}

FlagGroup output_flags(Arguments& a) {
  const auto add = [&a](Format format) { return [&a, format](const std::string&) { a.formats.insert(format); }; };
  return {"Output",
          {{"-otxt,--output-txt", "", "Write FILE.txt", add(Format::txt)},
           {"-ovtt,--output-vtt", "", "Write FILE.vtt", add(Format::vtt)},
           {"-osrt,--output-srt", "", "Write FILE.srt", add(Format::srt)},
           {"-ocsv,--output-csv", "", "Write FILE.csv", add(Format::csv)},
           {"-olrc,--output-lrc", "", "Write FILE.lrc", add(Format::lrc)},
           {"-oj,--output-json", "", "Write FILE.json", add(Format::json)},
           {"-ojf,--output-json-full", "", "Write FILE.json, with tokens", turn_on(a.full_json)},
           {"-of,--output-file", "FNAME", "Use this in place of FILE; - is standard output", append_to(a.output_stems)},
           {"-on,--offset-n", "N", "Add this to SRT's numbers", integer_into(a.first_number, 0, kLargest / 2)},
           {"-np,--no-prints", "", "Print only results, warnings and errors", turn_on(a.no_prints)},
           {"-nt,--no-timestamps", "", "Print the text without times", turn_on(a.no_timestamps)},
           {"-pp,--print-progress", "", "Print the progress", turn_on(a.print_progress)},
           {"-ml,--max-len", "N", "Split segments at this many characters", integer_into(a.max_length, -1, kLargest)},
           {"-sow,--split-on-word", "", "Split them between words, not tokens", turn_on(a.split_on_word)},
           {"-dtw,--dtw", "PRESET", "Give each token its t_dtw. The preset is found from the model", turn_on(a.dtw)},
           {"-di,--diarize", "", "Label each segment with the louder of two channels", turn_on(a.diarize)},
           {"-tdrz,--tinydiarize", "", "Mark a tinydiarize model's turns", turn_on(a.job.transcribe.speaker_turns)}}};
}

FlagGroup decoding_flags(Arguments& a, Pending& pending) {
  TranscribeOptions& options = a.job.transcribe;
  SearchOptions& search = options.search;
  const auto set_max_context = [&options](const std::string& text) {
    const int most = TranscribeOptions().max_context;
    const int tokens = parse_integer(text, -1, kLargest);
    options.max_context = tokens < 0 ? most : std::min(tokens, most);
  };
  const auto set_audio_context = [&options](const std::string& text) {
    const int frames = parse_integer(text, 0, TranscribeOptions::kFullContext);
    options.audio_context = frames == 0 ? TranscribeOptions::kFullContext : frames;
  };
  return {"Decoding",
          {{"-l,--language", "LANG", "The spoken language, or auto [en]", text_into(a.language)},
           {"-dl,--detect-language", "", "Detect the language and stop", turn_on(a.job.language_only)},
           {"-tr,--translate", "", "Translate into English", turn_on(options.translate)},
           {"-bs,--beam-size", "N", "Beams [5]", width_into(search.beam_size)},
           {"-bo,--best-of", "N", "Samples to draw above temperature 0 [5]", width_into(search.best_of)},
           {"-tp,--temperature", "N", "Of the first attempt at a window [0]", number_into(search.temperature, 0, 1)},
           {"-tpi,--temperature-inc", "N", "Added for each retry [0.2]", number_into(search.temperature_step, 0, 1)},
           {"-nf,--no-fallback", "", "Never retry", turn_on(pending.no_fallback)},
           {"-et,--entropy-thold", "N", "Also retry below this entropy", number_into(search.min_entropy, -1e6, 1e6)},
           {"-lpt,--logprob-thold", "N", "Retry below this mean log probability [-1]",
            number_into(search.min_log_probability, -1e6, 1e6)},
           {"-nth,--no-speech-thold", "N", "Above this, a doubtful window is silence [0.6]",
            number_into(search.no_speech_threshold, 0, 1e6)},
           {"-mc,--max-context", "N", "Tokens of previous text that a window sees", set_max_context},
           {"-ac,--audio-ctx", "N", "Frames in a window; 0 is all [fitted to short speech]", set_audio_context},
           {"-sns,--suppress-nst", "", "Suppress notes such as [Music]", turn_on(options.suppress_non_speech)},
           {"--prompt", "PROMPT", "Text taken to precede the speech", text_into(options.prompt)},
           {"--carry-initial-prompt", "", "Keep it before every window", turn_on(options.carry_prompt)},
           {"--grammar", "GRAMMAR", "GBNF rules, or a file of them", text_into(a.grammar)},
           {"--grammar-rule", "RULE", "The rule to start from [root]", text_into(a.grammar_rule)}}};
}

FlagGroup vad_flags(Arguments& a, Pending& pending) {
  VadOptions& vad = *a.job.transcribe.vad;
  return {"Speech detection",
          {{"--vad", "", "Transcribe only the speech, in batches [on]", turn_on(pending.vad)},
           {"--no-vad", "", "Transcribe all the audio, one window after another", turn_off(pending.vad)},
           {"-vm,--vad-model", "FNAME", "A Silero file [built in]", text_into(a.engine.vad_model)},
           {"-vt,--vad-threshold", "N", "Speech starts at this probability", number_into(vad.threshold, 0, 1)},
           {"-vspd,--vad-min-speech-duration-ms", "MS", "Drop shorter speech", milliseconds_into(vad.min_speech)},
           {"-vsd,--vad-min-silence-duration-ms", "MS", "Bridge shorter silence", milliseconds_into(vad.min_silence)},
           {"-vmsd,--vad-max-speech-duration-s", "S", "Split longer speech", number_into(vad.max_speech, 0, kHuge)},
           {"-vp,--vad-speech-pad-ms", "MS", "Keep this much around speech", milliseconds_into(vad.padding)},
           {"-vo,--vad-samples-overlap", "S", "Keep at least this much", number_into(pending.vad_overlap, 0, 30)}}};
}

FlagGroup ignored_flags() {
  return {"Accepted, with no effect",
          {{"-fa,--flash-attn", "", "", ignore},
           {"-nfa,--no-flash-attn", "", "", ignore},
           {"-oved,--ov-e-device", "NAME", "", ignore},
           {"-wt,--word-thold", "N", "", ignore},
           {"--grammar-penalty", "N", "", ignore},
           {"-pc,--print-colors", "", "", ignore},
           {"--print-confidence", "", "", ignore},
           {"-fp,--font-path", "FNAME", "", ignore},
           {"-debug,--debug-mode", "", "", ignore}}};
}

FlagGroup refused_flags() {
  return {"Refused",
          {{"-owts,--output-words", "", "", refuse},
           {"-ls,--log-score", "", "", refuse},
           {"-ps,--print-special", "", "", refuse},
           {"--suppress-regex", "REGEX", "", refuse}}};
}

std::vector<FlagGroup> all_flags(Arguments& arguments, Pending& pending) {
  return {input_flags(arguments, pending), output_flags(arguments), decoding_flags(arguments, pending),
          vad_flags(arguments, pending),   ignored_flags(),         refused_flags()};
}

// CLI11 has no names such as "-otxt".
void apply(const std::vector<FlagGroup>& groups, const std::vector<std::string>& words, const Setter& add_input) {
  std::map<std::string, const Flag*> flags;
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) {
      for (const std::string& name : split(flag.names, ',')) flags[name] = &flag;
    }
  }
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string& name = *word;
    if (name == "-" || !name.starts_with('-')) {
      add_input(name);
      continue;
    }
    require_usage(flags.contains(name), "unknown argument: {}", name);
    const Flag& flag = *flags.at(name);
    require_usage(flag.value.empty() || ++word != words.end(), "{} needs a value", name);
    flag.apply(name, *word);
  }
}

void complete(Arguments& arguments, const Pending& pending) {
  TranscribeOptions& options = arguments.job.transcribe;
  require_usage(!arguments.diarize || !options.speaker_turns, "expected --diarize or --tinydiarize, found both");
  arguments.engine.announce_device = !arguments.no_prints;
  arguments.engine.threads *= pending.processors;
  arguments.language = arguments.job.language_only ? "auto" : lower_case(arguments.language);
  options.languages = known_languages(arguments.language);
  if (arguments.full_json) arguments.formats.insert(Format::json);
  if (pending.duration > 0) arguments.job.audio.duration = pending.duration;
  arguments.job.audio.separate_channels = arguments.diarize;
  options.word_times = arguments.full_json || arguments.max_length > 0;
  if (pending.no_fallback) options.search.temperature_step = 0;
  options.vad->padding = std::max(options.vad->padding, pending.vad_overlap);
  if (!pending.vad) options.vad.reset();
}

}  // namespace

Arguments parse_arguments(const std::vector<std::string>& words) {
  Arguments arguments{.engine = {.model = ""}, .job = {.transcribe = {.suppress_non_speech = false}}};
  Pending pending;
  apply(all_flags(arguments, pending), words, append_to(arguments.inputs));
  complete(arguments, pending);
  return arguments;
}

std::string usage() {
  Arguments arguments;
  Pending pending;
  std::string text = "Myna, with whisper.cpp's command line.\n\nusage: whisper-cli [options] FILE...\n";
  for (const FlagGroup& group : all_flags(arguments, pending)) {
    text += fmt::format("\n{}:\n", group.title);
    for (const Flag& flag : group.flags) {
      const std::string line = fmt::format("  {:<39} {}", flag.names + ' ' + flag.value, flag.help);
      text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
  }
  return text;
}

}  // namespace myna::cli::whisper_cli
