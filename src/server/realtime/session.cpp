#include "server/realtime/session.h"

#include "core/random_id.h"
#include "server/realtime/wire_audio.h"
#include "server/request_options.h"
#include "voice/listener.h"
#include "voice/prompt.h"

namespace myna::server::realtime {
namespace {

constexpr int kMostTools = 128;
constexpr int kMostHints = 100;

Json default_turn_detection(const std::string& type) {
  Json detection{{"type", type}, {"create_response", true}, {"interrupt_response", true}, {"interrupt_on", "words"}};
  if (type == "semantic_vad") {
    detection["eagerness"] = "auto";
  } else {
    detection.update(
        {{"threshold", 0.5}, {"prefix_padding_ms", 300}, {"silence_duration_ms", 500}, {"idle_timeout_ms", nullptr}});
  }
  return detection;
}

// Keeps the fields of `change` that are among the options, which check them.
void update_options(Json& settings, const Field& change, const Options& options) {
  read_options(change, options);
  for (const Option& option : options) {
    const Field field = change[option.name.c_str()];
    if (field && field.json() != Json("")) settings[option.name] = field.json();
  }
}

void update_turn_detection(Json& detection, const Field& change) {
  const Field named = change["type"] ? change["type"] : Field(detection)["type"];
  const std::string type = named.one_of_or_first({"server_vad", "semantic_vad"});
  if (detection.is_null() || detection["type"] != type) detection = default_turn_detection(type);
  for (const char* key : {"create_response", "interrupt_response"}) {
    if (change[key]) detection[key] = change[key].boolean();
  }
  voice::ListeningOptions checked;
  update_options(detection, change, detection_settings(checked, detection));
  if (type == "semantic_vad") return;
  if (const Field field = change["threshold"]) detection["threshold"] = field.number(0, 1);
  for (const char* key : {"prefix_padding_ms", "silence_duration_ms"}) {
    if (change[key]) detection[key] = change[key].integer(0, 10'000);
  }
  if (change.has("idle_timeout_ms")) {
    const Field timeout = change["idle_timeout_ms"];
    detection["idle_timeout_ms"] = timeout ? Json(timeout.integer(1000, 600'000)) : Json();
  }
}

void update_transcription(Json& transcription, const Field& change) {
  if (transcription.is_null()) transcription = {{"model", "default"}};
  if (change["model"]) transcription["model"] = change["model"].text(Field::kLongestName);
  for (const char* key : {"language", "prompt"}) {
    if (change.has(key)) transcription[key] = change[key] ? Json(change[key].text(16 << 10)) : Json();
  }
  for (const char* key : {"languages", "keywords"}) {
    if (!change.has(key)) continue;
    Json& names = transcription[key] = Json::array();
    for (const Field& name : change[key].elements(kMostHints)) names.push_back(name.name());
  }
}

// An explicit null turns the feature off.
void update_optional(Json& input, const Field& change, const char* key, void (*update)(Json&, const Field&)) {
  if (change[key]) return update(input[key], change[key]);
  if (change.has(key)) input[key] = nullptr;
}

void update_input(Json& input, const Field& change) {
  if (change["format"]) input["format"] = WireFormat::read(change["format"]).json();
  voice::ListeningOptions checked;
  update_options(input, change, input_settings(checked));
  update_optional(input, change, "transcription", update_transcription);
  update_optional(input, change, "turn_detection", update_turn_detection);
}

void update_output(Json& output, const Field& change) {
  if (change["format"]) output["format"] = WireFormat::read(change["format"]).json();
  if (const Field voice = change["voice"]) output["voice"] = (voice.json().is_object() ? voice["id"] : voice).name();
  if (const Field speed = change["speed"]) output["speed"] = speed.number(0.25, 1.5);
}

Json read_tools(const Field& tools) {
  tools.expect(to_text(tools.json()).size() <= kLongestText, "at most 256 KiB of JSON");
  Json all = Json::array();
  for (const Field& tool : tools.elements(kMostTools)) {
    if (tool["type"]) tool["type"].one_of({"function"});
    Json& read = all.emplace_back(Json{{"type", "function"}, {"name", tool["name"].name()}});
    if (tool["description"]) read["description"] = tool["description"].text();
    if (const Field parameters = tool["parameters"]) {
      parameters.expect(parameters.json().is_object(), "a JSON Schema");
      read["parameters"] = parameters.json();
    }
  }
  return all;
}

Json read_tool_choice(const Field& choice) {
  if (!choice.json().is_object()) return choice.one_of({"auto", "none", "required"});
  return {{"type", choice["type"].one_of({"function"})}, {"name", choice["name"].name()}};
}

Json read_truncation(const Field& truncation) {
  if (!truncation.json().is_object()) return truncation.one_of({"auto", "disabled"});
  Json read{{"type", truncation["type"].one_of({"retention_ratio"})},
            {"retention_ratio", truncation["retention_ratio"].number(0, 1)}};
  if (const Field limit = truncation["token_limits"]["post_instructions"]) {
    read["token_limits"]["post_instructions"] = limit.integer(1, 1 << 24);
  }
  return read;
}

// An explicit null brings back the model's own value.
void update_sampling(Json& session, const Field& change) {
  SamplingOptions checked;
  const Options options = sampling_settings(checked);
  for (const Option& option : options) {
    if (change.has(option.name.c_str())) session.erase(option.name);
  }
  update_options(session, change, options);
}

Json new_session(const std::string& language_model) {
  const Json input{{"format", WireFormat().json()},
                   {"transcription", nullptr},
                   {"noise_reduction", nullptr},
                   {"echo_cancellation", true},
                   {"turn_detection", default_turn_detection("server_vad")}};
  const Json output{{"format", WireFormat().json()}, {"voice", "marin"}, {"speed", 1.0}};
  return {{"type", "realtime"},
          {"object", "realtime.session"},
          {"id", random_id("sess_")},
          {"model", language_model},
          {"output_modalities", Json::array({"audio"})},
          {"instructions", voice::kDefaultInstructions},
          {"tools", Json::array()},
          {"tool_choice", "auto"},
          {"max_output_tokens", "inf"},
          {"truncation", "auto"},
          {"audio", {{"input", input}, {"output", output}}}};
}

}  // namespace

Json first_session(const Catalog& catalog, bool transcribes, std::string_view model) {
  if (!transcribes) return new_session(catalog.choose(ModelRole::language, model).alias);
  Json session = new_session("default");
  session["type"] = "transcription";
  session["audio"]["input"]["transcription"] = {{"model", catalog.choose(ModelRole::transcription, model).alias}};
  return session;
}

// A bias names tokens, which a client of this protocol never sees.
Options sampling_settings(SamplingOptions& sampling) {
  return bind_options(sampling, kSamplingFields).without({"logit_bias", "post_sampling_probs"});
}

Options input_settings(voice::ListeningOptions& listening) {
  return bind_options(listening, voice::kListeningFields).only({"echo_cancellation"});
}

Options detection_settings(voice::ListeningOptions& listening, const Json& detection) {
  const Options options = bind_options(listening, voice::kListeningFields).without({"echo_cancellation"});
  return detection["type"] == "semantic_vad" ? options : options.without({"eagerness"});
}

Json updated_session(Json session, const Field& change) {
  change.expect(change.json().is_object(), "an object");
  if (change["type"]) session["type"] = change["type"].one_of({"realtime", "transcription"});
  if (change["truncation"]) session["truncation"] = read_truncation(change["truncation"]);
  update_input(session["audio"]["input"], change["audio"]["input"]);
  return with_response_settings(std::move(session), change);
}

Json with_response_settings(Json session, const Field& change) {
  change["prompt"].forbid("there are no stored prompts here; send instructions");
  if (const Field field = change["instructions"]) session["instructions"] = field.text(kLongestText);
  if (const Field field = change["tools"]) session["tools"] = read_tools(field);
  if (const Field field = change["tool_choice"]) session["tool_choice"] = read_tool_choice(field);
  if (const Field field = change["parallel_tool_calls"]) session["parallel_tool_calls"] = field.boolean();
  if (const Field field = change["output_modalities"]) {
    field.expect(field.json() == Json::array({"audio"}) || field.json() == Json::array({"text"}),
                 R"(["audio"] or ["text"])");
    session["output_modalities"] = field.json();
  }
  if (const Field field = change["max_output_tokens"]) {
    session["max_output_tokens"] = field.json() == "inf" ? field.json() : Json(field.integer(1, 4096));
  }
  if (const Field field = change["reasoning"]["effort"]) {
    session["reasoning"] = {{"effort", field.one_of({"minimal", "low", "medium", "high", "xhigh"})}};
  }
  update_sampling(session, change);
  update_output(session["audio"]["output"], change["audio"]["output"]);
  return session;
}

bool only_transcribes(const Json& session) { return session["type"] == "transcription"; }

Json shown_session(Json session) {
  if (!only_transcribes(session)) return session;
  return {{"type", session["type"]},
          {"object", "realtime.transcription_session"},
          {"id", session["id"]},
          {"audio", {{"input", session["audio"]["input"]}}}};
}

}  // namespace myna::server::realtime
