#include "server/routes/embedding.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "runtime/loaded_models.h"
#include "server/api_error.h"
#include "server/llama/routes.h"
#include "server/llama/state.h"
#include "server/routes/generation.h"
#include "server/routes/prompts.h"

namespace myna::server::llama {
namespace {

// Besides the forms of a prompt, an input may be {"content": [...]} with the parts of a chat's message.
EmbeddingInput read_input(const Field& given, const Tokenizer& tokenizer) {
  if (given.has("content")) {
    std::string text;
    for (const Field& part : given["content"].elements(kMaxTexts)) {
      part["type"].one_of({"text"});
      text += part["text"].text(kMaxTextBytes - text.size());
    }
    return text;
  }
  const Field input = unwrapped(given);
  if (input.json().is_string()) return input.text(kMaxTextBytes);
  return read_tokens(input, tokenizer, {.add_special = true, .parse_special = true});
}

// Divides by the p-norm for a p above 0. With 0 the values fill 16 bits, and with -1 they stay.
void divide_by_norm(std::span<float> values, int p) {
  constexpr double kLargestInteger = 32760;
  double largest = 0, sum = 0;
  for (const float value : values) largest = std::max<double>(largest, std::abs(value));
  if (p < 0 || largest == 0) return;
  for (const float value : values) sum += std::pow(std::abs(value) / largest, p);
  const double divisor = largest * (p == 0 ? 1 / kLargestInteger : std::pow(sum, 1.0 / p));
  for (float& value : values) value = static_cast<float>(value / divisor);
}

// Each text has a list of vectors, which holds only one if they are pooled.
Json own_answer(std::span<const Embedding> embeddings, int width) {
  Json answer = Json::array();
  for (const Embedding& embedding : embeddings) {
    Json vectors = Json::array();
    for (auto row = embedding.values.begin(); row != embedding.values.end(); row += width)
      vectors.push_back(std::vector(row, row + width));
    answer.push_back({{"index", answer.size()}, {"embedding", std::move(vectors)}});
  }
  return answer;
}

}  // namespace

Response embed(const Api& api, const Request& request) {
  constexpr std::size_t kMaxUnpooledTexts = 32;  // Each may have hundreds of vectors.
  const Json body = parse_object(request.body);
  const Field fields(body);
  const Field given = fields[fields["content"] && !fields["input"] ? "content" : "input"];
  const bool is_openai = request.path.starts_with("/v1/") && fields["input"];
  const auto model = api.runtime.embedder(fields["model"].text_or(""));
  const bool is_pooled = model->spec.recipe.pooling != Pooling::none;
  require(is_pooled || !is_openai, "the pooling none gives a vector for each token, so use /embeddings");
  const int norm =
      fields["embd_normalize"].integer_or(extras_of(api, model->spec).embedding_norm, -1, rule::kUnlimited);
  if (norm < 0 && model->spec.recipe.normalize != false)
    fields["embd_normalize"].forbid("under myna serve, the model's own recipe may have normalized its vectors");

  auto turn = turn_to_tokenize(request);
  std::vector<EmbeddingInput> inputs;
  for (const Field& input : listed_texts(given, is_pooled ? kMaxTexts : kMaxUnpooledTexts))
    inputs.push_back(read_input(input, model->model.tokenizer()));
  turn = {};
  std::vector<Embedding> embeddings = compute_embeddings(api, request, model, std::move(inputs));
  for (Embedding& embedding : embeddings) {
    require(!embedding.truncated, "input is too large to process: the model reads {} tokens", embedding.tokens);
    if (is_pooled) divide_by_norm(embedding.values, norm);
  }
  if (is_openai) return embeddings_response(request, fields, *model, std::move(embeddings));
  return json_response(own_answer(embeddings, model->model.dimensions()));
}

}  // namespace myna::server::llama
