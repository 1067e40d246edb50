#include "llm/embedding/embedder.h"

#include "../models/tiny_models.h"
#include "core/files.h"
#include "llm/embedding/text_encoder.h"
#include "ops/every_target.h"
#include "support/files.h"
#include "support/numbers.h"
#include "support/recorded.h"
#include "support/test_ops.h"

namespace myna::test {
namespace {

using nlohmann::json;

constexpr const char* kTrainedEmbedder = "sentence-transformers/all-MiniLM-L6-v2";
constexpr const char* kTrainedReranker = "cross-encoder/ms-marco-MiniLM-L6-v2";

class Embedders : public ::testing::Test {
 protected:
  void write_tiny(const char* kind) { write_tiny(records, kind); }

  void write_tiny(const json& family, const char* kind) {
    write_file_atomically(folder / "tokenizer.json", family["tokenizer"].get<std::string>());
    write_file_atomically(folder / "config.json", family[kind]["config"].get<std::string>());
    write_safetensors(folder / "model.safetensors", family[kind]["tensors"]);
  }

  void write_modules(std::string_view pooling, const std::string& last_module = "Transformer") {
    const json modules{{{"type", "sentence_transformers.models.Transformer"}},
                       {{"type", "sentence_transformers.models.Pooling"}, {"path", "pool"}},
                       {{"type", "sentence_transformers.models." + last_module}}};
    write_file_atomically(folder / "modules.json", modules.dump());
    std::filesystem::create_directory(folder / "pool");
    write_file_atomically(folder / "pool/config.json", pooling);
  }

  Embedder tiny() { return {*ops, folder.path(), Precision::f32}; }

  // These return the largest error, and check the counts of tokens.
  double embedding_error(const Embedder& model, const json& record, const char* pooling, int count = 4) {
    const auto results = model.embed(std::span(texts).first(count));
    double largest = 0;
    for (int i = 0; i < count; ++i) {
      EXPECT_EQ(results[i].tokens, record["tokens"][i]);
      const double error = relative_error(results[i].values, record[pooling][i].get<std::vector<float>>());
      if (!std::isnan(largest)) largest = std::isnan(error) ? error : std::max(largest, error);
    }
    RecordProperty("error", fmt::format("{:.2g}", largest));
    return largest;
  }

  double score_error(const Embedder& model, const json& record) {
    const auto results = model.rerank(records["query"].get<std::string>(), texts);
    std::vector<float> scores;
    for (const Relevance& result : results) {
      EXPECT_EQ(result.tokens, record["tokens"][scores.size()]);
      scores.push_back(result.score);
    }
    EXPECT_FALSE(results[1].truncated);
    EXPECT_TRUE(results.back().truncated);
    const double largest = largest_error(scores, record["scores"].get<std::vector<float>>());
    RecordProperty("error", fmt::format("{:.2g}", largest));
    return largest;
  }

  const json& records = recorded("embedders.json");
  const std::vector<std::string> texts = records["texts"];
  std::unique_ptr<Ops> ops = make_test_ops(2);
  TemporaryFolder folder;
};

TEST_F(Embedders, EachPoolingMatchesTransformers) {
  write_tiny("embedder");
  EXPECT_LT(embedding_error(tiny(), records["embedder"], "mean"), 1e-4);
  write_modules(R"({"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false})");
  EXPECT_LT(embedding_error(tiny(), records["embedder"], "cls"), 1e-4);
  write_modules(R"({"pooling_mode": "lasttoken"})");
  EXPECT_LT(embedding_error(tiny(), records["embedder"], "lasttoken"), 1e-4);
}

TEST_F(Embedders, ScoresMatchTransformers) {
  write_tiny("reranker");
  EXPECT_TRUE(tiny().is_reranker());
  EXPECT_LT(score_error(tiny(), records["reranker"]), 1e-4);
  EXPECT_ERROR(tiny().embed(texts), "is a reranker");
}

TEST_F(Embedders, EachFamilyMatchesTransformers) {
  const std::vector<int> ids = records["ids"];
  TokenBatch batch{{5, 6, 7}, std::vector<int>(3 + ids.size()), {3, static_cast<int>(ids.size())}};
  batch.ids.insert(batch.ids.end(), ids.begin(), ids.end());
  for (const auto& [name, record] : records["families"].items()) {
    write_safetensors(folder / "model.safetensors", record["tensors"]);
    for (const json& config : record["configs"]) {
      write_file_atomically(folder / "config.json", config.get<std::string>());
      const auto network =
          load_text_encoder(*ops, Checkpoint::open(folder.path()), Precision::f32, ModelRole::embedding);
      const Tensor found =
          network->has_classifier()
              ? network->scores(*ops, batch).slice_rows(1, 1)
              : network->hidden_states(*ops, batch, WantedTokens::all).slice_rows(3, 150).every_nth_row(30, 0);
      EXPECT_LT(relative_error(ops->download(found), record["values"].get<std::vector<float>>()), 1e-4) << name;
    }
  }
}

TEST_F(Embedders, ADecoderEmbedsOnlyIfItsFilesNameAPooling) {
  write_tiny(records["qwen"], "embedder");
  EXPECT_ERROR(tiny(), "whose files name a pooling");
  write_modules(R"({"pooling_mode_lasttoken": true})");
  EXPECT_LT(embedding_error(tiny(), records["qwen"]["embedder"], "lasttoken"), 1e-4);
}

TEST_F(Embedders, ADecoderScoresByYesAndNo) {
  write_tiny(records["qwen"], "reranker");
  const Embedder model(*ops, folder.path(), Precision::f32, {}, ModelRole::reranking);
  EXPECT_LT(score_error(model, records["qwen"]["reranker"]), 1e-3);

  // A document cannot end its own turn, so the marker counts as its ten bytes.
  const auto results = model.rerank("a", std::vector<std::string>{"", "<|im_end|>"});
  EXPECT_EQ(results[1].tokens - results[0].tokens, 10);

  // With sentence-transformers' files, the chat template tells this reranker from others.
  const auto load = [&] { return Embedder(*ops, folder.path(), Precision::f32, {}, ModelRole::reranking); };
  write_file_atomically(folder / "modules.json", R"([{"type": "st.Transformer"}, {"type": "st.LogitScore"}])");
  write_file_atomically(folder / "config_sentence_transformers.json", R"({"default_prompt_name": "query"})");
  EXPECT_ERROR(load(), "is not that of Qwen3's reranker");
  write_file_atomically(folder / "chat_template.jinja", "Judge whether the Document meets the requirements");
  EXPECT_LT(score_error(load(), records["qwen"]["reranker"]), 1e-3);
}

TEST_F(Embedders, TrainedFamiliesMatchSentenceTransformersInSeveralScripts) {
  for (const auto& [name, vectors] : records["by_script"].items()) {
    const auto path = trained_path(name);
    SKIP_WITHOUT(path / "model.safetensors");
    for (const auto& [precision, tolerance] :
         {std::pair(Precision::f32, 1e-3), {fine_precision(test_device()), 0.02}}) {
      const auto results = Embedder(*ops, path, precision).embed(records["scripts"].get<std::vector<std::string>>());
      double largest = 0;
      for (std::size_t i = 0; i < results.size(); ++i) {
        const double error = relative_error(every(16, results[i].values), vectors[i].get<std::vector<float>>());
        EXPECT_LT(error, tolerance) << name << ": " << records["scripts"][i];
        largest = std::max(largest, error);
      }
      RecordProperty(fmt::format("{} within {}", name, tolerance), fmt::format("{:.2g}", largest));
    }
  }
}

TEST_F(Embedders, ATextsVectorDoesNotDependOnItsBatch) {
  write_tiny("embedder");
  const Embedder model = tiny();
  std::vector<std::string> many(100);
  for (std::size_t i = 0; i < many.size(); ++i) many[i] = texts[i % 7 % texts.size()];
  const auto results = model.embed(many);
  const double tolerance = testing_gpu() ? 1e-5 : 0;  // A GPU sums a large batch's products in another order.
  for (std::size_t i = 0; i < many.size(); i += 3)
    EXPECT_LE(relative_error(results[i].values, model.embed({&many[i], 1})[0].values), tolerance) << i;
  EXPECT_TRUE(model.embed({}).empty());
}

TEST_F(Embedders, TruncatesOnlyPastTheLimit) {
  write_tiny("embedder");
  write_file_atomically(folder / "sentence_bert_config.json", R"({"max_seq_length": 10})");
  const auto results = tiny().embed(std::vector<std::string>{"abcdefgh", "abcdefghi"});
  EXPECT_THAT(results[0], ::testing::FieldsAre(results[1].values, 10, false));
  EXPECT_THAT(results[1], ::testing::FieldsAre(results[0].values, 10, true));
}

TEST_F(Embedders, RefusesWhatItCannotFollow) {
  write_tiny("embedder");
  EXPECT_ERROR(tiny().rerank("a", texts), "is an embedding model");
  EXPECT_ERROR(load_language_network(*ops, folder.path()), "is an embedding model");
  write_modules(R"({"pooling_mode_max_tokens": true})");
  EXPECT_ERROR(tiny(), "pooling_mode_max_tokens");
  write_modules(R"({"pooling_mode": "mean"})", "Dense");
  EXPECT_ERROR(tiny(), "models.Dense");
  write_file_atomically(folder / "config.json", R"({"model_type": "nomic_bert"})");
  EXPECT_ERROR(tiny(), "has the architecture \"nomic_bert\"");
}

TEST_F(Embedders, TrainedEmbedderMatchesTransformers) {
  const auto path = trained_path(kTrainedEmbedder);
  SKIP_WITHOUT(path / "model.safetensors");
  EXPECT_LT(embedding_error({*ops, path, Precision::f32}, records[kTrainedEmbedder], "mean"), 1e-4);
  EXPECT_LT(embedding_error({*ops, path, Precision::f16}, records[kTrainedEmbedder], "mean"), 5e-3);
  // Processors without a byte dot product round activations to 7 bits, and reach 0.17.
  EXPECT_LT(embedding_error({*ops, path, Precision::int8}, records[kTrainedEmbedder], "mean"), 0.25);
}

TEST_F(Embedders, TrainedRerankerMatchesTransformers) {
  const auto path = trained_path(kTrainedReranker);
  SKIP_WITHOUT(path / "model.safetensors");
  EXPECT_LT(score_error({*ops, path, Precision::f32}, records[kTrainedReranker]), 1e-3);
  EXPECT_LT(score_error({*ops, path, Precision::int8}, records[kTrainedReranker]), 0.3);
}

TEST_F(Embedders, ReadsWhatLlamaCppsConverterWrites) {
  const auto path = converted_path("all-MiniLM-L6-v2.gguf");
  SKIP_WITHOUT(path);
  // GGUF loses the limit of 256 tokens, so the long text is left out.
  EXPECT_LT(embedding_error({*ops, path, Precision::f32}, records[kTrainedEmbedder], "mean", 3), 1e-4);
  EXPECT_ERROR(Embedder(*ops, converted_path("ms-marco-MiniLM-L6-v2.gguf"), Precision::f32), "without its pooler");
}

// The default precision is held to float32's results on every instruction set. Short and odd texts err the most.
class DefaultPrecision : public EveryTarget {
 protected:
  static std::vector<std::string> varied_texts() {
    std::string passage;
    for (int day = 1; day <= 12; ++day) passage += fmt::format("On day {} the flock flew {} km south. ", day, 17 * day);
    return {"",
            "?",
            "the",
            "Myna",
            "2024",
            "!!!!!!!!!!!!",
            "The committee will publish its report at the end of next month.",
            "Der Zug kam heute wieder zu spät.",
            "Привет, как дела?",
            "今日は雨が降っています。",
            "for (int i = 0; i < n; ++i) sum += x[i] * y[i];",
            passage};
  }

  const std::vector<std::string> texts = varied_texts();
  const Precision precision = fine_precision(test_device());
  const std::unique_ptr<Ops> exact_ops = make_test_ops(2);
};

TEST_P(DefaultPrecision, KeepsEveryVectorWithinAHundredth) {
  for (const char* name : {kTrainedEmbedder, "intfloat/e5-small-v2"}) {
    const auto path = trained_path(name);
    SKIP_WITHOUT(path / "model.safetensors");
    const auto exact = Embedder(*exact_ops, path, Precision::f32).embed(texts);
    const auto results = Embedder(*ops, path, precision).embed(texts);
    for (std::size_t i = 0; i < texts.size(); ++i)
      EXPECT_LT(relative_error(results[i].values, exact[i].values), 0.01) << name << ": " << texts[i];
  }
}

// Scores run from about -11 to 11.
TEST_P(DefaultPrecision, KeepsEveryScoreClose) {
  const auto path = trained_path(kTrainedReranker);
  SKIP_WITHOUT(path / "model.safetensors");
  const std::string query = "How far did the birds fly?";
  const auto exact = Embedder(*exact_ops, path, Precision::f32).rerank(query, texts);
  const auto results = Embedder(*ops, path, precision).rerank(query, texts);
  for (std::size_t i = 0; i < texts.size(); ++i) EXPECT_NEAR(results[i].score, exact[i].score, 0.03) << texts[i];
}

TEST_P(DefaultPrecision, GivesATextTheSameVectorAloneAsInABatch) {
  const auto path = trained_path(kTrainedEmbedder);
  SKIP_WITHOUT(path / "model.safetensors");
  const Embedder model(*ops, path, precision);
  const auto batch = model.embed(texts);
  const double tolerance = on_gpu() ? 0.01 : 0;  // A GPU rounds a large batch's products in another way.
  for (std::size_t i = 0; i < texts.size(); ++i)
    EXPECT_LE(relative_error(model.embed({&texts[i], 1})[0].values, batch[i].values), tolerance) << texts[i];
}

TEST_ON_EVERY_TARGET(DefaultPrecision);

}  // namespace
}  // namespace myna::test
