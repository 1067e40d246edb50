#include <unistd.h>

#include "cli/commands.h"
#include "cli/llm/language_flags.h"
#include "cli/speech/speech_engine.h"
#include "cli/speech_flags.h"
#include "cli/talk.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

constexpr int kLongestReply = 1024;  // Tokens: some five minutes of speech.

struct Arguments {
  LiveInputSettings input;
  OutputSettings output;
  EngineSettings engine{.model = "base"};
  LanguageSettings language;
  SamplingChanges sampling;
  std::string speech_model;
  VoiceSettings voice;
  voice::ConversationOptions conversation{.response = {.prompt = {.request = {.thinking = false}}}};
  TalkOptions talk;
};

// The three models, each with its pipeline.
struct Models {
  explicit Models(const Arguments& arguments)
      : hearing(arguments.engine, true),
        language(arguments.language),
        speech({.model = arguments.speech_model,
                .device = arguments.engine.device,
                .precision = arguments.engine.precision,
                .threads = arguments.engine.threads}),
        transcriber(*hearing.ops, hearing.whisper, hearing.vad.get()),
        generator(*language.ops, language.model, language.generator_options),
        chat(language.model.tokenizer),
        synthesizer(*speech.ops, *speech.model) {}

  Engine hearing;
  LanguageEngine language;
  SpeechEngine speech;
  Transcriber transcriber;
  Generator generator;
  Chat chat;
  Synthesizer synthesizer;
};

voice::ConversationOptions conversation_options(const Arguments& arguments, Models& models) {
  voice::ConversationOptions options = arguments.conversation;
  options.listening.transcriber = &models.transcriber;
  options.listening.live_words = isatty(STDERR_FILENO) != 0;

  voice::PromptOptions& prompt = options.response.prompt;
  prompt.generator = &models.generator;
  prompt.chat = &models.chat;
  prompt.instructions = valid_utf8(prompt.instructions);
  prompt.request.generation.sampling = arguments.sampling.applied_to(models.language.model.sampling);

  options.response.speaking = {.synthesizer = &models.synthesizer,
                               .voice = models.speech.options_for(arguments.voice).voice,
                               .sample_rate = models.synthesizer.sample_rate()};
  return options;
}

int talk(Arguments& arguments) {
  require_usage(arguments.output.path != "-", "standard output holds the words, so name a file for the sound");
  check_output(arguments.output);
  require_kept(arguments.output, arguments.voice.voice, "voice");

  LiveInput input(arguments.input);
  require_kept(arguments.output, input.is_standard_input() ? "-" : arguments.input.stream, "input");
  arguments.language.engine.device = arguments.engine.device;
  arguments.language.engine.threads = arguments.engine.threads;
  arguments.language.engine.precision = arguments.engine.precision;
  arguments.voice.clone.whisper = arguments.engine.model;
  Models models(arguments);

  const int rate = models.synthesizer.sample_rate();
  const std::unique_ptr<AudioOutput> recording =
      arguments.output.path.empty() ? nullptr : open_output(arguments.output, rate);
  std::optional<Loudspeaker> loudspeaker;
  TalkOptions options = arguments.talk;
  options.enter_interrupts = !recording && isatty(STDIN_FILENO) != 0 && !input.is_standard_input();
  options.recording = recording.get();
  if (!recording) options.loudspeaker = &loudspeaker.emplace(LoudspeakerOptions{arguments.output.loudspeaker, rate});

  Talk talk(*models.hearing.ops, *models.hearing.vad, conversation_options(arguments, models), options);
  if (options.enter_interrupts) print_note("Enter interrupts a reply.\n");
  talk.run(input.open());
  if (recording) recording->finish();
  return kSuccess;
}

FlagGroup listening_flags(Arguments& arguments) {
  voice::TurnOptions& turns = arguments.conversation.listening.turns;
  return {"Listening",
          {{"--microphone", "NAME", "Its number, or a part of its name [the default one]",
            text_into(arguments.input.microphone)},
           {"--barge-in", "", "Speaking interrupts a reply; needs headphones, or echo cancellation in the system",
            turn_on(arguments.talk.barge_in)},
           {"--pause", "SECONDS", fmt::format("Silence that ends your turn [{}]", turns.silence),
            number_into(turns.silence, 0.1, 10)},
           {"--vad-threshold", "P", fmt::format("Speech starts at this probability [{}]", turns.threshold),
            number_into(turns.threshold, 0, 1)},
           raw_flag(arguments.input.audio)}};
}

FlagGroup conversation_flags(Arguments& arguments) {
  voice::ResponseOptions& response = arguments.conversation.response;
  response.prompt.request.generation.max_tokens = kLongestReply;
  return {
      "Conversation",
      {{"-s,--system", "TEXT", "The system message [asks for short, plain answers]",
        text_into(response.prompt.instructions)},
       language_flag(arguments.conversation.listening.transcription),
       {"--voice", "NAME|CLIP", "A preset, a saved voice, or a recording to clone", name_into(arguments.voice.voice)},
       {"--speed", "X", "Of the replies, from 0.25 to 4 [1]", number_into(arguments.voice.speech.voice.speed, 0.25, 4)},
       {"-n,--max-tokens", "N", fmt::format("The most tokens in a reply [{}]", kLongestReply),
        integer_into(response.prompt.request.generation.max_tokens, 1, kMaxCount)},
       {"--stats", "", "Print each reply's delay, by stage, to standard error", turn_on(arguments.talk.stats)}}};
}

FlagGroup talk_output_flags(OutputSettings& output) {
  return {
      "Output",
      {{"-o,--output", "FILE", "Save the replies here instead of playing them", name_into(output.path)},
       {"--loudspeaker", "NAME", "The loudspeaker: an index, or a part of its name", text_into(output.loudspeaker)}}};
}

FlagGroup models_flags(Arguments& arguments) {
  return {"Models",
          {{"--asr", "MODEL", "The Whisper model [base]", name_into(arguments.engine.model)},
           {"--llm", "MODEL", fmt::format("The language model [{}]", kDefaultLanguageModel),
            name_into(arguments.language.engine.model)},
           {"--tts", "MODEL", "The speech model [that of `myna speak`]", name_into(arguments.speech_model)},
           {"-c,--context", "N", "Tokens to remember; older turns are forgotten [the model's, or what fits in memory]",
            integer_into(arguments.language.context, 2, kMaxCount)},
           device_flag(arguments.engine),
           precision_flag(arguments.engine),
           threads_flag(arguments.engine)}};
}

}  // namespace

Command talk_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "talk",
      .summary = "Speak with a language model, and hear it answer",
      .examples =
          "Examples:\n"
          "  myna talk -l en --barge-in\n"
          "  myna talk question.mp3 -o answer.wav",
      .operands = Operands{.name = "STREAM",
                           .help = "A file, a named pipe, or - [standard input if it is piped, else the microphone]",
                           .set = name_into(arguments->input.stream)},
      .groups = {conversation_flags(*arguments), listening_flags(*arguments), talk_output_flags(arguments->output),
                 models_flags(*arguments), sampling_flags(arguments->sampling)},
      .run = [arguments] { return talk(*arguments); }};
}

}  // namespace myna::cli
