#include "server/routes/embedding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/excerpt.h"
#include "runtime/loaded_models.h"
#include "server/results.h"
#include "server/routes/prompts.h"
#include "text/base64.h"

namespace myna::server {
namespace {

void shorten(std::vector<float>& values, int dimensions) {
  if (std::ssize(values) == dimensions) return;
  values.resize(dimensions);
  normalize(values);
}

std::string as_base64(std::span<const float> values) {
  return to_base64({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

template <class Result>
std::vector<Result> gather(Task<std::vector<Result>> task, const Request& request) {
  std::vector<Result> all;
  Results results(std::move(task), request);
  while (auto some = results.next()) std::ranges::move(*some, std::back_inserter(all));
  return all;
}

int count_tokens(const auto& results) {
  int tokens = 0;
  for (const auto& result : results) tokens += result.tokens;
  return tokens;
}

Json usage_of(const auto& results) {
  return {{"prompt_tokens", count_tokens(results)}, {"total_tokens", count_tokens(results)}};
}

bool wants_base64(const Field& fields) {
  return fields["encoding_format"].one_of_or_first({"float", "base64"}) == "base64";
}

int wanted_dimensions(const Field& fields, const Embedder& model) {
  return fields["dimensions"].integer_or(model.dimensions(), 1, model.dimensions());
}

// A text may come as the ids of OpenAI's own vocabulary.
std::string read_input(const Api& api, const Field& input) {
  if (!input.json().is_array()) return input.text();
  for (const Json& id : input.json()) {
    if (!id.is_number_unsigned() || id >= OpenAiTokens::kCount)
      input.refuse_because(fmt::format("{} is no token id of cl100k_base", excerpt(to_text(id))));
  }
  return api.runtime.openai_tokens().decode(input.json().get<std::vector<int>>());
}

std::vector<std::string> read_documents(const Field& field) {
  field.expect(field.json().is_array(), "an array");
  std::vector<std::string> documents;
  for (const Json& document : field.json()) {
    const Json& text = document.contains("text") ? document["text"] : document;
    field.expect(text.is_string(), "strings, or objects with a text,");
    documents.push_back(text.get<std::string>());
  }
  check_texts(field, documents);
  return documents;
}

}  // namespace

void check_texts(const Field& field, std::span<const std::string> texts) {
  const auto is_long = [](const std::string& text) { return text.size() > kMaxTextBytes; };
  if (!texts.empty() && texts.size() <= kMaxTexts && std::ranges::none_of(texts, is_long)) return;
  field.refuse(fmt::format("1 to {} texts of at most {} kB", kMaxTexts, kMaxTextBytes >> 10));
}

void normalize(std::span<float> values) {
  const float length = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0F));
  for (float& value : values) value = length > 0 ? value / length : 0;
}

std::vector<Embedding> compute_embeddings(const Api& api, const Request& request, std::shared_ptr<LoadedEmbedder> model,
                                          std::vector<EmbeddingInput> inputs) {
  std::vector<Embedding> embeddings =
      gather(start_embedding(api.runtime.scheduler(), std::move(model), std::move(inputs)), request);
  api.metrics.embedded_tokens += count_tokens(embeddings);
  return embeddings;
}

Response embeddings_response(const Request& request, const Field& fields, const LoadedEmbedder& model,
                             std::vector<Embedding> embeddings) {
  const bool is_base64 = wants_base64(fields);
  const int dimensions = wanted_dimensions(fields, model.model);
  Json data = Json::array();
  for (Embedding& embedding : embeddings) {
    shorten(embedding.values, dimensions);
    data.push_back({{"object", "embedding"},
                    {"index", data.size()},
                    {"embedding", is_base64 ? Json(as_base64(embedding.values)) : Json(embedding.values)}});
    if (embedding.truncated) data.back()["truncated"] = true;
  }
  return json_response(with_warnings(
      {{"object", "list"}, {"model", model.name}, {"usage", usage_of(embeddings)}, {"data", std::move(data)}},
      request));
}

Response embed(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  std::vector<std::string> texts;
  for (const Field& input : listed_texts(fields["input"], kMaxTexts)) texts.push_back(read_input(api, input));
  check_texts(fields["input"], texts);
  wants_base64(fields);  // A mistake is refused before the work.
  const auto model = api.runtime.embedder(fields["model"].text_or(""));
  wanted_dimensions(fields, model->model);
  return embeddings_response(request, fields, *model,
                             compute_embeddings(api, request, model, {texts.begin(), texts.end()}));
}

// As Cohere's and Jina's, or with `texts` as Text Embeddings Inference's. llama-server's scores are the logits.
Response rerank(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const std::string& query = fields["query"].text();
  check_texts(fields["query"], {&query, 1});
  const bool has_texts = fields["texts"] && !fields["documents"];
  const std::vector<std::string> documents = read_documents(fields[has_texts ? "texts" : "documents"]);
  const std::size_t wanted = fields["top_n"].integer_or(kMaxTexts, 1, std::numeric_limits<int>::max());
  const bool with_documents = fields[has_texts ? "return_text" : "return_documents"].boolean_or(false);
  const auto model = api.runtime.reranker(fields["model"].text_or(""));

  const std::vector<Relevance> scores =
      gather(start_reranking(api.runtime.scheduler(), model, query, documents), request);
  api.metrics.embedded_tokens += count_tokens(scores);
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&scores](std::size_t index) { return std::pair(-scores[index].score, index); });
  order.resize(std::min(wanted, order.size()));

  Json results = Json::array();
  for (const std::size_t index : order) {
    const double logit = scores[index].score;
    const double score = request.protocol == Protocol::llama_server ? logit : 1 / (1 + std::exp(-logit));
    results.push_back({{"index", index}, {has_texts ? "score" : "relevance_score", score}, {"logit", logit}});
    if (with_documents && has_texts) results.back()["text"] = documents[index];
    if (with_documents && !has_texts) results.back()["document"] = {{"text", documents[index]}};
    if (scores[index].truncated) results.back()["truncated"] = true;
  }
  if (has_texts) return json_response(results);
  return json_response(with_warnings(
      {{"object", "list"}, {"model", model->name}, {"usage", usage_of(scores)}, {"results", std::move(results)}},
      request));
}

}  // namespace myna::server
