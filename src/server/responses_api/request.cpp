#include "server/responses_api/request.h"

#include <fmt/format.h>

#include <algorithm>

#include <utility>

#include "server/responses_api/items.h"
#include "server/routes/generation.h"

namespace myna::server::responses_api {
namespace {

void refuse_what_myna_lacks(const Field& fields) {
  fields["background"].forbid_true("a response lasts only as long as its request; use stream");
  fields["prompt_cache_options"]["prewarm"].forbid_true("every prompt is cached, so ask for one token instead");
  fields["conversation"].forbid("use previous_response_id");
  fields["prompt"].forbid("no prompts are stored; use instructions");
  fields["personality"].forbid("use instructions");
  fields["context_management"].forbid("use truncation");
  fields["moderation"].forbid("no moderation model is served");
  fields["reasoning"]["mode"].one_of_or_first({"standard"});
  fields["reasoning"]["experimental"].forbid("use reasoning.effort");
}

Json read_tool(const Field& tool) {
  if (tool["type"].text() != "function") tool["type"].refuse_because("only tools of type function are supported");
  tool["defer_loading"].forbid_true("there is no tool search");
  tool["async"].forbid_true("the model waits for every call");
  return function_tool(tool, tool["parameters"]);
}

void read_format(const Field& format, ChatRequest& chat) {
  const std::string type = format["type"].one_of_or_first({"text", "json_object", "json_schema"});
  if (type == "json_object") chat.schema = {{"type", "object"}};
  if (type != "json_schema") return;
  format["schema"].expect(format["schema"].json().is_object(), "a JSON Schema");
  chat.schema = format["schema"].json();
}

// Keeps only the reasoning that has come since the user last spoke.
void drop_earlier_reasoning(Json& messages) {
  bool is_earlier = false;
  for (auto message = messages.rbegin(); message != messages.rend(); ++message) {
    is_earlier |= message->at("role") == "user";
    if (is_earlier) message->erase("reasoning_content");
  }
}

// A float would be written with the digits of a double, so that 0.7 became 0.699999988079071.
Json shortest(float value) { return Json::parse(fmt::to_string(value)).get<double>(); }

Json text_or_null(const Field& field) { return field ? Json(field.text()) : Json(); }

Json repeated_settings(const Field& fields, const ChatRequest& chat) {
  const auto given_or = [](const Field& field, const Json& otherwise) { return field ? field.json() : otherwise; };
  const Field metadata = fields["metadata"];
  metadata.expect(!metadata || (metadata.json().is_object() && std::ranges::all_of(metadata.json(), &Json::is_string)),
                  "an object of strings");
  const Field text = fields["text"];
  const Field reasoning = fields["reasoning"];
  return {{"background", false},
          {"instructions", fields["instructions"].json()},
          {"max_output_tokens", fields["max_output_tokens"].json()},
          {"metadata", given_or(metadata, Json::object())},
          {"parallel_tool_calls", chat.tool_choice.parallel},
          {"previous_response_id", fields["previous_response_id"].json()},
          {"prompt_cache_key", text_or_null(fields["prompt_cache_key"])},
          {"reasoning", {{"effort", reasoning["effort"].json()}, {"summary", reasoning["summary"].json()}}},
          {"safety_identifier", text_or_null(fields["safety_identifier"])},
          {"store", fields["store"].boolean_or(true)},
          {"temperature", shortest(chat.generation.sampling.temperature)},
          {"text",
           {{"format", given_or(text["format"], {{"type", "text"}})},
            {"verbosity", given_or(text["verbosity"], "medium")}}},
          {"tool_choice", given_or(fields["tool_choice"], "auto")},
          {"tools", given_or(fields["tools"], Json::array())},
          {"top_logprobs", std::max(0, chat.generation.top_log_probabilities)},
          {"top_p", shortest(chat.generation.sampling.top_p)},
          {"truncation", given_or(fields["truncation"], "disabled")},
          {"user", text_or_null(fields["user"])}};
}

}  // namespace

ResponseRequest read_request(const Api& api, const Request& request, const Field& fields,
                             const LoadedLanguageModel& model, const Store& store) {
  refuse_what_myna_lacks(fields);
  ResponseRequest order{.items = read_items(fields, store, request.owner),
                        .chat = begin_chat(api, request, fields, model)};
  ChatRequest& chat = order.chat;
  chat.truncate = fields["truncation"].one_of_or_first({"disabled", "auto"}) == "auto";
  chat.messages = chat_messages(fields["instructions"].text_or(""), order.items);
  fields["input"].expect(!chat.messages.empty(), "a string or an array of items");
  chat.continue_final_message = chat.continue_final_message.value_or(false);  // OpenAI begins a new turn.
  if (fields["n"].integer_or(1, 1, rule::kUnlimited) > 1) fields["n"].refuse_because("a response has one output");
  chat.stream_calls = true;
  chat.generation.max_tokens = fields["max_output_tokens"].integer_or(chat.generation.max_tokens, 1, rule::kUnlimited);
  for (const Field& tool : fields["tools"].elements(kMaxListed)) chat.tools.push_back(read_tool(tool));
  chat.tool_choice = read_tool_choice(fields);
  read_format(fields["text"]["format"], chat);
  read_verbosity(fields["text"]["verbosity"], model, chat);

  const std::vector<std::string> included = fields["include"].texts();
  const int alternatives = fields["top_logprobs"].integer_or(0, 0, kMaxAlternatives);
  if (alternatives > 0 || std::ranges::count(included, "message.output_text.logprobs") > 0) {
    chat.generation.top_log_probabilities = alternatives;
  }

  const Field reasoning = fields["reasoning"];
  read_effort(reasoning["effort"], chat);
  if (reasoning["context"].one_of_or_first({"auto", "current_turn", "all_turns"}) == "current_turn") {
    drop_earlier_reasoning(chat.messages);
  }
  order.reasoning = {.as_summary = reasoning["summary"] || reasoning["generate_summary"],
                     .is_packed = std::ranges::count(included, "reasoning.encrypted_content") > 0};
  order.settings = repeated_settings(fields, chat);
  return order;
}

}  // namespace myna::server::responses_api
