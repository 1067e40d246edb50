#include "server/realtime/plan.h"

#include "runtime/loaded_models.h"
#include "server/realtime/session.h"
#include "server/realtime/wire_audio.h"
#include "server/request_options.h"

namespace myna::server::realtime {
namespace {

constexpr int kMostOutputTokens = 4096;

double seconds_in(const Json& milliseconds) { return milliseconds.get<double>() / 1000; }

voice::TurnOptions fixed_turns(const Json& detection) {
  return {.threshold = detection["threshold"].get<float>(),
          .lead_in = seconds_in(detection["prefix_padding_ms"]),
          .silence = seconds_in(detection["silence_duration_ms"])};
}

TranscribeOptions read_hints(const Field& fields) {
  TranscribeOptions options;
  read_options(fields, bind_options(options, kTranscribeFields), kHintSpellings);
  return options;
}

void set_tools(ChatRequest& request, const Json& session) {
  const Json& choice = session["tool_choice"];
  if (choice == "none") return;
  for (Json function : session["tools"]) {
    function.erase("type");
    request.tools.push_back({{"type", "function"}, {"function", std::move(function)}});
  }
  request.tool_choice = {.required = choice != "auto",
                         .name = choice.is_object() ? choice["name"].get<std::string>() : "",
                         .parallel = session.value("parallel_tool_calls", true)};
}

// Reasoning is silence to a listener, so there is none unless it is asked for.
void set_reasoning(ChatRequest& request, const Json& effort) {
  request.thinking = !effort.is_null() && effort != "minimal";
  if (effort == "low") request.reasoning_budget = 256;
  if (effort == "medium") request.reasoning_budget = 1024;
}

voice::Forgetting forgetting_of(const Json& truncation) {
  if (truncation.is_string()) return {.is_allowed = truncation != "disabled"};
  const Field limit = Field(truncation)["token_limits"]["post_instructions"];
  return {.kept_share = truncation["retention_ratio"].get<double>(),
          .most_tokens = limit ? std::optional(limit.json().get<int>()) : std::nullopt};
}

}  // namespace

Plan::Plan(Runtime& runtime, int owner, Json session) : owner_(owner), session_(std::move(session)) {
  const Field audio = Field(session_)["audio"];
  recognizer_ = runtime.recognizer(audio["input"]["transcription"]["model"].text_or(""));
  read_hints(audio["input"]["transcription"]);  // A mistake shows before a secret is issued.
  if (audio["input"]["turn_detection"]["type"].json() == "semantic_vad") turn_model_ = &recognizer_->turn_model();
  if (only_transcribes(session_)) return;
  language_model_ = runtime.language_model(session_["model"].get<std::string>());
  if (session_["output_modalities"][0] == "audio")
    voice_ = runtime.voice("", {.preset = audio["output"]["voice"].text()}, owner);
}

bool Plan::reports_transcripts() const {
  return only_transcribes(session_) || !session_["audio"]["input"]["transcription"].is_null();
}

std::vector<std::shared_ptr<LoadedModel>> Plan::models() const { return {recognizer_, language_model_, voice_.model}; }

voice::ConversationOptions Plan::conversation_options() const {
  const Json& input = session_["audio"]["input"];
  const Json& detection = input["turn_detection"];
  voice::ConversationOptions options{.listening = {.transcriber = &*recognizer_->transcribers.live,
                                                   .transcription = read_hints(Field(input["transcription"])),
                                                   .live_words = reports_transcripts(),
                                                   .turn_model = turn_model_,
                                                   .detects_turns = !detection.is_null()},
                                     .response = response_options()};
  read_options(Field(input), input_settings(options.listening));
  options.listening.cancels_echo &= language_model_ != nullptr;
  if (detection.is_null()) return options;
  read_options(Field(detection), detection_settings(options.listening, detection));
  if (turn_model_ == nullptr) options.listening.turns = fixed_turns(detection);
  options.answers_turns = detection["create_response"];
  options.interrupts = detection["interrupt_response"];
  if (const Field timeout = Field(detection)["idle_timeout_ms"]) options.idle_timeout = seconds_in(timeout.json());
  return options;
}

voice::ResponseOptions Plan::response_options() const {
  if (!language_model_) return {};
  const Json& most_tokens = session_["max_output_tokens"];
  const Json& output = session_["audio"]["output"];

  ChatRequest request{.generation = {.sampling = language_model_->model.sampling,
                                     .max_tokens = most_tokens == "inf" ? kMostOutputTokens : most_tokens.get<int>(),
                                     .owner = owner_}};
  read_options(Field(session_), sampling_settings(request.generation.sampling));
  set_tools(request, session_);
  set_reasoning(request, Field(session_)["reasoning"]["effort"].json());

  voice::SpeakingOptions speaking{.synthesizer = voice_.model ? &*voice_.model->synthesizers.live : nullptr,
                                  .voice = voice_.options,
                                  .sample_rate = WireFormat::read(Field(output["format"])).rate()};
  speaking.voice.speed = output["speed"];

  return {.prompt = {.generator = &*language_model_->generators.live,
                     .chat = &language_model_->chat(),
                     .tokenizer = &language_model_->model.tokenizer,
                     .instructions = session_["instructions"],
                     .request = std::move(request),
                     .forgetting = forgetting_of(session_["truncation"])},
          .speaking = std::move(speaking),
          .note = {{"output_modalities", session_["output_modalities"]},
                   {"max_output_tokens", most_tokens},
                   {"audio", {{"output", {{"format", output["format"]}, {"voice", output["voice"]}}}}},
                   {"metadata", nullptr}}};
}

}  // namespace myna::server::realtime
