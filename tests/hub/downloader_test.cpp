#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <random>

#include "core/files.h"
#include "hub/mock_hub.h"
#include "hub/model_names.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Download : public HubTest {
 protected:
  const std::string& weights() const { return files_.at("model.safetensors"); }
  std::string weights_id() const { return blob_id("model.safetensors", weights()); }

  void leave_partial(std::string_view bytes) const {
    fs::create_directories(repository_folder() / "blobs");
    write_file_atomically(repository_folder() / "blobs" / (weights_id() + ".incomplete"), bytes);
  }

  void always(const Fault& fault) {
    hub_.set_faults([=](const Request&) { return fault; });
  }

  void at_storage(const Fault& fault) {
    hub_.set_faults([=](const Request& request) { return request.to_storage ? fault : Fault{}; });
  }

  std::vector<std::string> ranges_asked_of_storage() {
    std::vector<std::string> ranges;
    for (const Request& request : hub_.take_requests()) {
      if (request.to_storage) ranges.push_back(request.range);
    }
    return ranges;
  }
};

TEST_F(Download, WritesTheStandardLayout) {
  const fs::path snapshot = resolve();
  EXPECT_EQ(snapshot, repository_folder() / "snapshots" / commit_);
  EXPECT_EQ(files_in(snapshot), files_);
  EXPECT_EQ(files_in(repository_folder() / "refs"), (Files{{"main", commit_}}));
  EXPECT_EQ(files_in(repository_folder() / "blobs").size(), files_.size());
  EXPECT_EQ(fs::read_symlink(snapshot / "model.safetensors"), "../../blobs/" + weights_id());
  // From `git hash-object`.
  EXPECT_EQ(fs::read_symlink(snapshot / "generation_config.json"),
            "../../blobs/9e26dfeeb6e641a33dae4961196235bdb965b21b");
}

TEST_F(Download, ResumesAfterBeingCancelled) {
  std::vector<std::int64_t> received;
  bool cancel = true;
  settings_.on_progress = [&](const DownloadProgress& progress) {
    if (progress.file != "model.safetensors") return;
    EXPECT_EQ(progress.total, weights().size());
    received.push_back(progress.received);
    require(!cancel || progress.received == 0, "cancelled");
  };
  EXPECT_ERROR(resolve(), "cancelled");
  EXPECT_THAT(cached_models(settings_), IsEmpty());
  const std::int64_t kept = received.back();
  cancel = false;
  EXPECT_EQ(files_in(resolve()), files_);
  EXPECT_THAT(ranges_asked_of_storage(), ElementsAre("bytes=0-", fmt::format("bytes={}-", kept)));
  EXPECT_TRUE(std::ranges::is_sorted(received));
  EXPECT_EQ(received.back(), weights().size());
}

TEST_F(Download, GoesOnWhileDroppedConnectionsMakeProgress) {
  at_storage({.drop_after = 20'000});
  EXPECT_EQ(files_in(resolve()), files_);
  EXPECT_GE(ranges_asked_of_storage().size(), 15);
}

TEST_F(Download, GivesUpWhenTheyMakeNone) {
  at_storage({.drop_after = 20'000, .ignore_range = true});
  EXPECT_ERROR(resolve(), "cannot download openai/whisper-tiny: http://127.0.0.1:");
  EXPECT_EQ(ranges_asked_of_storage().size(), 5);
}

TEST_F(Download, EndsRightWhateverWasLeftAndWhateverFails) {
  std::mt19937 random(1);
  const std::vector<Fault> faults = {{}, {.status = 503}, {.status = 416}, {.drop_after = 999}, {.ignore_range = true}};
  for (const std::string& partial : {weights().substr(0, 777), weights(), weights() + "x", std::string(777, 'x')}) {
    for (const Fault& first : faults) {
      fs::remove_all(settings_.cache);
      leave_partial(partial);
      hub_.set_faults([plan = std::vector{faults[random() % faults.size()], first}](const Request& request) mutable {
        if (!request.to_storage || plan.empty()) return Fault{};
        Fault next = plan.back();
        plan.pop_back();
        return next;
      });
      EXPECT_EQ(files_in(resolve()), files_);
      EXPECT_EQ(files_in(repository_folder() / "blobs").size(), files_.size());
    }
  }
}

TEST_F(Download, KeepsNothingThatFailsItsCheck) {
  at_storage({.body = whisper_files(2)["model.safetensors"]});
  EXPECT_ERROR(resolve(), "model.safetensors does not match its checksum");
  EXPECT_EQ(files_in(repository_folder() / "blobs").size(), files_.size() - 1);
  at_storage({.body = weights() + "x"});
  EXPECT_ERROR(resolve(), "longer than its stated 300000 bytes");

  fs::remove_all(settings_.cache);
  always({.body = R"({"model_type": "whimper"})"});
  EXPECT_ERROR(resolve(), "config.json does not match its checksum");
}

TEST_F(Download, PullRepairsADamagedFile) {
  write_file_atomically(resolve() / "model.safetensors", std::string(weights().size(), 'x'));
  EXPECT_EQ(files_in(pull_model("tiny", settings_)), files_);
}

TEST_F(Download, AllFilesComeFromOneCommit) {
  settings_.on_progress = [&](const DownloadProgress&) { hub_.publish("openai/whisper-tiny", whisper_files(2)); };
  EXPECT_EQ(files_in(resolve()), files_);
}

TEST_F(Download, SeveralAtOnceFetchEachFileOnce) {
  std::vector<std::future<fs::path>> runs(4);
  for (auto& run : runs) run = std::async(std::launch::async, [&] { return resolve(); });
  for (auto& run : runs) EXPECT_EQ(files_in(run.get()), files_);
  EXPECT_THAT(ranges_asked_of_storage(), ElementsAre("bytes=0-"));
}

TEST_F(Download, WaitsForAnotherProgramsLockAndUsesItsBlob) {
  const fs::path lock = settings_.cache / ".locks/models--openai--whisper-tiny" / (weights_id() + ".lock");
  fs::create_directories(lock.parent_path());
  const int held = open(lock.c_str(), O_RDWR | O_CREAT, 0664);
  ASSERT_EQ(flock(held, LOCK_EX), 0);
  settings_.on_notice = [&](std::string_view line) {
    EXPECT_THAT(std::string(line), HasSubstr("waiting for another process"));
    write_file_atomically(repository_folder() / "blobs" / weights_id(), weights());
    fs::remove(lock);
    close(held);
  };
  EXPECT_EQ(files_in(resolve()), files_);
  EXPECT_THAT(ranges_asked_of_storage(), IsEmpty());
  EXPECT_TRUE(fs::exists(lock));
}

TEST_F(Download, OnlyTheEndpointGetsTheToken) {
  settings_.token_file = folder_ / "token";
  write_file_atomically(settings_.token_file, "\xEF\xBB\xBFhf_secret\r\n");
  resolve();
  const std::vector<Request> requests = hub_.take_requests();
  EXPECT_TRUE(std::ranges::any_of(requests, &Request::to_storage));
  for (const Request& request : requests)
    EXPECT_EQ(request.authorization, request.to_storage ? "" : "Bearer hf_secret");

  settings_.token = "hf_secret\r\nX-Other: 1";
  EXPECT_ERROR(pull_model("tiny", settings_), "expected the Hugging Face token to be one word");
}

TEST_F(Download, GoesOnWithoutTheTokenFilesTokenIfTheHubRejectsIt) {
  std::vector<std::string> notices;
  settings_.on_notice = [&](std::string_view line) { notices.emplace_back(line); };
  settings_.token_file = folder_ / "token";
  write_file_atomically(settings_.token_file, "hf_expired");
  hub_.set_faults(
      [](const Request& request) { return request.authorization.empty() ? Fault{} : Fault{.status = 401}; });
  const auto count_tokens_sent = [&] {
    return std::ranges::count(hub_.take_requests(), "Bearer hf_expired", &Request::authorization);
  };

  EXPECT_ERROR(resolve("me/private"), "the token does not give access");
  EXPECT_EQ(count_tokens_sent(), 1);
  EXPECT_THAT(notices, IsEmpty());

  EXPECT_EQ(files_in(resolve()), files_);
  EXPECT_EQ(count_tokens_sent(), 1);
  EXPECT_THAT(notices, ElementsAre(HasSubstr("rejected the token in " + settings_.token_file.string())));

  settings_.token = "hf_chosen";
  EXPECT_ERROR(pull_model("tiny", settings_), "HTTP 401");
}

TEST_F(Download, FollowsAMirrorToAnotherHubWithoutTheToken) {
  MockHub mirror;
  mirror.set_faults([&](const Request& request) {
    return Fault{.status = 308, .headers = {{"Location", hub_.endpoint() + request.path}}};
  });
  settings_.endpoint = mirror.endpoint() + "//";
  settings_.token = "hf_secret";
  EXPECT_EQ(files_in(resolve()), files_);
  for (const Request& request : hub_.take_requests()) EXPECT_EQ(request.authorization, "");
}

TEST_F(Download, DistrustsTheServer) {
  const std::string outside = "../../../outside";
  for (const char* header : {"X-Repo-Commit", "ETag"}) {
    always({.headers = {{header, outside}}});
    EXPECT_ERROR(resolve(), "expected a commit, a hash and a size");
  }
  always({.status = 302, .headers = {{"Location", "/again"}}});
  EXPECT_ERROR(resolve(), "too many redirects");
  EXPECT_THAT(files_in(folder_.path()), IsEmpty());

  write_file_atomically(folder_ / "local", weights());
  at_storage({.status = 302, .headers = {{"Location", "file://" + (folder_ / "local").string()}}});
  EXPECT_ERROR(resolve(), "Protocol \"file\"");
}

TEST_F(Download, ExplainsARefusal) {
  EXPECT_ERROR(resolve("nobody/nothing"), "nobody/nothing: there is no such repository, or it is private");
  EXPECT_ERROR(resolve("openai/whisper-tiny@v9"), "there is no such revision");
  EXPECT_ERROR(resolve("openai/whisper-tiny:other.bin"), "there is no such file");
  always({.status = 403, .headers = {{"X-Error-Code", "GatedRepo"}}});
  EXPECT_ERROR(resolve(), "it is gated");
  always({.status = 403, .headers = {{"X-Error-Message", "Not\there"}}});
  EXPECT_ERROR(resolve(), "the server refused (HTTP 403: Not?here)");
  EXPECT_THAT(files_in(folder_.path()), IsEmpty());
  settings_.endpoint = "not an address";
  EXPECT_ERROR(resolve(), "expected HF_ENDPOINT to be an address");
}

TEST_F(Download, PausesAsLongAsABusyServerAsks) {
  settings_.on_notice = [](std::string_view line) { fail("{}", line); };
  always({.status = 429, .headers = {{"Retry-After", "17"}}});
  EXPECT_ERROR(resolve(), "HTTP 429; trying again in 17 s");
  always({.status = 429, .headers = {{"RateLimit", "\"resolvers\";r=0;t=55"}}});
  EXPECT_ERROR(resolve(), "trying again in 55 s");
}

TEST_F(Download, ExplainsACacheThatCannotBeWritten) {
  write_file_atomically(settings_.cache, "a file");
  EXPECT_ERROR(resolve(), "cannot use the model cache");
}

TEST_F(Download, TrustsOnlyTheGivenCertificates) {
  MockHub secure(folder_ / "right.pem");
  const MockHub other(folder_ / "wrong.pem");
  secure.publish("openai/whisper-tiny", files_);
  settings_.endpoint = secure.endpoint();
  EXPECT_ERROR(resolve(), "certificate");
  settings_.certificate_files = {folder_ / "wrong.pem"};
  EXPECT_ERROR(resolve(), "certificate");
  settings_.certificate_files = {folder_ / "right.pem"};
  EXPECT_EQ(files_in(resolve()), files_);
}

TEST_F(Download, GoesThroughAProxy) {
  MockHub proxy;
  proxy.set_faults([](const Request&) { return Fault{.status = 418}; });
  unsetenv("no_proxy");
  unsetenv("NO_PROXY");
  setenv("http_proxy", proxy.endpoint().c_str(), 1);
  EXPECT_ERROR(resolve(), "HTTP 418");
  unsetenv("http_proxy");
  EXPECT_THAT(hub_.take_requests(), IsEmpty());
}

}  // namespace
}  // namespace myna::test
