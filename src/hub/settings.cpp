#include "hub/settings.h"

#include <curl/curl.h>

#include <algorithm>
#include <cstdlib>

#include "core/environment.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

std::chrono::seconds seconds_variable(const char* name, std::chrono::seconds otherwise) {
  const std::chrono::seconds value(std::strtoll(variable({name}).value_or("").c_str(), nullptr, 10));
  // A huge number is a common way to say "never", and libcurl refuses it.
  return value.count() > 0 ? std::min<std::chrono::seconds>(value, std::chrono::days(1)) : otherwise;
}

// The libcurl that a wheel carries looks for the system's certificates where its own distribution keeps them. If they
// are not there, this gives the file of the distribution that is running: Debian's, Fedora's, openSUSE's or another's.
std::vector<fs::path> certificates_unknown_to_libcurl() {
  std::error_code absent;
  const char* built_in = curl_version_info(CURLVERSION_NOW)->cainfo;
  if (built_in == nullptr || fs::exists(built_in, absent)) return {};
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (fs::exists(file, absent)) return {file};
  }
  return {};
}

}  // namespace

HubSettings HubSettings::from_environment() {
  const fs::path caches = path_variable({"XDG_CACHE_HOME"}, home_folder() / ".cache");
  const fs::path hf_home = path_variable({"HF_HOME"}, caches / "huggingface");

  HubSettings settings;
  settings.cache = path_variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, hf_home / "hub");
  settings.ollama_stores = {path_variable({"OLLAMA_MODELS"}, home_folder() / ".ollama/models")};
  // The service that Ollama's installer sets up has a home of its own.
  if (!variable({"OLLAMA_MODELS"})) settings.ollama_stores.emplace_back("/usr/share/ollama/.ollama/models");
  settings.endpoint = variable({"HF_ENDPOINT"}).value_or(settings.endpoint);
  settings.offline = flag_variable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"});
  settings.metadata_timeout = seconds_variable("HF_HUB_ETAG_TIMEOUT", settings.metadata_timeout);
  settings.stall_timeout = seconds_variable("HF_HUB_DOWNLOAD_TIMEOUT", settings.stall_timeout);
  if (!flag_variable({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) {
    settings.token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}).value_or("");
    settings.token_file = path_variable({"HF_TOKEN_PATH"}, hf_home / "token");
  }
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (const auto file = variable({name})) settings.certificate_files.emplace_back(*file);
  }
  if (settings.certificate_files.empty()) settings.certificate_files = certificates_unknown_to_libcurl();
  settings.certificate_folder = variable({"SSL_CERT_DIR"}).value_or("");
  return settings;
}

}  // namespace myna
