#include "server/anthropic/routes.h"

#include <functional>
#include <utility>
#include <vector>

#include "server/anthropic/message_writer.h"
#include "server/anthropic/request.h"
#include "server/routes/paging.h"

namespace myna::server::anthropic {
namespace {

Response create_message(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const bool is_streamed = fields["stream"].boolean_or(false);
  const bool hides_thinking = fields["thinking"]["display"].one_of_or_first({"summarized", "omitted"}) == "omitted";
  const auto model = api.runtime.language_model(fields["model"].text_or(""));
  const std::vector prompts{chat_prompt(request, *model, read_request(api, request, fields, *model))};

  MessageWriter writer(request, model->name, hides_thinking);
  Texts started(api, request, model, prompts);
  if (!is_streamed) return json_response(writer.write_all(started, nullptr));
  return std::move(started).stream(
      [writer](Texts& texts, EventStream& events) mutable { writer.write_all(texts, &events); });
}

Response count_tokens(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const auto model = api.runtime.language_model(fields["model"].text_or(""));
  const ChatRequest chat = read_request(api, request, fields, *model);
  return json_response({{"input_tokens", count_prompt_tokens(request, *model, chat)}});
}

// Anthropic gives the epoch for a date that it does not know.
Json model_json(const ModelSpec& model) {
  return {{"type", "model"},
          {"id", model.alias},
          {"display_name", model.alias},
          {"created_at", utc_text({})},
          {"lifecycle", "active"}};
}

}  // namespace

void add_routes(Routes& routes, const Api& api) {
  routes.http.push_back({"POST", "/v1/messages", std::bind_front(create_message, std::cref(api)), Protocol::anthropic});
  routes.http.push_back(
      {"POST", "/v1/messages/count_tokens", std::bind_front(count_tokens, std::cref(api)), Protocol::anthropic});
}

Response list_models(const Api& api, const Request& request) {
  std::vector<Json> models;
  for (const ModelSpec& model : api.runtime.catalog().models()) {
    if (model.role == ModelRole::language) models.push_back(model_json(model));
  }
  return json_response(page_of(models, request, {.after = "after_id", .before = "before_id", .most = 1000}));
}

Response describe_model(const Api& api, const Request& request) {
  return json_response(model_json(api.runtime.catalog().choose(ModelRole::language, request.rest)));
}

}  // namespace myna::server::anthropic
