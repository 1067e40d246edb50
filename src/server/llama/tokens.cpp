#include <utility>

#include "runtime/loaded_models.h"
#include "server/llama/routes.h"
#include "server/llama/state.h"
#include "server/routes/generation.h"
#include "server/routes/prompts.h"
#include "text/utf8.h"

namespace myna::server::llama {
namespace {

Tokenizer tokenizer_of(const Api& api, const Field& fields) {
  const auto loaded = api.runtime.for_client(choose_text_model(api, fields["model"].text_or("")));
  if (const auto* embedder = dynamic_cast<const LoadedEmbedder*>(loaded.get())) return embedder->model.tokenizer();
  return dynamic_cast<const LoadedLanguageModel&>(*loaded).model.tokenizer;
}

// Making a JSON value of each id would take half as long as tokenizing did.
Response list_of_ids(std::span<const int> ids) {
  std::string body = R"({"tokens":[)";
  for (const int id : ids) {
    const fmt::format_int digits(id);
    body.append(digits.data(), digits.size()) += ',';
  }
  if (!ids.empty()) body.pop_back();
  return {.content_type = "application/json", .body = std::move(body += "]}")};
}

}  // namespace

Response tokenize(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const EncodeOptions options{.add_special = fields["add_special"].boolean_or(false),
                              .parse_special = fields["parse_special"].boolean_or(true)};
  const Tokenizer tokenizer = tokenizer_of(api, fields);
  const auto turn = turn_to_tokenize(request);
  const std::vector<int> ids = read_tokens(fields["content"], tokenizer, options);
  if (!fields["with_pieces"].boolean_or(false)) return list_of_ids(ids);

  Json tokens = Json::array();
  for (const int id : ids) {
    const std::string& piece = tokenizer.pieces()[id];
    const std::vector<unsigned char> bytes(piece.begin(), piece.end());
    tokens.push_back({{"id", id}, {"piece", is_valid_utf8(piece) ? Json(piece) : Json(bytes)}});
  }
  return json_response({{"tokens", std::move(tokens)}});
}

Response detokenize(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const Tokenizer tokenizer = tokenizer_of(api, fields);
  const Field given = fields["tokens"];
  given.expect(!given || given.json().is_array(), "an array");
  const auto turn = turn_to_tokenize(request);
  std::string text;  // Joined as they are, since a client may ask for one token at a time.
  for (const int id : given ? read_tokens(given, tokenizer, {}) : std::vector<int>()) text += tokenizer.pieces()[id];
  return json_response({{"content", std::move(text)}});
}

}  // namespace myna::server::llama
