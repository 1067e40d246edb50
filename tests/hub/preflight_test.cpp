#include <algorithm>

#include "hub/mock_hub.h"
#include "hub/model_names.h"
#include "hub/model_stubs.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Files folder_of(const std::string& config, const std::string& embedding = "model.embed_tokens.weight") {
  return {
      {"config.json", config}, {"tokenizer.json", kStubTokenizer}, {"model.safetensors", stub_safetensors(embedding)}};
}

std::string gguf_with_q8_k_tensor(const Metadata& metadata) {
  StoredTensor tensor = stub_tensor();
  tensor.type = static_cast<ElementType>(15);  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)
  return gguf_file(metadata, {{"blk.0.ffn_up.weight", tensor}});
}

class Preflight : public HubTest {
 protected:
  Preflight() {
    settings_.on_notice = [this](std::string_view line) { notices_.emplace_back(line); };
    settings_.on_progress = [this](const DownloadProgress& progress) {
      has_fetched_weights_ |= !progress.file.ends_with(".json");
    };
  }

  fs::path find(const Files& files, ModelRole role, const std::string& suffix = "") {
    fs::remove_all(settings_.cache);
    has_fetched_weights_ = false;
    hub_.publish("me/model", files);
    return resolve_model(role, "me/model" + suffix, settings_);
  }

  void expect_refusal(const Files& files, ModelRole role, const std::string& reason, const std::string& suffix = "") {
    EXPECT_ERROR(find(files, role, suffix), reason);
    EXPECT_FALSE(has_fetched_weights_) << reason;
    EXPECT_THAT(cached_models(settings_), IsEmpty());
  }

  std::vector<std::string> notices_;
  bool has_fetched_weights_ = false;
};

TEST_F(Preflight, RefusesAFolderBeforeItsWeights) {
  using enum ModelRole;
  expect_refusal(folder_of(stub_config("jamba")), language, "architecture \"jamba\", expected one of");
  expect_refusal(folder_of(stub_config("bert")), language, "is an embedding model");
  expect_refusal(folder_of(stub_config("llama")), embedding, "expected bert");
  expect_refusal(folder_of(stub_config("nomic_bert")), reranking, "expected bert");
  expect_refusal(folder_of(R"({"model_type": "llama", "quantization_config": {"bits": 4}})"), language,
                 "quantized weights only from GGUF");
  expect_refusal(folder_of(R"({"model_type": "idefics3", "text_config": {"model_type": "llama"}})",
                           "model.text_model.embed_tokens.weight"),
                 language, "it has no token embedding");
  Files unigram = folder_of(stub_config("bert"));
  unigram["tokenizer.json"] = R"({"model": {"type": "Unigram", "vocab": []}})";
  expect_refusal(unigram, embedding, "Unigram");
}

TEST_F(Preflight, FindsTheEmbeddingInAnyShardOfAMultimodalModel) {
  const Files files{{"config.json", R"({"model_type": "gemma3", "text_config": {"model_type": "gemma3_text"}})"},
                    {"tokenizer.json", kStubTokenizer},
                    {"model.safetensors.index.json", R"({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}})"},
                    {"1.safetensors", stub_safetensors("vision_tower.weight")},
                    {"2.safetensors", stub_safetensors("language_model.model.embed_tokens.weight")}};
  EXPECT_EQ(files_in(find(files, ModelRole::language)), files);
  EXPECT_TRUE(has_fetched_weights_);
  Files incomplete = files;
  incomplete.erase("2.safetensors");
  expect_refusal(incomplete, ModelRole::language, "its shard 2.safetensors is missing");
}

TEST_F(Preflight, FindsTheEmbeddingOfAModelWithoutAttention) {
  for (const Files& files : {folder_of(stub_config("mamba"), "backbone.embeddings.weight"),
                             folder_of(stub_config("mamba2"), "model.backbone.embedding.weight"),
                             folder_of(stub_config("rwkv7"), "model.embeddings.weight")}) {
    EXPECT_EQ(files_in(find(files, ModelRole::language)), files);
  }
}

TEST_F(Preflight, RefusesASingleFileByItsHeader) {
  using enum ModelRole;
  expect_refusal({{"m.gguf", stub_gguf("jamba")}}, language, "me/model:m.gguf has the architecture \"jamba\"");
  expect_refusal({{"m.gguf", stub_gguf("llama")}}, embedding, "expected bert");
  expect_refusal({{"m.gguf", stub_gguf("llama")}}, transcription, "expected a transcription model", ":m.gguf");
  expect_refusal({{"m.gguf", stub_gguf("llama").substr(0, 60)}}, language, "is cut off");
  expect_refusal({{"m.gguf", gguf_with_q8_k_tensor(stub_metadata("llama"))}}, language, "the type Q8_K");
  expect_refusal({{"m-00001-of-00002.gguf", stub_gguf("llama")}, {"m-00002-of-00002.gguf", gguf_with_q8_k_tensor({})}},
                 language, "the type Q8_K");
  expect_refusal({{"model.bin", "<html> and so on"}}, transcription, "a web page", ":model.bin");
  expect_refusal({{"v.onnx", "v"}, {"v.onnx.json", stub_piper_config("pinyin")}}, speech, "phoneme_type", ":v.onnx");
}

TEST_F(Preflight, TakesBothSpellingsOfPipersPhonemeType) {
  for (const char* type : {"espeak", "PhonemeType.ESPEAK"}) {
    EXPECT_TRUE(
        exists(find({{"v.onnx", "v"}, {"v.onnx.json", stub_piper_config(type)}}, ModelRole::speech, ":v.onnx")));
  }
}

TEST_F(Preflight, TakesAnAdapterAsALanguageModel) {
  const std::string adapter = gguf_file({{"general.architecture", "llama"}, {"adapter.type", "lora"}});
  EXPECT_TRUE(exists(find({{"lora.gguf", adapter}}, ModelRole::language)));
}

TEST_F(Preflight, WithoutARoleWhatCannotRunIsDownloadedAfterANotice) {
  const Files files = folder_of(stub_config("jamba"));
  hub_.publish("me/folder", files);
  hub_.publish("me/gguf", {{"m.gguf", stub_gguf("jamba")}, {"imatrix.dat", "numbers"}});
  hub_.publish("me/embedder", {{"m.gguf", stub_gguf("bert")}});
  EXPECT_EQ(files_in(resolve_any_model("me/folder", settings_)), files);
  for (const char* name : {"me/gguf", "me/gguf", "me/gguf:imatrix.dat", "me/embedder"}) {
    EXPECT_TRUE(exists(pull_model(name, settings_)));
  }
  EXPECT_THAT(notices_, ElementsAre(HasSubstr("cannot run me/folder"), HasSubstr("cannot run me/gguf")));
}

TEST_F(Preflight, ReadsALongHeaderInRangesWhateverTheServerDoes) {
  Metadata metadata = stub_metadata("jamba");
  metadata["general.description"] = std::string(600'000, 'x');
  const Files files{{"m.gguf", gguf_file(metadata) + std::string(2 << 20, '\0')}};
  expect_refusal(files, ModelRole::language, "\"jamba\"");
  std::vector<std::string> ranges;
  for (const Request& request : hub_.take_requests()) {
    if (request.to_storage) ranges.push_back(request.range);
  }
  EXPECT_THAT(ranges, ElementsAre("bytes=0-262143", "bytes=262144-524287", "bytes=524288-1048575"));

  for (const Fault& fault : {Fault{.ignore_range = true}, Fault{.drop_after = 100'000}}) {
    hub_.set_faults([=](const Request& request) { return request.to_storage ? fault : Fault{}; });
    expect_refusal(files, ModelRole::language, "\"jamba\"");
  }
}

}  // namespace
}  // namespace myna::test
