#include <cstdlib>

#include "core/files.h"
#include "hub/downloader.h"
#include "hub/mock_hub.h"
#include "hub/model_names.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

constexpr const char* kOnnx = "\x08 and so on";
constexpr const char* kZip = "PK\x03\x04 and so on";

// A second mock stands for ModelScope.
class DiarizationModels : public HubTest {
 protected:
  void SetUp() override { setenv("MODELSCOPE_DOMAIN", modelscope_.endpoint().c_str(), 1); }
  void TearDown() override { unsetenv("MODELSCOPE_DOMAIN"); }

  fs::path find(std::string_view name) const { return resolve_model(ModelRole::diarization, name, settings_); }

  fs::path find_among(const Files& files) {
    const std::string name = fmt::format("me/model{}", ++count_);
    hub_.publish(name, files);
    fs::path path = find(name);
    hub_.take_requests();
    EXPECT_EQ(find(name), path);
    EXPECT_THAT(hub_.take_requests(), IsEmpty());
    return path;
  }

  void expect_listed_and_removed(const std::string& short_name, const fs::path& path) const {
    const std::vector<CachedModel> models = cached_models(settings_);
    ASSERT_EQ(models.size(), 1);
    EXPECT_EQ(models[0].short_name, short_name);
    EXPECT_EQ(models[0].kind, ModelRole::diarization);
    EXPECT_EQ(models[0].path, path);
    EXPECT_EQ(find(models[0].name), path);
    EXPECT_GT(remove_model(short_name, settings_), 0);
    EXPECT_THAT(cached_models(settings_), IsEmpty());
  }

  MockHub modelscope_;
  int count_ = 0;
};

TEST_F(DiarizationModels, TheSegmenterIsOneOnnxFile) {
  hub_.publish("onnx-community/pyannote-segmentation-3.0",
               {{"config.json", "{}"}, {"onnx/model.onnx", kOnnx}, {"onnx/model_int8.onnx", kOnnx}});
  const fs::path path = pull_model("pyannote-segmentation-3.0", settings_);
  EXPECT_THAT(files_in(path.parent_path().parent_path()), ElementsAre(Key("onnx/model.onnx")));
  EXPECT_EQ(find("pyannote-segmentation-3.0"), path);
  expect_listed_and_removed("pyannote-segmentation-3.0", path);
}

TEST_F(DiarizationModels, ARepositoryStandsForItsCheckpoint) {
  EXPECT_EQ(find_among({{"config.yaml", "a"}, {"pytorch_model.bin", kZip}, {"b.pt", kZip}}).filename(),
            "pytorch_model.bin");
  EXPECT_EQ(find_among({{"config.json", "{}"}, {"README.md", "a"}, {"best.ckpt", kZip}}).filename(), "best.ckpt");
  EXPECT_ERROR(find_among({{"a.pt", kZip}, {"b.onnx", kOnnx}}), "name one as OWNER/REPO:FILE, among a.pt, b.onnx");
  EXPECT_ERROR(find_among({{"README.md", "a"}}), "no safetensors, ONNX or PyTorch file");
  EXPECT_ERROR(find_among({{"tokenizer.json", "{}"}, {"pytorch_model.bin", kZip}}), "it has a tokenizer");
  EXPECT_ERROR(find("openai/whisper-tiny"), "it is a transcription model, expected a diarization model");
  EXPECT_ERROR(find("tiny"), "one of pyannote-segmentation-3.0, campplus");
  EXPECT_ERROR(find("campplus.pt"), "cannot open the model campplus.pt");
}

TEST_F(DiarizationModels, AGatedRepositorySaysSo) {
  hub_.set_faults([](const Request&) { return Fault{.status = 401, .headers = {{"X-Error-Code", "GatedRepo"}}}; });
  EXPECT_ERROR(find("pyannote/segmentation-3.0"), "it is gated");
}

TEST_F(DiarizationModels, CampPlusIsAskedOfModelScopeWithoutTheHubsToken) {
  settings_.token = "secret";
  modelscope_.set_faults([](const Request&) { return Fault{.status = 404}; });
  EXPECT_ERROR(find("campplus"), "/repo?Revision=v1.0.0&FilePath=campplus_cn_en_common.pt refused (HTTP 404)");
  const std::vector<Request> requests = modelscope_.take_requests();
  ASSERT_EQ(requests.size(), 1);
  EXPECT_EQ(requests[0].path, "/api/v1/models/iic/speech_campplus_sv_zh_en_16k-common_advanced/repo");
  EXPECT_EQ(requests[0].authorization, "");
  EXPECT_THAT(hub_.take_requests(), IsEmpty());

  settings_.offline = true;
  EXPECT_ERROR(find("campplus"), "HF_HUB_OFFLINE is set");
  EXPECT_THAT(modelscope_.take_requests(), IsEmpty());
}

// The real file is too large for a test, so another is pinned in its place.
TEST_F(DiarizationModels, APinnedFileIsVerifiedAndCachedLikeAnyOther) {
  const Address address = Address::parse(kCampPlusAddress).value_or(Address{});
  PinnedFile pinned = pinned_file_of(address).value_or(PinnedFile{});
  pinned.blob = {sha256("weights"), 7};
  pinned.url = modelscope_.endpoint() + "/me/copy/resolve/main/file.bin";
  Downloader downloader(settings_, address, pinned);
  EXPECT_FALSE(downloader.exists("config.json"));
  ASSERT_TRUE(downloader.exists(pinned.name));

  modelscope_.publish("me/copy", {{"file.bin", "changed"}});
  EXPECT_ERROR(downloader.fetch(pinned.name), "does not match its checksum");
  modelscope_.publish("me/copy", {{"file.bin", "weights"}});
  const fs::path path = downloader.fetch(pinned.name);
  downloader.finish();
  EXPECT_EQ(read_file(path, 100), "weights");

  modelscope_.take_requests();
  EXPECT_EQ(find("campplus"), path);
  expect_listed_and_removed("campplus", path);
  EXPECT_THAT(modelscope_.take_requests(), IsEmpty());
  EXPECT_THAT(hub_.take_requests(), IsEmpty());
}

}  // namespace
}  // namespace myna::test
