#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

// Reported before a file's first byte, as bytes arrive, and last with `received` equal to `total`.
struct DownloadProgress {
  std::string_view repository;
  std::string_view file;
  std::int64_t received = 0;  // Bytes, counting those of an earlier attempt.
  std::int64_t total = 0;
};

// Where models come from and where they are kept.
struct HubSettings {
  // What huggingface_hub would use: HF_HOME, HF_HUB_CACHE, HF_ENDPOINT, HF_TOKEN, HF_HUB_OFFLINE and the like.
  static HubSettings from_environment();

  std::filesystem::path cache;
  std::vector<std::filesystem::path> ollama_stores;  // Only ever read. The first that has a model gives it.
  std::string endpoint = "https://huggingface.co";
  std::string token;                 // Sent to the endpoint only.
  std::filesystem::path token_file;  // Read if `token` is empty. If the hub rejects that token, none is used.
  bool offline = false;
  std::vector<std::filesystem::path> certificate_files;  // All are trusted. Empty for the system's.
  std::string certificate_folder;

  std::chrono::seconds metadata_timeout{10};
  std::chrono::seconds stall_timeout{10};
  std::chrono::milliseconds first_retry_delay{500};  // Doubles with each failure in a row.
  int most_failures_in_a_row = 5;

  // All are optional. An exception from any cancels the download, which a later one resumes.
  std::function<void(const DownloadProgress&)> on_progress;
  std::function<void(std::string_view)> on_notice;  // A one-line warning, such as of a retry or a rejected token.
  std::function<void()> on_wait;  // Every 50 ms of such a wait, and at least once a second during a request.
};

}  // namespace myna
