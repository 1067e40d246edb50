#include "hub/settings.h"

#include <unistd.h>

#include <vector>

#include "support/files.h"

namespace myna::test {
namespace {

using namespace std::chrono_literals;

// The settings in an environment that has only these variables and HOME.
HubSettings settings_with(std::vector<const char*> variables) {
  variables.insert(variables.end(), {"HOME=/home/me", nullptr});
  char** const original = environ;
  environ = const_cast<char**>(variables.data());
  HubSettings settings = HubSettings::from_environment();
  environ = original;
  return settings;
}

TEST(Settings, OllamasVariableTakesThePlaceOfItsUsualStores) {
  using Paths = std::vector<std::filesystem::path>;
  EXPECT_EQ(settings_with({}).ollama_stores, (Paths{"/home/me/.ollama/models", "/usr/share/ollama/.ollama/models"}));
  EXPECT_EQ(settings_with({"OLLAMA_MODELS=~/o"}).ollama_stores, Paths{"/home/me/o"});
}

TEST(Settings, TheMostSpecificVariablePlacesTheCache) {
  EXPECT_EQ(settings_with({"HF_HOME="}).cache, "/home/me/.cache/huggingface/hub");
  EXPECT_EQ(settings_with({"XDG_CACHE_HOME=/x"}).cache, "/x/huggingface/hub");
  EXPECT_EQ(settings_with({"XDG_CACHE_HOME=/x", "HF_HOME=~/hf"}).cache, "/home/me/hf/hub");
  EXPECT_EQ(settings_with({"HF_HOME=/h", "HUGGINGFACE_HUB_CACHE=/old"}).cache, "/old");
  EXPECT_EQ(settings_with({"HUGGINGFACE_HUB_CACHE=/old", "HF_HUB_CACHE=/new"}).cache, "/new");
}

TEST(Settings, FindsTheToken) {
  EXPECT_EQ(settings_with({"HF_HOME=/h", "HF_HUB_CACHE=/c"}).token_file, "/h/token");
  EXPECT_EQ(settings_with({"HF_TOKEN_PATH=/t"}).token_file, "/t");
  EXPECT_EQ(settings_with({"HUGGING_FACE_HUB_TOKEN=old", "HF_TOKEN=new"}).token, "new");
  const HubSettings anonymous = settings_with({"HF_TOKEN=new", "HF_HUB_DISABLE_IMPLICIT_TOKEN=1"});
  EXPECT_TRUE(anonymous.token.empty() && anonymous.token_file.empty());
}

TEST(Settings, ReadsTheNetworkVariables) {
  EXPECT_EQ(settings_with({"HF_ENDPOINT=http://mirror"}).endpoint, "http://mirror");
  EXPECT_TRUE(settings_with({"HF_HUB_OFFLINE=Yes"}).offline);
  EXPECT_FALSE(settings_with({"HF_HUB_OFFLINE=0"}).offline);
  EXPECT_EQ(settings_with({"HF_HUB_DOWNLOAD_TIMEOUT=300"}).stall_timeout, 300s);
  EXPECT_EQ(settings_with({"HF_HUB_DOWNLOAD_TIMEOUT=soon"}).stall_timeout, 10s);
  EXPECT_EQ(settings_with({"HF_HUB_ETAG_TIMEOUT=1500000000"}).metadata_timeout, 24h);
  const HubSettings trusting = settings_with({"SSL_CERT_FILE=/a", "REQUESTS_CA_BUNDLE=/b", "SSL_CERT_DIR=/c"});
  EXPECT_THAT(trusting.certificate_files, ::testing::ElementsAre("/a", "/b"));
  EXPECT_EQ(trusting.certificate_folder, "/c");
}

}  // namespace
}  // namespace myna::test
