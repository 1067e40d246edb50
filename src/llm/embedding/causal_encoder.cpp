#include "llm/embedding/causal_encoder.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "llm/embedding/recipe.h"
#include "llm/models/architectures/architectures.h"

namespace myna {
namespace {

// The prompt that Qwen3's rerankers were trained with, in the form in which GGUF holds such a one.
constexpr std::string_view kQwenQuestion =
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the Instruct "
    "provided. Note that the answer can only be \"yes\" or \"no\".<|im_end|>\n<|im_start|>user\n<Instruct>: Given a "
    "web search query, retrieve relevant passages that answer the query\n<Query>: {query}\n<Document>: {document}"
    "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n";
constexpr const char* kQuestionKey = "tokenizer.chat_template.rerank";

// GGUF keeps the two rows of the output layer, and a folder that was made a classifier keeps their difference.
constexpr std::array kClassifiers{"cls.output", "score"};

Linear read_answers(const Weights& weights, const Checkpoint& checkpoint, int width) {
  for (const char* name : kClassifiers) {
    if (weights[name].has("weight")) return weights.linear(name, {width, weights[name].rows("weight", 2), Bias::none});
  }
  const Tokenizer tokenizer = checkpoint.read_tokenizer();
  const std::array answers{tokenizer.find("yes").value_or(-1), tokenizer.find("no").value_or(-1)};
  const char* name = weights.has("output.weight") ? "output" : "token_embd";
  const int rows = weights[name].rows("weight", ModelSettings::kMaxCount);
  require(std::ranges::min(answers) >= 0 && std::ranges::max(answers) < rows, "{} has no tokens for yes and no",
          checkpoint.file.name);
  return weights.joined_linear(width, {{name, rows, Bias::none, {2, [&](int row) { return answers[row]; }}}});
}

// 16-bit integers would decode the quantized weights of what may be a very large model.
Precision keeping_blocks(const ModelFile& file, Precision precision) {
  const auto is_in_blocks = [](const auto& tensor) { return is_quantized(tensor.second.type); };
  return precision == Precision::int16 && std::ranges::any_of(file.tensors, is_in_blocks) ? Precision::f16 : precision;
}

}  // namespace

bool CausalEncoder::runs(const Checkpoint& checkpoint, ModelRole role) {
  if (role == ModelRole::reranking) return checkpoint.architecture == "qwen3";
  constexpr auto kFamilies = std::to_array<std::string_view>({"qwen2", "qwen3", "llama", "mistral"});
  return std::ranges::count(kFamilies, checkpoint.architecture) > 0 && EmbeddingRecipe::names_pooling(checkpoint);
}

bool CausalEncoder::is_reranker(const Checkpoint& checkpoint) {
  const auto is_stored = [&](const char* name) {
    return checkpoint.file.tensors.contains(fmt::format("{}.weight", name));
  };
  return runs(checkpoint, ModelRole::reranking) && std::ranges::any_of(kClassifiers, is_stored);
}

Weights::Rename CausalEncoder::tensor_names(const Checkpoint& checkpoint) {
  return [&checkpoint, architecture = find_architecture(checkpoint)](const std::string& stored) {
    return tensor_name(checkpoint, architecture, stored);
  };
}

CausalEncoder::CausalEncoder(Ops& ops, const Checkpoint& checkpoint, Precision precision, ModelRole role)
    : cache_type_(precision == Precision::f32 ? CacheType::f32 : CacheType::f16) {
  const Architecture architecture = find_architecture(checkpoint);
  NetworkSource source = model_source(ops, checkpoint, architecture, keeping_blocks(checkpoint.file, precision));
  source.part.has_ends = false;
  network_ = architecture.build(source);
  const Weights& weights = source.weights;
  if (role == ModelRole::reranking) {
    answers_ = read_answers(weights.in(Precision::f32), checkpoint, width());
    read_question(checkpoint);
  }
  network_.embedding =
      weights.matrix("token_embd.weight", weights.rows("token_embd.weight", ModelSettings::kMaxCount), width());
  weights.require_all_used();
}

void CausalEncoder::read_question(const Checkpoint& checkpoint) {
  constexpr std::string_view kQuery = "{query}", kDocument = "{document}";
  const std::string_view question =
      checkpoint.file.has(kQuestionKey) ? std::string_view(checkpoint.file.string(kQuestionKey)) : kQwenQuestion;
  const std::size_t query = question.find(kQuery), document = question.find(kDocument, query);
  require(document != std::string_view::npos, "{}: its reranking prompt lacks {} and then {}", checkpoint.file.name,
          kQuery, kDocument);
  // sentence-transformers' files mark any model that answers yes or no, whose prompt is then its chat template.
  require(checkpoint.is_gguf() || !std::filesystem::exists(checkpoint.folder / "modules.json") ||
              checkpoint.read_tokenizer().chat_template(false).find("Judge whether the Document") != std::string::npos,
          "{}: its prompt is not that of Qwen3's reranker", checkpoint.file.name);
  before_query_ = question.substr(0, query);
  before_document_ = question.substr(query + kQuery.size(), document - query - kQuery.size());
  after_document_ = question.substr(document + kDocument.size());
}

Tensor CausalEncoder::hidden_states(Ops& ops, const TokenBatch& batch, WantedTokens wanted) const {
  int tokens = 0;
  for (const int length : batch.lengths) tokens += round_up(length, kPageTokens);
  std::vector texts(batch.lengths.size(), SequenceState(ops, network_.stack.state, {cache_type_, tokens}));
  StackBatch rows;
  for (std::size_t i = 0; i < texts.size(); ++i) rows.add(ops, texts[i], batch.lengths[i]);
  return ops.normalize(wanted_rows(ops, network_(ops, rows, batch.ids), batch, wanted), network_.final_norm);
}

// The end of the prompt stays, and a text that is too long loses what comes before that.
EncodedPair CausalEncoder::encode_pair(const Tokenizer& tokenizer, std::string_view query, std::string_view document,
                                       int max_tokens) const {
  const std::string text = fmt::format("{}{}{}{}", before_query_, query, before_document_, document);
  const std::array literal{ByteRange{before_query_.size(), before_query_.size() + query.size()},
                           ByteRange{text.size() - document.size(), text.size()}};
  std::vector<int> ids = tokenizer.encode(text, {.parse_special = true}, {literal});
  const std::vector<int> end = tokenizer.encode(after_document_, {.parse_special = true});
  require(std::ssize(end) < max_tokens, "the reranker reads {} tokens, too few for its own prompt", max_tokens);
  ids.resize(std::min(ids.size(), max_tokens - end.size()));
  ids.insert(ids.end(), end.begin(), end.end());
  return {ids, std::vector<int>(ids.size())};
}

Tensor CausalEncoder::scores(Ops& ops, const TokenBatch& batch) const {
  const Tensor logits = ops.linear(hidden_states(ops, batch, WantedTokens::last_of_each_text), answers_);
  if (logits.columns == 1) return logits;
  const auto [yes, no] = logits.split_columns<2>();
  ops.scale(no, -1);
  ops.add(yes, no);
  return yes;
}

}  // namespace myna
