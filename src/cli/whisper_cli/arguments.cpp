#include "cli/whisper_cli/arguments.h"

#include <algorithm>
#include <limits>

#include "cli/loading.h"
#include "cli/plain_flags.h"
#include "core/ascii.h"
#include "core/thread_pool.h"

namespace myna::cli::whisper_cli {
namespace {

// What only has a meaning once all flags are read.
struct Pending {
  int processors = 1;
  bool no_fallback = false;
  bool tinydiarize = false;
  double vad_overlap = 0.1;
};

// A flag for an option in which whisper.cpp takes the numbers from -1 to `up_to` to mean `none`.
Flag flag_with_sentinel(const Option& option, std::string names, int up_to, std::string none) {
  Flag flag = flag_for(option, std::move(names));
  flag.set = [set = option.set, up_to, none = std::move(none)](const std::string& text) {
    set(rule::Range{-1, up_to}.parse(text) ? none : text);
  };
  return flag;
}

void ignore(const std::string& /*value*/) {}
void refuse(const std::string& /*value*/) { throw UsageError("Myna does not have this option of whisper.cpp's"); }

FlagGroup input_flags(Arguments& a, Pending& pending) {
  const Options audio = bind_options(a.request.audio, kAudioReaderFields);
  return {
      "Input",
      {{"-h,--help", "", "Print this help", turn_on(a.help)},
       {"--version", "", "Print the version", turn_on(a.version)},
       {"-m,--model", "FNAME", "A .bin file, or any name that Myna takes [models/ggml-base.en.bin, else base.en]",
        text_into(a.model.name)},
       {"-f,--file", "FNAME", "Audio or video, or - for standard input", append_to(a.inputs)},
       flag_for(device_options(a.model).at("threads")),
       {"-p,--processors", "N", "Multiplies the threads", integer_into(pending.processors, 1, ThreadPool::kMaxThreads)},
       {"-ng,--no-gpu", "", "Use the CPU", [&a](const std::string&) { a.model.device = "cpu"; }},
       {"-dev,--device", "N", "Use this GPU, if the machine has any [the first that works]", integer_into(a.gpu, 0)},
       flag_for(in_milliseconds(audio.at("offset")), "-ot,--offset-t"),
       flag_with_sentinel(in_milliseconds(audio.at("duration")), "-d,--duration", 0, "inf")}};
}

FlagGroup output_flags(Arguments& a, Pending& pending) {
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
           {"-on,--offset-n", "N", "Add this to SRT's numbers", integer_into(a.first_number, 0, rule::kUnlimited / 2)},
           {"-np,--no-prints", "", "Print only results, warnings and errors", turn_on(a.no_prints)},
           {"-nt,--no-timestamps", "", "Print the text without times", turn_on(a.no_timestamps)},
           {"-pp,--print-progress", "", "Print the progress", turn_on(a.print_progress)},
           {"-ml,--max-len", "N", "Split segments at this many characters", integer_into(a.max_length, -1)},
           {"-sow,--split-on-word", "", "Split them between words, not tokens", turn_on(a.split_on_word)},
           {"-dtw,--dtw", "PRESET", "Give each token its t_dtw. The preset is found from the model", turn_on(a.dtw)},
           {"-di,--diarize", "", "Label each segment with the louder of two channels", turn_on(a.diarize)},
           {"-tdrz,--tinydiarize", "", "Mark a tinydiarize model's turns", turn_on(pending.tinydiarize)}}};
}

FlagGroup decoding_flags(Arguments& a, Pending& pending) {
  const Options options = transcribe_options(a.request.options);
  const auto flag = [&options](const char* names, std::string_view option) {
    return flag_for(options.at(option), names);
  };
  Flag audio_context = flag_with_sentinel(options.at("audio_context"), "-ac,--audio-ctx", 0, "1500");
  audio_context.help = "Frames in a window; 0 is all [fitted to short speech]";
  return {"Decoding",
          {{"-l,--language", "LANG", "The spoken language, or auto [en]", text_into(a.language)},
           {"-dl,--detect-language", "", "Detect the language and stop", turn_on(a.language_only)},
           flag("-tr,--translate", "translate"),
           flag_with_sentinel(options.at("beam_size"), "-bs,--beam-size", 0, "1"),
           flag_with_sentinel(options.at("best_of"), "-bo,--best-of", 0, "1"),
           flag("-tp,--temperature", "temperature"),
           flag("-tpi,--temperature-inc", "temperature_step"),
           {"-nf,--no-fallback", "", "Never retry", turn_on(pending.no_fallback)},
           flag("-et,--entropy-thold", "min_entropy"),
           flag("-lpt,--logprob-thold", "min_log_probability"),
           flag("-nth,--no-speech-thold", "no_speech_threshold"),
           flag_with_sentinel(options.at("max_context"), "-mc,--max-context", -1, options.at("max_context").value),
           audio_context,
           flag("-sns,--suppress-nst", "suppress_non_speech"),
           flag("--prompt", "prompt"),
           flag("--carry-initial-prompt", "carry_prompt"),
           {"--grammar", "GRAMMAR", "GBNF rules, or a file of them", text_into(a.grammar)},
           {"--grammar-rule", "RULE", "The rule to start from [root]", text_into(a.grammar_rule)}}};
}

FlagGroup vad_flags(Arguments& a, Pending& pending) {
  const Options vad = bind_options(*a.request.options.vad, kVadFields);
  return {"Speech detection",
          {{"--vad", "", "Transcribe only the speech, in batches [on]", turn_on(a.request.use_vad)},
           {"--no-vad", "", "Transcribe all the audio, one window after another", turn_off(a.request.use_vad)},
           {"-vm,--vad-model", "FNAME", "A Silero file [built in]", text_into(a.model.vad_model)},
           flag_for(vad.at("threshold"), "-vt,--vad-threshold"),
           flag_for(in_milliseconds(vad.at("min_speech")), "-vspd,--vad-min-speech-duration-ms"),
           flag_for(in_milliseconds(vad.at("min_silence")), "-vsd,--vad-min-silence-duration-ms"),
           flag_for(vad.at("max_speech"), "-vmsd,--vad-max-speech-duration-s"),
           flag_for(in_milliseconds(vad.at("padding")), "-vp,--vad-speech-pad-ms"),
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
  return {input_flags(arguments, pending),
          output_flags(arguments, pending),
          decoding_flags(arguments, pending),
          vad_flags(arguments, pending),
          ignored_flags(),
          refused_flags()};
}

void complete(Arguments& arguments, const Pending& pending) {
  TranscribeOptions& options = arguments.request.options;
  require_usage(!arguments.diarize || !pending.tinydiarize, "expected --diarize or --tinydiarize, found both");
  if (pending.tinydiarize) arguments.request.speakers = {{Speakers::By::turns}};
  arguments.model.threads *= pending.processors;
  arguments.language = arguments.language_only ? "auto" : lower_case(arguments.language);
  flag_for(bind_options(options, kTranscribeFields).at("language")).apply("--language", arguments.language);
  if (arguments.full_json) arguments.formats.insert(Format::json);
  arguments.request.audio.separate_channels = arguments.diarize;
  options.word_times = arguments.full_json || arguments.max_length > 0;
  options.max_context = std::min(options.max_context, TranscribeOptions().max_context);
  if (pending.no_fallback) options.search.temperature_step = 0;
  options.vad->padding = std::max(options.vad->padding, pending.vad_overlap);
  if (!arguments.request.use_vad) arguments.model.vad_model.clear();  // A script may name one that it never downloaded.
}

}  // namespace

Arguments parse_arguments(const std::vector<std::string>& words) {
  Arguments arguments;
  Pending pending;
  apply_words(all_flags(arguments, pending), words, append_to(arguments.inputs));
  complete(arguments, pending);
  return arguments;
}

std::string usage() {
  Arguments arguments;
  Pending pending;
  return "Myna, with whisper.cpp's command line.\n\nusage: whisper-cli [options] FILE...\n" +
         list_flags(all_flags(arguments, pending));
}

}  // namespace myna::cli::whisper_cli
