#include "server/responses_api/routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "formats/excerpt.h"
#include "server/responses_api/response_writer.h"
#include "server/routes/paging.h"

namespace myna::server::responses_api {
namespace {

[[noreturn]] void refuse_unknown(std::string_view id) {
  throw ApiError(404, fmt::format("no response {} is stored", excerpt(id)), "response_not_found");
}

Response create(const Api& api, Store& store, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const bool is_streamed = fields["stream"].boolean_or(false);
  const auto model = api.runtime.language_model(fields["model"].text_or(""));
  ResponseRequest order = read_request(api, request, fields, *model, store);
  const std::vector prompts{chat_prompt(request, *model, order.chat)};

  const auto writer = std::make_shared<ResponseWriter>(request, *model, std::move(order), store);
  Texts started(api, request, model, prompts);
  if (!is_streamed) return json_response(writer->write_all(started, nullptr));
  return std::move(started).stream([writer](Texts& texts, EventStream& events) { writer->write_all(texts, &events); });
}

Response count_input_tokens(const Api& api, Store& store, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const auto model = api.runtime.language_model(fields["model"].text_or(""));
  const ResponseRequest order = read_request(api, request, fields, *model, store);
  const std::size_t count = count_prompt_tokens(request, *model, order.chat);
  return json_response({{"object", "response.input_tokens"}, {"input_tokens", count}});
}

Response list_input_items(const StoredResponse& response, const Request& request, const Field& query) {
  std::vector<Json> items;
  for (const auto& item : std::span(response.items).first(response.input_count))
    items.push_back(Json::parse(item.json));
  if (query["order"].one_of_or_first({"desc", "asc"}) == "desc") std::ranges::reverse(items);
  Json page = page_of(items, request, {.after = "after", .before = "before", .most = 100});
  page["object"] = "list";
  return json_response(page);
}

// The rest of the path is ID or ID/input_items.
Response retrieve(const Api& /*api*/, Store& store, const Request& request) {
  constexpr std::string_view kItems = "/input_items";
  const bool wants_items = request.rest.ends_with(kItems);
  const std::string id = request.rest.substr(0, request.rest.size() - (wants_items ? kItems.size() : 0));
  const auto response = store.find(request.owner, id);
  if (!response) refuse_unknown(id);

  const Json parameters = request.query;
  const Field query = Field::of_form(parameters);
  if (wants_items) return list_input_items(*response, request, query);
  if (query["stream"].boolean_or(false)) query["stream"].refuse_because("the events of a response are not stored");
  return {.content_type = "application/json", .body = response->json};
}

Response remove(const Api& /*api*/, Store& store, const Request& request) {
  if (!store.remove(request.owner, request.rest)) refuse_unknown(request.rest);
  return json_response({{"id", request.rest}, {"object", "response.deleted"}, {"deleted", true}});
}

}  // namespace

void add_routes(Routes& routes, const Api& api) {
  const auto store = std::make_shared<Store>(api.options.max_stored_responses, api.options.max_stored_bytes);
  const auto add = [&](const char* method, const char* path, Response (*handle)(const Api&, Store&, const Request&)) {
    routes.http.push_back({method, path, [&api, store, handle](const Request& in) { return handle(api, *store, in); }});
  };
  add("POST", "/v1/responses", create);
  add("POST", "/v1/responses/input_tokens", count_input_tokens);
  add("GET", "/v1/responses/*", retrieve);
  add("DELETE", "/v1/responses/*", remove);
  // As llama-server also has them.
  add("POST", "/responses", create);
  add("POST", "/responses/input_tokens", count_input_tokens);
}

}  // namespace myna::server::responses_api
