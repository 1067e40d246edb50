#include "hub/model_names.h"

#include <random>

#include "core/files.h"
#include "hub/address.h"
#include "hub/mock_hub.h"
#include "hub/whisper_vocabulary.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class ModelNames : public HubTest {
 protected:
  void SetUp() override { fs::current_path(folder_.path()); }
  void TearDown() override { fs::current_path(original_); }

  std::vector<std::string> listing() const {
    std::vector<std::string> lines;
    for (const CachedModel& model : cached_models(settings_)) {
      lines.push_back(fmt::format("{} [{}] {}", model.name, model.short_name, model.bytes));
      EXPECT_EQ(resolve(model.name), model.path);
    }
    return lines;
  }

  void break_hub() {
    hub_.set_faults([](const Request&) { return Fault{.status = 503}; });
  }

  fs::path original_ = fs::current_path();
};

TEST(Address, EveryShortNameStandsForOne) {
  for (const ShortName& name : short_names()) {
    EXPECT_EQ(Address::parse(name.stands_for).value_or(Address{}).text(), name.stands_for);
  }
}

TEST(Address, NoneLeadsOutOfItsFolder) {
  const std::vector<std::string> pieces = {"a", "b.c", "/", "/", "..", ".", "@", ":", "--", "\n", {'\0'}};
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text = trial % 2 == 0 ? "a/b" : "";
    for (auto count = random() % 7; count > 0; --count) text += pieces[random() % pieces.size()];
    const std::optional<Address> address = Address::parse(text);
    if (!address) continue;
    ++accepted;
    for (const std::string& part : {address->repository, address->revision, address->file}) {
      EXPECT_EQ((fs::path("/cache") / part).lexically_normal().c_str(), "/cache/" + part) << text;
    }
    EXPECT_EQ(Address::parse(address->text()).value_or(Address{}).file, address->file);
  }
  EXPECT_GT(accepted, 1000);
}

TEST_F(ModelNames, EveryFormFindsItsFiles) {
  const Files other = whisper_files(2);
  hub_.publish("openai/whisper-tiny", other, "refs/pr/1");
  EXPECT_EQ(resolve("openai/whisper-tiny"), resolve("tiny"));
  EXPECT_EQ(resolve("openai/whisper-tiny@" + commit_), resolve("tiny"));
  EXPECT_EQ(files_in(resolve("openai/whisper-tiny@refs/pr/1")), other);

  hub_.publish("me/files", {{"in here/50% é#?.bin", "lmgg"}, {"unwanted.bin", "lmgg..."}});
  const fs::path file = resolve("me/files:in here/50% é#?.bin");
  EXPECT_EQ(files_in(file.parent_path().parent_path()), (Files{{"in here/50% é#?.bin", "lmgg"}}));
  EXPECT_EQ(resolve("me/files/in here/50% é#?.bin"), file);
  EXPECT_EQ(resolve("me/files@main:in here/50% é#?.bin"), file);
}

TEST_F(ModelNames, AShortNameHasAKind) {
  hub_.publish("ggml-org/whisper-vad", {{"ggml-silero-v6.2.0.bin", "lmgg"}});
  EXPECT_EQ(resolve_model(ModelRole::vad, "silero-v6.2.0", settings_), pull_model("silero-v6.2.0", settings_));
  EXPECT_ERROR(resolve("silero-v6.2.0"), "one of tiny, tiny.en, base");
  EXPECT_ERROR(resolve_model(ModelRole::vad, "tiny", settings_), "one of silero-v5.1.2, silero-v6.2.0");
  EXPECT_ERROR(resolve_model(ModelRole::vad, "ggml-org/whisper-vad", settings_), "OWNER/REPO:FILE");
}

TEST_F(ModelNames, ALocalModelComesFirstButNotAFolderOfRecordings) {
  fs::create_directory("tiny");
  EXPECT_EQ(files_in(resolve()), files_);
  write_file_atomically("tiny/config.json", "{}");
  EXPECT_EQ(resolve(), "tiny");
  EXPECT_ERROR(remove_model("./tiny", settings_), "unknown model");
}

TEST_F(ModelNames, AMistypedPathOrABadNameIsNotSentToTheHub) {
  fs::create_directories("my/models");
  for (const char* name :
       {"models/ggml-base.bin", "my/models/base.bin", "./base", "/no/such/model", "../a/b", "a.gguf"}) {
    EXPECT_ERROR(resolve(name), "No such file or directory") << name;
  }
  for (const char* name : {"", "tinny", "a/b@../c", "a/b:../c", "a/b:/c", "a--b/c", "a/b@", "a/b c"}) {
    EXPECT_ERROR(resolve(name), "unknown model") << name;
  }
  EXPECT_THAT(hub_.take_requests(), IsEmpty());
}

TEST_F(ModelNames, AFolderNamedAfterTheOwnerHidesNoFile) {
  fs::create_directory("owner");
  hub_.publish("owner/repo", {{"ggml-base.bin", "lmgg"}});
  EXPECT_EQ(resolve("owner/repo:ggml-base.bin").filename(), "ggml-base.bin");
}

TEST_F(ModelNames, FetchesOnlyWhatIsNeeded) {
  Files all = files_;
  for (const char* name : {"tokenizer.json", "pytorch_model.bin", "model.fp32.safetensors"}) all[name] = name;
  hub_.publish("me/whole", all);
  EXPECT_EQ(files_in(resolve("me/whole")), files_);
}

TEST_F(ModelNames, FetchesParakeetByItsShortName) {
  const Files needed = {{"config.json", R"({"model_type": "parakeet_tdt"})"},
                        {"processor_config.json", "{}"},
                        {"tokenizer.json", "{}"},
                        {"model.safetensors", "weights"}};
  Files all = needed;
  for (const char* name : {"generation_config.json", "parakeet-tdt-0.6b-v3.nemo"}) all[name] = name;
  hub_.publish("nvidia/parakeet-tdt-0.6b-v3", all);
  EXPECT_EQ(files_in(resolve("parakeet")), needed);
}

TEST_F(ModelNames, ACachedModelNeedsNoRequest) {
  const Files sparse = {
      {"config.json", files_["config.json"]},
      {"tokenizer.json", "{}"},
      {"model.safetensors.index.json", R"({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}})"},
      {"1.safetensors", "one"},
      {"2.safetensors", "two"}};
  hub_.publish("me/sharded", sparse);
  const fs::path sharded = resolve("me/sharded"), whole = resolve();
  EXPECT_EQ(files_in(sharded), sparse);
  hub_.take_requests();
  EXPECT_EQ(resolve("me/sharded"), sharded);
  EXPECT_EQ(resolve(), whole);
  EXPECT_THAT(hub_.take_requests(), IsEmpty());

  fs::remove(fs::canonical(sharded / "2.safetensors"));
  EXPECT_EQ(files_in(resolve("me/sharded")), sparse);
}

TEST_F(ModelNames, FetchesPyTorchsShards) {
  files_.erase("model.safetensors");
  files_["pytorch_model.bin.index.json"] = R"({"weight_map": {"a": "1.bin", "b": "2.bin"}})";
  files_["1.bin"] = "PK\x03\x04 the first";
  files_["2.bin"] = "PK\x03\x04 the second";
  hub_.publish("me/whisper.pt", files_);
  EXPECT_EQ(files_in(resolve("me/whisper.pt")), files_);
}

TEST_F(ModelNames, WhispersVocabularyComesFromAnySizeOfItsKind) {
  hub_.publish("openai/whisper-base", files_);
  hub_.publish("openai/whisper-tiny.en", files_);
  const fs::path base = resolve("base");
  hub_.take_requests();
  EXPECT_EQ(whisper_vocabularies(settings_)(/*multilingual=*/true), base);
  EXPECT_THAT(hub_.take_requests(), IsEmpty());

  const fs::path english = whisper_vocabularies(settings_)(/*multilingual=*/false);
  EXPECT_THAT(english.string(), testing::HasSubstr("whisper-tiny.en"));
  EXPECT_THAT(files_in(english), testing::ElementsAre(testing::Key("vocab.json")));
}

TEST_F(ModelNames, SaysWhatARepositoryLacks) {
  const auto resolve_changed = [&](const std::string& removed, Files added) {
    added.merge(whisper_files());
    added.erase(removed);
    hub_.publish("me/odd", added);
    resolve("me/odd");
  };
  const std::string index = "model.safetensors.index.json";
  EXPECT_ERROR(resolve_changed("config.json", {}), "it has no config.json");
  EXPECT_ERROR(resolve_changed("vocab.json", {}), "neither vocab.json nor tokenizer.json");
  EXPECT_ERROR(resolve_changed("", {{"config.json", R"({"model_type": "llama"})"}}), "not that of a Whisper or");
  EXPECT_ERROR(resolve_changed("", {{"config.json", std::string(100'000, '[')}}), "not that of a Whisper or");
  EXPECT_ERROR(resolve_changed("model.safetensors", {}), "it has no model.safetensors");
  EXPECT_ERROR(resolve_changed("model.safetensors", {{index, R"({"weight_map": {"a": "1"}})"}}), "shard 1 is missing");
  EXPECT_ERROR(resolve_changed("model.safetensors", {{index, R"({"weight_map": {"a": "../x"}})"}}), "does not list");
  for (const Request& request : hub_.take_requests()) EXPECT_FALSE(request.to_storage);
}

TEST_F(ModelNames, OfflineMakesNoRequest) {
  settings_.offline = true;
  EXPECT_ERROR(resolve(), "HF_HUB_OFFLINE is set");
  EXPECT_ERROR(pull_model("tiny", settings_), "HF_HUB_OFFLINE is set");
  EXPECT_THAT(hub_.take_requests(), IsEmpty());
}

TEST_F(ModelNames, OnlyPullUpdatesAndAFailedOneChangesNothing) {
  resolve();
  hub_.publish("openai/whisper-tiny", whisper_files(2));
  hub_.set_faults([](const Request& request) { return Fault{.status = request.to_storage ? 500 : 0}; });
  EXPECT_ERROR(pull_model("tiny", settings_), "HTTP 500");
  EXPECT_EQ(files_in(resolve()), files_);
  hub_.set_faults({});
  pull_model("tiny", settings_);
  EXPECT_EQ(files_in(resolve()), whisper_files(2));
}

TEST_F(ModelNames, CompletesAnotherProgramsCopyOrMakesDoWithIt) {
  const fs::path snapshot = resolve();
  fs::remove(snapshot / "generation_config.json");
  break_hub();
  EXPECT_EQ(resolve(), snapshot);
  hub_.set_faults({});
  EXPECT_EQ(files_in(resolve()), files_);
}

TEST_F(ModelNames, MakesDoWithAnOlderCommitButNotAnotherBranch) {
  const fs::path older = resolve();
  hub_.publish("openai/whisper-tiny", {{"notes.txt", "new"}});
  resolve("openai/whisper-tiny:notes.txt");
  hub_.publish("openai/whisper-tiny", whisper_files(2), "other");
  resolve("openai/whisper-tiny@other");
  settings_.offline = true;
  EXPECT_EQ(resolve(), older);
}

TEST_F(ModelNames, ListsWhatMynaCanRun) {
  EXPECT_THAT(listing(), IsEmpty());
  hub_.publish("openai/whisper-tiny", whisper_files(2), "v2");
  hub_.publish("me/files", {{"ggml.bin", "lmgg"}, {"other.bin", "PK.."}, {"config.json", "{}"}});
  for (const char* name : {"tiny", "openai/whisper-tiny@v2", "me/files:ggml.bin"}) resolve(name);
  pull_model("me/files:other.bin", settings_);
  resolve("me/files:config.json");
  fs::create_directories(settings_.cache / "datasets--me--speech");
  settings_.offline = true;
  EXPECT_THAT(listing(), ElementsAre("me/files:ggml.bin [] 4", "openai/whisper-tiny [tiny] 300035",
                                     "openai/whisper-tiny@v2 [] 300035"));
}

TEST_F(ModelNames, RemovesASharedBlobWithItsLastRepository) {
  const fs::path shared = settings_.cache / "blobs/ab/abcd";
  fs::create_directories(shared.parent_path());
  for (const std::string repository : {"me/first", "me/second"}) {
    hub_.publish(repository, {{"a.bin", "lmgg"}});
    const fs::path blob = fs::canonical(resolve(repository + ":a.bin"));
    fs::rename(blob, shared);
    fs::create_symlink("../../blobs/ab/abcd", blob);
  }
  EXPECT_EQ(remove_model("me/first", settings_), 0);
  EXPECT_TRUE(fs::exists(shared));
  EXPECT_EQ(remove_model("me/second:a.bin", settings_), 4);
  EXPECT_FALSE(fs::exists(shared));
}

TEST_F(ModelNames, RemovesOnlyWhatNothingElseUses) {
  hub_.publish("openai/whisper-tiny", whisper_files(2), "v2");
  hub_.publish("me/files", {{"a.bin", "lmgg"}, {"b.bin", "lmgg"}});
  for (const char* name : {"tiny", "openai/whisper-tiny@v2", "me/files:a.bin", "me/files:b.bin"}) resolve(name);
  settings_.offline = true;

  EXPECT_EQ(remove_model("openai/whisper-tiny@v2", settings_), 300'000);
  EXPECT_EQ(remove_model("me/files:a.bin", settings_), 0);
  EXPECT_THAT(listing(), ElementsAre("me/files:b.bin [] 4", "openai/whisper-tiny [tiny] 300035"));
  EXPECT_EQ(remove_model("me/files:b.bin", settings_), 4);
  EXPECT_EQ(remove_model("tiny", settings_), 300'035);
  EXPECT_FALSE(fs::exists(repository_folder()));
  EXPECT_ERROR(remove_model("tiny", settings_), "openai/whisper-tiny is not in the cache");
}

}  // namespace
}  // namespace myna::test
