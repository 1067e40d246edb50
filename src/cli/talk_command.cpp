#include <unistd.h>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/loading.h"
#include "cli/speech/voice_choice.h"
#include "cli/talk.h"
#include "runtime/loaded_models.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

constexpr int kLongestReply = 1024;  // Tokens: some five minutes of speech.

struct TurnTaking {
  double pause = 0;              // If it is not zero, it ends a turn in place of the model.
  std::optional<bool> barge_in;  // By default, whenever the replies are played.
};

struct Arguments {
  LiveInputSettings input;
  OutputSettings output;
  ModelSpec hearing{.role = ModelRole::transcription, .name = kInteractiveTranscriptionModel};
  ModelSpec language{.role = ModelRole::language, .parallel = 1};  // Its device serves all three.
  ModelSpec speech{.role = ModelRole::speech};
  VoiceSettings voice;
  voice::ConversationOptions conversation{.response = {.prompt = {.request = {.thinking = false}}}};
  TurnTaking turn_taking;
  TalkOptions talk;
};

struct Models {
  explicit Models(const Arguments& arguments)
      : hearing(load_as<LoadedRecognizer>(placed_like(arguments.language, arguments.hearing), load_context())),
        language(load_as<LoadedLanguageModel>(arguments.language, load_context())),
        speech(load_as<LoadedSpeechModel>(placed_like(arguments.language, arguments.speech), load_context())) {}

  std::shared_ptr<LoadedRecognizer> hearing;
  std::shared_ptr<LoadedLanguageModel> language;
  std::shared_ptr<LoadedSpeechModel> speech;
};

voice::ConversationOptions conversation_options(const Arguments& arguments, const Models& models) {
  voice::ConversationOptions options = arguments.conversation;
  options.listening.transcriber = &*models.hearing->transcribers.live;
  options.listening.live_words = isatty(STDERR_FILENO) != 0;

  options.is_played = arguments.output.path.empty();
  options.listening.cancels_echo &= options.is_played;

  if (arguments.turn_taking.pause > 0) {
    options.listening.turns.silence = arguments.turn_taking.pause;
  } else {
    options.listening.turn_model = &models.hearing->turn_model();
  }

  voice::PromptOptions& prompt = options.response.prompt;
  prompt.generator = &*models.language->generators.live;
  prompt.chat = &models.language->chat();
  prompt.tokenizer = &models.language->model.tokenizer;
  prompt.instructions = valid_utf8(prompt.instructions);
  prompt.request.generation.sampling = models.language->model.sampling;

  options.response.speaking = {.synthesizer = &*models.speech->synthesizers.live,
                               .voice = choose_voice(models.speech, arguments.voice).voice,
                               .sample_rate = models.speech->model->abilities().sample_rate};
  return options;
}

int talk(Arguments& arguments) {
  require_usage(arguments.output.path != "-", "standard output holds the words, so name a file for the sound");
  check_output(arguments.output);
  require_kept(arguments.output, arguments.voice.speech.voice.preset, "voice");

  LiveInput input(arguments.input);
  require_kept(arguments.output, input.is_standard_input() ? "-" : arguments.input.stream, "input");
  arguments.voice.clone.recognizer.name = arguments.hearing.name;
  const Models models(arguments);

  const int rate = models.speech->model->abilities().sample_rate;
  const std::unique_ptr<AudioOutput> recording =
      arguments.output.path.empty() ? nullptr : open_output(arguments.output, rate);
  std::optional<Loudspeaker> loudspeaker;
  TalkOptions options = arguments.talk;
  options.enter_interrupts = !recording && isatty(STDIN_FILENO) != 0 && !input.is_standard_input();
  options.barge_in = arguments.turn_taking.barge_in.value_or(!recording);
  options.recording = recording.get();
  if (!recording) options.loudspeaker = &loudspeaker.emplace(LoudspeakerOptions{arguments.output.loudspeaker, rate});

  Talk talk(models.hearing->vad, conversation_options(arguments, models), options);
  if (options.enter_interrupts) print_note("Enter interrupts a reply.\n");
  talk.run(input.open());
  if (recording) recording->finish();
  return kSuccess;
}

FlagGroup listening_flags(Arguments& arguments) {
  voice::TurnOptions& turns = arguments.conversation.listening.turns;
  TurnTaking& taking = arguments.turn_taking;
  return {"Listening",
          {microphone_flag(arguments.input),
           {"--barge-in", "", "Listen during a reply, even if it goes to a file",
            [&taking](const std::string&) { taking.barge_in = true; }},
           {"--no-barge-in", "", "Ignore the microphone while a reply plays",
            [&taking](const std::string&) { taking.barge_in = false; }},
           {"--pause", "SECONDS", "End your turn after this much silence [a model hears whether you have finished]",
            number_into(taking.pause, 0.1, 10)},
           {"--vad-threshold", "P", fmt::format("Speech starts at this probability [{}]", turns.threshold),
            number_into(turns.threshold, 0, 1)},
           raw_flag(arguments.input.audio)},
          bind_options(arguments.conversation.listening, voice::kListeningFields)};
}

FlagGroup conversation_flags(Arguments& arguments) {
  voice::ResponseOptions& response = arguments.conversation.response;
  response.prompt.request.generation.max_tokens = kLongestReply;
  return {"Conversation",
          {{"-s,--system", "TEXT", "The system message [asks for short, plain answers]",
            text_into(response.prompt.instructions)},
           flag_for(bind_options(arguments.conversation.listening.transcription, kTranscribeFields).at("language")),
           {"--stats", "", "Print each reply's delay, by stage, to standard error", turn_on(arguments.talk.stats)}},
          bind_options(arguments.voice.speech.voice, kVoiceFields).only({"voice", "speed"}) +
              bind_options(response.prompt.request.generation, kGenerationFields).only({"max_tokens"})};
}

FlagGroup talk_output_flags(OutputSettings& output) {
  return {
      "Output",
      {{"-o,--output", "FILE", "Save the replies here instead of playing them", name_into(output.path)},
       {"--loudspeaker", "NAME", "The loudspeaker: an index, or a part of its name", text_into(output.loudspeaker)}}};
}

FlagGroup models_flags(Arguments& arguments) {
  return {"Models",
          {model_flag(arguments.hearing, "The transcription model", "--asr"),
           model_flag(arguments.language, "The language model", "--llm"),
           model_flag(arguments.speech, "The speech model", "--tts")},
          bind_options(arguments.language, kLanguageModelFields).without({"parallel"}) +
              device_options(arguments.language)};
}

}  // namespace

Command talk_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "talk",
      .summary = "Speak with a language model, and hear it answer",
      .examples =
          "Examples:\n"
          "  myna talk -l en\n"
          "  myna talk question.mp3 -o answer.wav",
      .operands = Operands{.name = "STREAM",
                           .help = "A file, a named pipe, or - [standard input if it is piped, else the microphone]",
                           .set = name_into(arguments->input.stream)},
      .groups = {conversation_flags(*arguments), listening_flags(*arguments), talk_output_flags(arguments->output),
                 models_flags(*arguments), sampling_flags(arguments->language)},
      .run = [arguments] { return talk(*arguments); }};
}

}  // namespace myna::cli
