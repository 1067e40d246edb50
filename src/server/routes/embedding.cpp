#include "runtime/jobs/embedding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/loaded_models.h"
#include "server/base64.h"
#include "server/field.h"
#include "server/results.h"
#include "server/routes/api.h"

namespace myna::server {
namespace {

constexpr std::size_t kMaxTexts = 2048;           // As OpenAI's.
constexpr std::size_t kMaxTextBytes = 256 << 10;  // Tokenizing one is a single step of the scheduler.

void check_texts(const Field& field, std::span<const std::string> texts) {
  const auto is_long = [](const std::string& text) { return text.size() > kMaxTextBytes; };
  if (!texts.empty() && texts.size() <= kMaxTexts && std::ranges::none_of(texts, is_long)) return;
  field.refuse(fmt::format("1 to {} texts of at most {} kB", kMaxTexts, kMaxTextBytes >> 10));
}

void shorten(std::vector<float>& values, int dimensions) {
  if (std::ssize(values) == dimensions) return;
  values.resize(dimensions);
  const float length = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0F));
  for (float& value : values) value = length > 0 ? value / length : 0;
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

Json count_tokens(Metrics& metrics, const auto& results) {
  int tokens = 0;
  for (const auto& result : results) tokens += result.tokens;
  metrics.embedded_tokens += tokens;
  return {{"prompt_tokens", tokens}, {"total_tokens", tokens}};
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

Response embed(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  std::vector<std::string> texts = fields["input"].texts();
  check_texts(fields["input"], texts);
  const bool is_base64 = fields["encoding_format"].one_of_or_first({"float", "base64"}) == "base64";
  const auto model = api.runtime.embedder(fields["model"].text_or(""));
  const int width = model->model.dimensions();
  const int dimensions = fields["dimensions"].integer_or(width, 1, width);

  std::vector<Embedding> embeddings =
      gather(start_embedding(api.runtime.scheduler(), model, std::move(texts)), request);
  Json data = Json::array();
  for (Embedding& embedding : embeddings) {
    shorten(embedding.values, dimensions);
    data.push_back({{"object", "embedding"},
                    {"index", data.size()},
                    {"embedding", is_base64 ? Json(as_base64(embedding.values)) : Json(embedding.values)}});
    if (embedding.truncated) data.back()["truncated"] = true;
  }
  return json_response(with_warnings({{"object", "list"},
                                      {"model", model->name},
                                      {"usage", count_tokens(api.metrics, embeddings)},
                                      {"data", std::move(data)}},
                                     request));
}

// As Cohere's and Jina's.
Response rerank(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const std::string& query = fields["query"].text();
  check_texts(fields["query"], {&query, 1});
  const std::vector<std::string> documents = read_documents(fields["documents"]);
  const std::size_t wanted = fields["top_n"].integer_or(kMaxTexts, 1, std::numeric_limits<int>::max());
  const bool with_documents = fields["return_documents"].boolean_or(false);
  const auto model = api.runtime.reranker(fields["model"].text_or(""));

  const std::vector<Relevance> scores =
      gather(start_reranking(api.runtime.scheduler(), model, query, documents), request);
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&scores](std::size_t index) { return std::pair(-scores[index].score, index); });
  order.resize(std::min(wanted, order.size()));

  Json results = Json::array();
  for (const std::size_t index : order) {
    const double logit = scores[index].score;
    results.push_back({{"index", index}, {"relevance_score", 1 / (1 + std::exp(-logit))}, {"logit", logit}});
    if (with_documents) results.back()["document"] = {{"text", documents[index]}};
    if (scores[index].truncated) results.back()["truncated"] = true;
  }
  return json_response(with_warnings({{"object", "list"},
                                      {"model", model->name},
                                      {"usage", count_tokens(api.metrics, scores)},
                                      {"results", std::move(results)}},
                                     request));
}

}  // namespace myna::server
