#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hub/settings.h"
#include "support/files.h"

namespace myna::test {

using Files = std::map<std::string, std::string>;  // From name to contents.

struct Request {
  std::string path, range, authorization;
  bool to_storage = false;
};

// A departure from the right answer.
struct Fault {
  int status = 0;  // If set, the answer is only this and the headers.
  std::map<std::string, std::string> headers;
  std::optional<std::string> body;
  std::optional<std::size_t> drop_after;  // Bytes.
  bool ignore_range = false;
};

// A Hugging Face hub on 127.0.0.1. Like the real one, it redirects weights to storage at another origin, and small
// files to a relative address.
class MockHub {
 public:
  // With `certificate`, serves HTTPS and writes its self-signed certificate there.
  explicit MockHub(const std::filesystem::path& certificate = {});
  ~MockHub();

  std::string endpoint() const;

  // Makes a commit that holds just `files`, and returns it.
  std::string publish(const std::string& repository, const Files& files, const std::string& branch = "main");

  void set_faults(std::function<Fault(const Request&)> faults);
  std::vector<Request> take_requests();

 private:
  class Servers;
  std::unique_ptr<Servers> servers_;
};

std::string blob_id(const std::string& name, const std::string& contents);

// What a Whisper folder needs, with 300 kB of weights that depend on `seed`.
Files whisper_files(int seed = 1);

// A hub that has openai/whisper-tiny, and an empty cache.
class HubTest : public ::testing::Test {
 protected:
  HubTest();

  std::filesystem::path resolve(std::string_view name = "tiny") const;
  std::filesystem::path repository_folder() const { return settings_.cache / "models--openai--whisper-tiny"; }

  TemporaryFolder folder_;
  MockHub hub_;
  Files files_ = whisper_files();
  std::string commit_ = hub_.publish("openai/whisper-tiny", files_);
  HubSettings settings_;
};

// The files under `folder`, through links.
Files files_in(const std::filesystem::path& folder);

}  // namespace myna::test
