#include "server/routes/embedding.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "runtime/loaded_models.h"
#include "server/ollama/keep_alive.h"
#include "server/ollama/request.h"
#include "server/ollama/routes.h"
#include "server/responses.h"

namespace myna::server::ollama {
namespace {

using Clock = std::chrono::steady_clock;

std::shared_ptr<LoadedEmbedder> load(const Api& api, const Field& fields) {
  const KeepAlive keep_alive(fields);
  auto model = api.runtime.embedder(fields["model"].text_or(""));
  keep_alive.apply(api.runtime, model->spec);
  return model;
}

// None for an empty string or list, which only loads the model.
std::vector<Embedding> embed_texts(const Api& api, const Request& request, const Field& fields, const Field& input,
                                   const std::shared_ptr<LoadedEmbedder>& model) {
  if (input.json().empty() || (input.json().is_string() && input.text().empty())) return {};
  const std::vector<std::string> texts = input.texts();
  check_texts(input, texts);
  const bool may_truncate = fields["truncate"].boolean_or(true);
  const int context = read_context(fields, model->model.max_tokens());
  std::vector<Embedding> embeddings = compute_embeddings(api, request, model, {texts.begin(), texts.end()});
  for (const Embedding& embedding : embeddings) {
    if (embedding.truncated && !may_truncate) input.refuse_because("the input length exceeds the context length");
    if (embedding.tokens <= context) continue;
    fields["options"]["num_ctx"].refuse_because(
        fmt::format("a text has {} tokens, and texts are only ever cut at the model's own limit", embedding.tokens));
  }
  return embeddings;
}

}  // namespace

Response embed(const Api& api, const Request& request) {
  const Clock::time_point start = Clock::now();
  const auto elapsed = [start] { return std::chrono::nanoseconds(Clock::now() - start).count(); };
  const Json body = parse_object(request.body);
  const Field fields(body);
  const auto model = load(api, fields);
  const auto load_time = elapsed();
  const int width = model->model.dimensions();
  const int wanted = fields["dimensions"].integer_or(0, 0, width);

  Json vectors = Json::array();
  int tokens = 0;
  for (Embedding& embedding : embed_texts(api, request, fields, fields["input"], model)) {
    embedding.values.resize(wanted == 0 ? width : wanted);
    normalize(embedding.values);
    vectors.push_back(embedding.values);
    tokens += embedding.tokens;
  }
  return json_response(with_warnings({{"model", fields["model"].text_or(model->name.c_str())},
                                      {"embeddings", std::move(vectors)},
                                      {"total_duration", elapsed()},
                                      {"load_duration", load_time},
                                      {"prompt_eval_count", tokens}},
                                     request));
}

Response embed_one(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const Field prompt = fields["prompt"];
  prompt.expect(!prompt || prompt.json().is_string(), "a string");
  const std::vector<Embedding> embeddings = embed_texts(api, request, fields, prompt, load(api, fields));
  return json_response(
      with_warnings({{"embedding", embeddings.empty() ? std::vector<float>() : embeddings.front().values}}, request));
}

}  // namespace myna::server::ollama
