#include "hub/mock_hub.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <httplib.h>
#include <openssl/sha.h>

#include <cstdlib>
#include <mutex>
#include <random>
#include <thread>

#include "core/files.h"
#include "hub/model_names.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;

bool is_large(const std::string& name) {
  return name.ends_with(".safetensors") || name.ends_with(".bin") || name.ends_with(".gguf");
}

template <std::size_t kBytes>
std::string hex_digest(unsigned char* hash(const unsigned char*, std::size_t, unsigned char*),
                       const std::string& text) {
  std::array<unsigned char, kBytes> digest{};
  hash(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::unique_ptr<httplib::Server> make_server(const fs::path& certificate) {
  if (certificate.empty()) return std::make_unique<httplib::Server>();
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"),
                                                                EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> signed_key(X509_new(), X509_free);
  X509_NAME* name = X509_get_subject_name(signed_key.get());
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>("127.0.0.1"), -1, -1, 0);
  X509_set_issuer_name(signed_key.get(), name);
  X509_gmtime_adj(X509_getm_notBefore(signed_key.get()), -3600);
  X509_gmtime_adj(X509_getm_notAfter(signed_key.get()), 3600);
  X509_set_pubkey(signed_key.get(), key.get());
  X509_sign(signed_key.get(), key.get(), nullptr);
  BIO* file = BIO_new_file(certificate.c_str(), "w");
  PEM_write_bio_X509(file, signed_key.get());
  PEM_write_bio_PrivateKey(file, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  BIO_free(file);
  return std::make_unique<httplib::SSLServer>(certificate.c_str(), certificate.c_str());
}

struct Listener {
  Listener(const fs::path& certificate, const httplib::Server::Handler& handler) : server(make_server(certificate)) {
    server->Get(".*", handler).set_tcp_nodelay(true);
    origin =
        fmt::format("{}://127.0.0.1:{}", certificate.empty() ? "http" : "https", server->bind_to_any_port("127.0.0.1"));
    thread = std::jthread([this] { server->listen_after_bind(); });
    server->wait_until_ready();
  }
  ~Listener() { server->stop(); }

  std::unique_ptr<httplib::Server> server;
  std::string origin;
  std::jthread thread;
};

void send(const std::string& contents, const Fault& fault, httplib::Response& response) {
  const std::string body = fault.body.value_or(contents);
  const std::size_t limit = fault.drop_after.value_or(body.size());
  response.set_content_provider(body.size(), "application/octet-stream",
                                [body, limit](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
                                  return sink.write(body.data() + offset, std::min(length, limit)) && limit >= length;
                                });
}

}  // namespace

class MockHub::Servers {
 public:
  explicit Servers(const fs::path& certificate)
      : storage({}, [this](const auto& request, auto& response) { answer(request, response, true); }),
        hub(certificate, [this](const auto& request, auto& response) { answer(request, response, false); }) {}

  struct Commit {
    std::string id;
    Files files;
  };

  std::mutex mutex;
  std::map<std::string, std::map<std::string, Commit>> repositories;  // By name, then by branch or commit.
  Files blobs;
  std::function<Fault(const Request&)> faults;
  std::vector<Request> requests;
  Listener storage, hub;

 private:
  void answer(const httplib::Request& request, httplib::Response& response, bool to_storage) {
    const std::scoped_lock lock(mutex);
    requests.push_back(
        {request.path, request.get_header_value("Range"), request.get_header_value("Authorization"), to_storage});
    const Fault fault = faults ? faults(requests.back()) : Fault{};
    if (fault.status != 0 || fault.ignore_range) const_cast<httplib::Request&>(request).ranges.clear();
    if (fault.status != 0) {
      response.status = fault.status;
    } else if (request.path.starts_with("/blobs/")) {
      const std::string id = request.path.substr(7);
      response.set_header("ETag", to_storage ? "\"the-storage's-own\"" : "W/\"" + id + '"');
      send(blobs.at(id), fault, response);
    } else if (request.path.starts_with("/api/")) {
      list(request, response);
      if (fault.body) response.body = *fault.body;
    } else {
      resolve(request.target, response);
    }
    for (const auto& [name, value] : fault.headers) {
      response.headers.erase(name);
      response.set_header(name, value);
    }
  }

  static void refuse(httplib::Response& response, int status, const char* code) {
    response.status = status;
    response.set_header("X-Error-Code", code);
  }

  // Refuses the request if there is none.
  const Commit* find_commit(const std::string& repository, const std::string& revision, httplib::Response& response) {
    if (!repositories.contains(repository)) {
      refuse(response, 401, "RepoNotFound");
    } else if (!repositories[repository].contains(revision)) {
      refuse(response, 404, "RevisionNotFound");
    } else {
      return &repositories[repository][revision];
    }
    return nullptr;
  }

  // Three files to a page.
  void list(const httplib::Request& request, httplib::Response& response) {
    std::smatch parts;
    std::regex_match(request.target, parts,
                     std::regex(R"((/api/models/([^/]+/[^/]+)/tree/([^/]+)\?recursive=true).*)"));
    const Commit* commit = find_commit(parts[2], httplib::decode_path_component(parts[3]), response);
    if (commit == nullptr) return;
    std::string page = R"([{"type": "directory", "path": "Q4_K_M.gguf"})";
    auto file = commit->files.lower_bound(request.get_param_value("cursor"));
    for (int count = 0; count < 3 && file != commit->files.end(); ++count, ++file) {
      page += fmt::format(R"(, {{"type": "file", "path": "{}"}})", file->first);
    }
    if (file != commit->files.end()) {
      response.set_header("Link",
                          fmt::format(R"(<{}{}&cursor={}>; rel="next")", hub.origin, parts.str(1), file->first));
    }
    response.set_content(page + "]", "application/json");
  }

  void resolve(const std::string& target, httplib::Response& response) {
    std::smatch parts;
    std::regex_match(target, parts, std::regex("/([^/]+/[^/]+)/resolve/([^/]+)/(.+)"));
    const Commit* commit = find_commit(parts[1], httplib::decode_path_component(parts[2]), response);
    if (commit == nullptr) return;
    const std::string name = httplib::decode_path_component(parts[3]);
    response.set_header("X-Repo-Commit", commit->id);
    if (!commit->files.contains(name)) return refuse(response, 404, "EntryNotFound");

    const std::string id = blob_id(name, commit->files.at(name));
    if (!is_large(name)) return response.set_redirect("/blobs/" + id, 307);
    response.set_header("X-Linked-Etag", '"' + id + '"');
    response.set_header("X-Linked-Size", std::to_string(commit->files.at(name).size()));
    response.set_redirect(storage.origin + "/blobs/" + id + "?signature=secret");
  }
};

MockHub::MockHub(const fs::path& certificate) : servers_(std::make_unique<Servers>(certificate)) {}
MockHub::~MockHub() = default;

std::string MockHub::endpoint() const { return servers_->hub.origin; }

std::string MockHub::publish(const std::string& repository, const Files& files, const std::string& branch) {
  const std::scoped_lock lock(servers_->mutex);
  auto& revisions = servers_->repositories[repository];
  std::string commit = hex_digest<SHA_DIGEST_LENGTH>(SHA1, repository + std::to_string(revisions.size()));
  revisions[commit] = revisions[branch] = {commit, files};
  for (const auto& [name, contents] : files) servers_->blobs[blob_id(name, contents)] = contents;
  return commit;
}

void MockHub::set_faults(std::function<Fault(const Request&)> faults) {
  const std::scoped_lock lock(servers_->mutex);
  servers_->faults = std::move(faults);
}

std::vector<Request> MockHub::take_requests() {
  const std::scoped_lock lock(servers_->mutex);
  return std::exchange(servers_->requests, {});
}

std::string blob_id(const std::string& name, const std::string& contents) {
  if (is_large(name)) return hex_digest<SHA256_DIGEST_LENGTH>(SHA256, contents);
  return hex_digest<SHA_DIGEST_LENGTH>(SHA1, "blob " + std::to_string(contents.size()) + '\0' + contents);
}

Files whisper_files(int seed) {
  std::mt19937 random(seed);
  std::string weights(300'000, '\0');
  for (char& byte : weights) byte = static_cast<char>(random());
  return {{"config.json", R"({"model_type": "whisper"})"},
          {"generation_config.json", "{}"},
          {"vocab.json", R"({"!": 0})"},
          {"model.safetensors", weights}};
}

HubTest::HubTest() : settings_{.cache = folder_ / "hub", .endpoint = hub_.endpoint(), .first_retry_delay = {}} {
  setenv("no_proxy", "127.0.0.1", 1);
}

fs::path HubTest::resolve(std::string_view name) const {
  return resolve_model(ModelRole::transcription, name, settings_);
}

Files files_in(const fs::path& folder) {
  Files files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) files[entry.path().lexically_relative(folder)] = read_file(entry, 1 << 24);
  }
  return files;
}

}  // namespace myna::test
