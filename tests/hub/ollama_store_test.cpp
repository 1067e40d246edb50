#include "hub/ollama_store.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <random>
#include <string>

#include "core/files.h"
#include "hub/checksum.h"
#include "hub/model_names.h"
#include "support/files.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class OllamaStore : public testing::Test {
 protected:
  static void write(const fs::path& path, std::string_view contents) {
    fs::create_directories(path.parent_path());
    write_file_atomically(path, contents);
  }

  fs::path blob(std::string_view contents) const { return folder / "blobs" / ("sha256-" + sha256(contents)); }

  static std::string listed(std::string_view kind, std::string_view digest) {
    return fmt::format(R"({{"mediaType": "application/vnd.ollama.image.{}", "digest": "{}"}})", kind, digest);
  }

  std::string layer(std::string_view kind, std::string_view contents) const {
    write(blob(contents), contents);
    return listed(kind, "sha256:" + sha256(contents));
  }

  void add(const fs::path& name, std::string_view layers) const {
    write(folder / "manifests" / name, fmt::format(R"({{"layers": [{}]}})", layers));
  }

  TemporaryFolder folder;
  HubSettings hub{.cache = folder / "hub", .ollama_stores = {folder / "absent", folder.path()}, .offline = true};
};

TEST_F(OllamaStore, EverySpellingOfANameFindsItsModel) {
  add("registry.ollama.ai/library/llama3.2/latest", layer("model", "3b"));
  add("registry.ollama.ai/library/llama3.2/1b", layer("model", "1b"));
  add("hf.co/Owner/Repo-GGUF/Q4_K_M", layer("model", "q4"));
  EXPECT_THAT(ollama_model_names(hub), ElementsAre("hf.co/Owner/Repo-GGUF:Q4_K_M", "llama3.2", "llama3.2:1b"));
  for (const char* name : {"llama3.2", "Llama3.2:latest", "library/llama3.2", "registry.ollama.ai/library/llama3.2"}) {
    EXPECT_EQ(resolve_model(ModelRole::language, name, hub), blob("3b")) << name;
  }
  EXPECT_EQ(resolve_any_model("llama3.2:1b", hub), blob("1b"));
  EXPECT_EQ(resolve_model(ModelRole::embedding, "hf.co/owner/repo-gguf:q4_k_m", hub), blob("q4"));
  EXPECT_ERROR(resolve_model(ModelRole::language, "llama3.2:70b", hub), "unknown model");
  EXPECT_ERROR(resolve_model(ModelRole::transcription, "llama3.2", hub), "unknown model");
}

TEST_F(OllamaStore, ARepositoryInTheCacheKeepsItsName) {
  add("registry.ollama.ai/me/model/latest", layer("model", "weights"));
  EXPECT_TRUE(find_ollama_model("me/model", hub));
  fs::create_directories(hub.cache / "models--me--model");
  EXPECT_FALSE(find_ollama_model("me/model", hub));
}

TEST_F(OllamaStore, TheLayersThatMatterAreRead) {
  add("registry.ollama.ai/library/tuned/latest",
      fmt::format("{},{},{},{},{}", layer("model", "weights"), layer("adapter", "lora"), layer("system", "Be kind."),
                  layer("params", "{}"), listed("projector", "never opened")));
  const OllamaModel model = find_ollama_model("tuned", hub).value();
  EXPECT_THAT(model.adapters, ElementsAre(blob("lora")));
  EXPECT_EQ(model.system, "Be kind.");
  EXPECT_EQ(model.parameters, "{}");
}

TEST_F(OllamaStore, ABadManifestIsRefusedWithItsCause) {
  const auto open = [this](std::string_view layers) {
    add("registry.ollama.ai/library/bad/latest", layers);
    find_ollama_model("bad", hub);
  };
  EXPECT_ERROR(open(listed("model", "sha256:" + std::string(58, '/') + "../key")), "expected a digest");
  EXPECT_ERROR(open(listed("model", "sha256:" + sha256("absent"))), "is missing");
  EXPECT_ERROR(open(""), "no GGUF weights");
  EXPECT_ERROR(open("1"), "expected a mediaType");
  EXPECT_ERROR(open(layer("system", std::string(2 << 20, 'x'))), "cannot open Ollama's model bad");
}

TEST_F(OllamaStore, ADamagedManifestGivesAnErrorOrOneOfTheBlobs) {
  const std::string sound = fmt::format(R"({{"layers": [{}, {}]}})", layer("model", "weights"), layer("system", "Hi."));
  constexpr std::string_view kBytes = "{}[]\",:/.0a ";
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    std::string damaged = sound;
    damaged.replace(random() % damaged.size(), random() % 4, 1, kBytes[random() % kBytes.size()]);
    try {
      EXPECT_EQ(read_ollama_manifest(damaged, folder / "blobs").weights, blob("weights")) << damaged;
    } catch (const Error&) {
      continue;
    }
  }
}

}  // namespace
}  // namespace myna::test
