#include "core/files.h"
#include "hub/draft_heads.h"
#include "hub/gguf_names.h"
#include "hub/mock_hub.h"
#include "hub/model_names.h"
#include "hub/model_stubs.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Names = std::vector<std::string>;

std::string contents_of(const std::string& name) {
  if (name == "config.json") return stub_config("llama");
  if (name == "tokenizer.json") return kStubTokenizer;
  if (name == "model.safetensors") return stub_safetensors("model.embed_tokens.weight");
  if (name.ends_with(".gguf")) return stub_gguf("llama", name);
  return name.ends_with(".json") ? "{}" : name;
}

Files files_named(const Names& names, Files files = {}) {
  for (const std::string& name : names) files[name] = contents_of(name);
  return files;
}

std::size_t size_of(const Files& files) {
  std::size_t bytes = 0;
  for (const auto& [name, contents] : files) bytes += contents.size();
  return bytes;
}

Files plain_model() { return files_named({"config.json", "tokenizer.json", "model.safetensors"}); }
Files adapter() { return files_named({"adapter_config.json", "adapter_model.safetensors"}); }
Files split_gguf() { return files_named({"Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"}); }

class LanguageModels : public HubTest {
 protected:
  LanguageModels() {
    hub_.publish("me/gguf",
                 files_named({"config.json", "m-Q2_K.gguf", "m-Q4_K_M.gguf", "mmproj-F16.gguf"}, split_gguf()));
  }

  fs::path find(std::string_view name) const { return resolve_model(ModelRole::language, name, settings_); }

  // Also checks that the model, once cached, needs no request.
  fs::path find_twice(std::string_view name) {
    fs::path path = find(name);
    hub_.take_requests();
    EXPECT_EQ(find(name), path);
    EXPECT_THAT(hub_.take_requests(), IsEmpty()) << name;
    return path;
  }

  Names listing() const {
    Names lines;
    for (const CachedModel& model : cached_models(settings_)) {
      lines.push_back(fmt::format("{} {}", model.name, model.bytes));
      EXPECT_EQ(find(model.name), model.path);
    }
    return lines;
  }
};

TEST(GgufNames, ATagIsAWholeWordInEitherCase) {
  const Names files{"m-BF16.gguf",     "m-UD-Q4_K_M.gguf", "m.q4_k_m.gguf",
                    "m-Q4_0_4_4.gguf", "mmproj-F16.gguf",  "Q8_0.md"};
  EXPECT_EQ(choose_gguf(files, "Q4_K_M"), "m.q4_k_m.gguf");
  EXPECT_EQ(choose_gguf(files, "ud-q4_k_m"), "m-UD-Q4_K_M.gguf");
  for (const char* tag : {"Q4_K", "F16", "Q4_0", "Q8_0"}) EXPECT_EQ(choose_gguf(files, tag), "") << tag;
  for (const char* tag : {"q8_0", "UD-IQ2_XXS", "BF16", "MXFP4_MOE"}) EXPECT_TRUE(is_quantization_tag(tag)) << tag;
  for (const char* file : {"", "LICENSE", "Q4_0.gguf", "q4/m", "v2"}) EXPECT_FALSE(is_quantization_tag(file)) << file;
}

TEST_F(LanguageModels, EmbeddingAndRerankingModelsResolveLikeLanguageModels) {
  const Files bert{{"config.json", stub_config("bert")},
                   {"tokenizer.json", kStubTokenizer},
                   {"model.safetensors", stub_safetensors("embeddings.word_embeddings.weight")}};
  hub_.publish("me/bert", bert);
  hub_.publish("me/bert-gguf", {{"m-Q8_0.gguf", stub_gguf("bert")}});
  for (const ModelRole role : {ModelRole::embedding, ModelRole::reranking}) {
    fs::remove_all(settings_.cache);
    EXPECT_EQ(files_in(resolve_model(role, "me/bert", settings_)), bert);
    EXPECT_EQ(resolve_model(role, "me/bert-gguf", settings_).filename(), "m-Q8_0.gguf");
    EXPECT_ERROR(resolve_model(role, "openai/whisper-tiny", settings_), role_name(role));
  }
}

TEST(GgufNames, TheDefaultIsTheNearestToQ4KM) {
  Names files{"mmproj.gguf", "imatrix.gguf"};
  EXPECT_EQ(choose_gguf(files, ""), "");
  for (const char* nearer :
       {"the-model.gguf", "m-Q2_K.gguf", "m-f16.gguf", "m-Q8_0.gguf", "m-Q4_0.gguf", "m-Q4_K_M.gguf"}) {
    files.emplace_back(nearer);
    EXPECT_EQ(choose_gguf(files, ""), nearer);
  }
}

TEST(GgufNames, DraftHeadsAndImportanceMatricesAreNoModels) {
  const Names accessories{"mtp-m-Q4_K_M.gguf",   "EAGLE3-m-Q4_K_M.gguf", "a/dflash-m-Q4_K_M.gguf", "MTP/m-Q4_K_M.gguf",
                          "imatrix-Q4_K_M.gguf", "m_imatrix_wiki.gguf",  "m-F16.imatrix.gguf"};
  EXPECT_THAT(gguf_models_among(accessories), IsEmpty());
  const Names models{"m-MTP-Q4_K_M.gguf", "m-imatrix-Q4_K_M.gguf"};
  EXPECT_EQ(gguf_models_among(models), models);
}

TEST(GgufNames, AHeadIsThatOfTheModelInItsQuantization) {
  const Names files{"m-4B-Q4_K_M.gguf", "mtp-m-9B-Q4_K_M.gguf", "mtp-m-4B-BF16.gguf", "MTP/m-4B-Q8_0-MTP.gguf"};
  EXPECT_EQ(choose_mtp_head(files, "m-4B-BF16.gguf"), "mtp-m-4B-BF16.gguf");
  EXPECT_EQ(choose_mtp_head(files, "m-4B-Q4_K_M.gguf"), "MTP/m-4B-Q8_0-MTP.gguf");
  EXPECT_EQ(choose_mtp_head(Names{"m-MTP-Q4_K_M.gguf", "mtp-m.txt"}, "m.gguf"), "");
}

TEST_F(LanguageModels, AHeadBesideAModelIsDownloadedOnce) {
  hub_.publish("me/drafted", files_named({"m-Q4_K_M.gguf", "mtp-m-Q8_0.gguf"}));
  const fs::path model = find("me/drafted:m-Q4_K_M.gguf"), head = model.parent_path() / "mtp-m-Q8_0.gguf";
  const fs::path without = find("me/gguf");
  EXPECT_FALSE(fs::exists(head));
  EXPECT_EQ(find_head_beside(model, settings_), head);
  hub_.take_requests();
  EXPECT_EQ(find_head_beside(model, settings_), head);
  EXPECT_EQ(find_head_beside(without, settings_), std::nullopt);
  EXPECT_THAT(hub_.take_requests(), IsEmpty());

  fs::remove_all(settings_.cache);
  pull_model("me/drafted", settings_);
  EXPECT_TRUE(fs::exists(head));
}

TEST_F(LanguageModels, AHeadInAFolderMustBeNamedAfterTheModel) {
  const TemporaryFolder models;
  write_file_atomically(models / "mtp-a-4B-F16.gguf", "");
  EXPECT_EQ(find_head_beside(models / "a-4B-it-Q4_0.gguf", settings_), models / "mtp-a-4B-F16.gguf");
  EXPECT_EQ(find_head_beside(models / "a-9B-Q4_0.gguf", settings_), std::nullopt);
}

TEST_F(LanguageModels, AnEagleHeadNeedsNoTokenizer) {
  const Files eagle{{"config.json", R"({"model_type": "llama", "draft_vocab_size": 32})"},
                    {"model.safetensors", stub_safetensors("fc.weight")}};
  hub_.publish("me/eagle", eagle);
  EXPECT_EQ(files_in(find_twice("me/eagle")), eagle);
}

TEST(GgufNames, ABareTagIsKnownAndStandsForItsFamily) {
  const Names bare{"m-fp16.gguf", "m-q4.gguf"};
  EXPECT_EQ(choose_gguf(bare, ""), "m-q4.gguf");
  EXPECT_EQ(choose_gguf(bare, "Q4"), "m-q4.gguf");
  const Names full{"m-Q4_0.gguf", "m-Q4_K_M.gguf", "m-Q8_0.gguf"};
  EXPECT_EQ(choose_gguf(full, "q4"), "m-Q4_K_M.gguf");
  EXPECT_EQ(choose_gguf(full, "q8"), "m-Q8_0.gguf");
  EXPECT_EQ(choose_gguf(full, "q5"), "");
}

TEST(GgufNames, OnlyAWellFormedNameHasParts) {
  EXPECT_THAT(parts_of("m-00002-of-00002.gguf"), ElementsAre("m-00001-of-00002.gguf", "m-00002-of-00002.gguf"));
  for (const char* name : {"", "m-00003-of-00002.gguf", "m-00000-of-00002.gguf", "m-00001-to-00002.gguf"}) {
    EXPECT_THAT(parts_of(name), ElementsAre(name));
  }
}

TEST_F(LanguageModels, AFolderComesWithJustTheExtrasThatExist) {
  const Files chat = files_named({"generation_config.json", "tokenizer_config.json", "special_tokens_map.json",
                                  "chat_template.jinja", "additional_chat_templates/tool_use.jinja"},
                                 plain_model());
  const Files embedder =
      files_named({"modules.json", "1_Pooling/config.json", "sentence_bert_config.json"}, plain_model());
  int count = 0;
  for (const Files& needed : {plain_model(), chat, embedder, adapter()}) {
    const std::string name = fmt::format("me/model{}", ++count);
    hub_.publish(name, files_named({"vocab.json", "pytorch_model.bin", "m-Q4_K_M.gguf"}, needed));
    const fs::path folder = find_twice(name);
    EXPECT_EQ(files_in(folder), needed);
    EXPECT_EQ(pull_model(name, settings_), folder);
  }
}

TEST_F(LanguageModels, PyTorchsWeightsServeWhenThereAreNoOthers) {
  Files pickled = files_named({"config.json", "tokenizer.json"});
  pickled["pytorch_model.bin"] = "PK\x03\x04 and so on";
  hub_.publish("me/pickled", pickled);
  EXPECT_EQ(files_in(find_twice("me/pickled")), pickled);
  hub_.publish("me/both", files_named({"m-Q4_K_M.gguf"}, pickled));
  EXPECT_EQ(find_twice("me/both").filename(), "m-Q4_K_M.gguf");
}

TEST_F(LanguageModels, AQuantizationBringsAllItsParts) {
  const fs::path first = find_twice("me/gguf:q8_0");
  EXPECT_EQ(first.filename(), "m-Q8_0-00001-of-00002.gguf");
  EXPECT_EQ(files_in(first.parent_path().parent_path()), split_gguf());
  EXPECT_EQ(find_twice("me/gguf:Q8_0/m-Q8_0-00002-of-00002.gguf"), first);
}

TEST_F(LanguageModels, TheDefaultDoesNotDependOnWhatIsCached) {
  find("me/gguf:m-Q2_K.gguf");
  hub_.take_requests();
  EXPECT_EQ(find("me/gguf:Q2_K").filename(), "m-Q2_K.gguf");
  EXPECT_THAT(hub_.take_requests(), IsEmpty());
  EXPECT_EQ(find_twice("me/gguf").filename(), "m-Q4_K_M.gguf");

  hub_.publish("me/both", files_named({"m-Q4_K_M.gguf"}, plain_model()));
  find("me/both:Q4_K_M");
  EXPECT_TRUE(fs::is_directory(find("me/both")));
}

TEST_F(LanguageModels, OfflineTheNearestCachedFileServes) {
  const fs::path cached = find("me/gguf:Q2_K");
  settings_.offline = true;
  EXPECT_EQ(find("me/gguf"), cached);
  EXPECT_ERROR(find("me/gguf:Q4_K_M"), "HF_HUB_OFFLINE");
}

TEST_F(LanguageModels, SaysWhatARepositoryLacks) {
  const auto find_among = [&](const Names& names, const std::string& tag = "") {
    hub_.publish("me/odd", files_named(names));
    find("me/odd" + tag);
  };
  EXPECT_ERROR(find("tiny"), "expected a path or OWNER/REPO");
  EXPECT_ERROR(find("openai/whisper-tiny"), "it is a transcription model");
  EXPECT_ERROR(find("me/gguf:F16"), "no F16 file, only Q8_0/m-Q8_0-00001-of-00002.gguf, m-Q2_K.gguf, m-Q4_K_M.gguf");
  EXPECT_ERROR(find("me/absent:F16"), "no such repository");
  EXPECT_ERROR(find_among({"README.md"}), "no config.json, adapter_config.json or GGUF model");
  EXPECT_ERROR(find_among({"config.json", "model.safetensors"}), "no tokenizer.json");
  EXPECT_ERROR(find_among({"config.json", "tokenizer.json", "tf_model.h5"}),
               "no model.safetensors or pytorch_model.bin");
  EXPECT_ERROR(find_among({"adapter_config.json", "adapter_model.bin"}), "no adapter_model.safetensors");
  EXPECT_ERROR(find_among({"../m-Q4_0.gguf"}, ":Q4_0"), "no GGUF model");
  EXPECT_ERROR(find_among({"m-00001-of-00002.gguf"}), "its part m-00002-of-00002.gguf is missing");
  for (const Request& request : hub_.take_requests()) EXPECT_FALSE(request.to_storage);
}

TEST_F(LanguageModels, SurvivesABadListing) {
  const auto find_with = [&](const Fault& fault) {
    hub_.set_faults([fault](const Request& request) { return request.path.starts_with("/api/") ? fault : Fault{}; });
    find("me/gguf:Q2_K");
  };
  const std::string itself =
      fmt::format(R"(<{}/api/models/me/gguf/tree/main?recursive=true>; rel="next")", hub_.endpoint());
  EXPECT_ERROR(find_with({.body = "<html>"}), "expected a list of its files");
  EXPECT_ERROR(find_with({.body = R"([1, {"type": "file", "path": 2}, {"type": "file"}])"}), "no GGUF model");
  EXPECT_ERROR(find_with({.headers = {{"Link", itself}}}), "more than 100 pages");
  EXPECT_ERROR(find_with({.status = 503}), "HTTP 503");
}

TEST_F(LanguageModels, AreListedAndRemoved) {
  hub_.publish("me/plain", plain_model());
  hub_.publish("me/lora", adapter());
  for (const char* name : {"me/plain", "me/lora", "me/gguf", "me/gguf:Q8_0", "me/gguf:mmproj-F16.gguf"}) find(name);
  settings_.offline = true;
  Names lines{fmt::format("me/gguf:Q8_0/m-Q8_0-00001-of-00002.gguf {}", size_of(split_gguf())),
              fmt::format("me/gguf:m-Q4_K_M.gguf {}", contents_of("m-Q4_K_M.gguf").size()),
              fmt::format("me/lora {}", size_of(adapter())), fmt::format("me/plain {}", size_of(plain_model()))};
  EXPECT_EQ(listing(), lines);
  EXPECT_EQ(remove_model("me/gguf:q8_0", settings_), size_of(split_gguf()));
  EXPECT_ERROR(remove_model("me/gguf:q8_0", settings_), "not in the cache");
  lines.erase(lines.begin());
  EXPECT_EQ(listing(), lines);
}

}  // namespace
}  // namespace myna::test
