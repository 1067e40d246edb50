#include "hub/downloader.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "hub/file_lock.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxRedirects = 10;
constexpr int kMaxListingPages = 100;  // The hub puts 1000 files on each.
constexpr std::size_t kMaxPageBytes = 16 << 20;
constexpr std::int64_t kLongestPauseSeconds = 300;  // The hub's rate limits run over five minutes.
constexpr std::chrono::duration<double> kWaitStep{0.05};

// The server asks for a pause before the next request.
class BusyError : public NetworkError {
 public:
  BusyError(const std::string& message, std::chrono::seconds pause) : NetworkError(message, true), pause(pause) {}

  std::chrono::seconds pause;
};

// The number that follows `prefix` in `text`.
std::optional<std::int64_t> number_after(std::string_view prefix, std::string_view text) {
  const std::size_t start = text.find(prefix);
  if (start == std::string_view::npos) return std::nullopt;
  std::int64_t number = -1;
  std::from_chars(text.data() + start + prefix.size(), text.data() + text.size(), number);
  return number >= 0 ? std::optional(number) : std::nullopt;
}

// A server that ignores the range sends the whole file.
std::int64_t first_byte_of(const HttpResponse& response) {
  return number_after("bytes ", response.header("content-range")).value_or(0);
}

std::string without_quotes(std::string etag) {
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  return etag;
}

// The address that a Link header gives as next; empty if there is none.
std::string next_page(std::string_view links) {
  const std::size_t relation = links.find(R"(rel="next")");
  const std::size_t begin = links.rfind('<', relation), end = links.rfind('>', relation);
  if (relation == std::string_view::npos || end == std::string_view::npos || begin >= end) return "";
  return std::string(links.substr(begin + 1, end - begin - 1));
}

std::int64_t size_or_zero(const fs::path& path) {
  return fs::exists(path) ? static_cast<std::int64_t>(fs::file_size(path)) : 0;
}

// A download in progress, which grows at its end.
class PartialFile {
 public:
  explicit PartialFile(const fs::path& path) : path_(path), file_(std::fopen(path.c_str(), "abe")) {
    check(file_ != nullptr);
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
    size_ = size_or_zero(path);
  }

  std::int64_t size() const { return size_; }
  void sync() const { check(fsync(fileno(file_.get())) == 0); }

  void append(std::string_view bytes) {
    check(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
    size_ += std::ssize(bytes);
  }

  void clear() {
    fs::resize_file(path_, 0);
    size_ = 0;
  }

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void check(bool succeeded) const {
    if (!succeeded) throw fs::filesystem_error("write", path_, {errno, std::generic_category()});
  }

  fs::path path_;
  std::unique_ptr<std::FILE, Closer> file_;
  std::int64_t size_ = 0;
};

}  // namespace

Downloader::Downloader(const HubSettings& settings, const Address& address, std::optional<PinnedFile> pinned)
    : settings_(settings),
      address_(address),
      pinned_(std::move(pinned)),
      cache_(settings.cache, address.repository),
      http_(settings) {
  if (is_sha1(address.revision)) commit_ = address.revision;
  if (pinned_) commit_ = pinned_->commit;
}

bool Downloader::exists(const std::string& file) {
  std::optional<Blob> blob;
  with_retries([&] { blob = look_up(file); }, [] { return 0; });
  if (blob) blobs_[file] = *blob;
  return blob.has_value();
}

fs::path Downloader::path_of(const std::string& file) const { return cache_.snapshot(commit_) / file; }

bool Downloader::is_cached(const std::string& file) const {
  return fs::exists(path_of(file)) || fs::exists(cache_.blob(blobs_.at(file).id));
}

std::string Downloader::peek(const std::string& file, std::int64_t first, std::int64_t count) {
  std::string bytes;
  with_retries([&] { peek_rest(file, first, count, bytes); }, [&] { return std::ssize(bytes); });
  return bytes;
}

fs::path Downloader::fetch(const std::string& file) {
  const Blob& blob = blobs_.at(file);
  bool has_waited = false;
  const FileLock lock(cache_.lock(blob.id), [&] {
    if (!std::exchange(has_waited, true))
      notify(fmt::format("waiting for another process that is downloading {} of {}", file, address_.repository));
    wait(kWaitStep);
  });
  fs::path path = path_of(file);
  if (file_matches(path, blob)) return path;
  if (!file_matches(cache_.blob(blob.id), blob)) download(file, blob);
  cache_.link(commit_, file, blob.id);
  return path;
}

const std::vector<std::string>& Downloader::list() {
  if (pinned_) return listing_ = {pinned_->name};
  listing_.clear();
  std::string url =
      fmt::format("{}/api/models/{}/tree/{}?recursive=true", endpoint(), address_.repository, revision_in_url());
  for (int page = 0; !url.empty(); ++page) {
    require(page < kMaxListingPages, "cannot download {}: its list of files has more than {} pages", address_.text(),
            kMaxListingPages);
    with_retries([&] { url = list_page(url); }, [] { return 0; });
  }
  return listing_;
}

void Downloader::finish() const {
  if (!listing_.empty()) cache_.set_listing(commit_, listing_);
  cache_.set_ref(address_.revision_or_main(), commit_);
}

std::string_view Downloader::endpoint() const {
  return std::string_view(settings_.endpoint).substr(0, settings_.endpoint.find_last_not_of('/') + 1);
}

std::string Downloader::revision_in_url() const {
  return percent_encode(commit_.empty() ? address_.revision_or_main() : commit_);
}

std::string Downloader::url_of(const std::string& file) const {
  if (pinned_) return pinned_->url;
  return fmt::format("{}/{}/resolve/{}/{}", endpoint(), address_.repository, revision_in_url(),
                     percent_encode(file, "/"));
}

// Adds a page's files to the listing, and returns the address at which that goes on, if any.
std::string Downloader::list_page(const std::string& url) {
  std::string body;
  const HttpResponse response =
      http_.get(url, std::nullopt, [&](const HttpResponse& /*response*/, std::string_view bytes) {
        body += bytes;
        require(body.size() <= kMaxPageBytes, "cannot download {}: a page of its list of files is past {} bytes",
                address_.text(), kMaxPageBytes);
      });
  if (!response.redirect.empty()) return response.redirect;
  if (!response.is_success()) fail_with(response);

  const nlohmann::json entries = nlohmann::json::parse(body, nullptr, /*allow_exceptions=*/false);
  require(entries.is_array(), "cannot download {}: expected a list of its files; is HF_ENDPOINT a Hugging Face hub?",
          address_.text());
  for (const nlohmann::json& entry : entries) {
    if (!entry.contains("type") || entry["type"] != "file" || !entry.contains("path")) continue;
    const auto* path = entry["path"].get_ptr<const std::string*>();
    if (path != nullptr && is_inner_path(*path)) listing_.push_back(*path);
  }
  return next_page(response.header("link"));
}

// A large file is described by the redirect to its storage, whose own ETag is something else. A small or renamed one
// is described at the end of its redirects.
std::optional<Blob> Downloader::look_up(const std::string& file) {
  if (pinned_) return file == pinned_->name ? std::optional(pinned_->blob) : std::nullopt;
  std::string commit = commit_;
  std::string id;
  std::optional<std::int64_t> size;
  std::string url = url_of(file);
  for (int hop = 0; !url.empty() && (commit.empty() || id.empty() || !size); ++hop) {
    require(hop <= kMaxRedirects, "cannot download {}: too many redirects", address_.text());
    const HttpResponse response = http_.head(url);
    const std::string code = response.header("x-error-code");
    if (response.status == 404 && (code.empty() || code == "EntryNotFound")) return std::nullopt;
    if (!response.is_success() && response.redirect.empty()) fail_with(response);
    if (commit.empty()) commit = response.header("x-repo-commit");
    if (id.empty()) id = without_quotes(response.header("x-linked-etag"));
    if (!size) size = number_after("", response.header("x-linked-size"));
    if (id.empty() && response.is_success()) id = without_quotes(response.header("etag"));
    if (!size && response.is_success()) size = number_after("", response.header("content-length"));
    url = response.redirect;
  }
  require(is_sha1(commit) && (is_sha1(id) || is_sha256(id)) && size.has_value(),
          "cannot download {}: expected a commit, a hash and a size for {}, found \"{}\", \"{}\" and {}; "
          "is HF_ENDPOINT a Hugging Face hub?",
          address_.repository, file, printable(commit), printable(id), size ? std::to_string(*size) : "none");
  commit_ = commit;
  return Blob{.id = id, .size = *size};
}

// Each request starts at the hub again, because the address that it redirects to expires. It has a range even when it
// is for the whole file, because the hub refuses to send its largest files otherwise.
HttpResponse Downloader::get_file(const std::string& file, const HttpRange& range,
                                  const HttpClient::Receiver& receive) {
  HttpResponse response{.redirect = url_of(file)};
  for (int hop = 0; !response.redirect.empty(); ++hop) {
    require(hop <= kMaxRedirects, "cannot download {}: too many redirects", address_.text());
    response = http_.get(response.redirect, range, receive);
  }
  return response;
}

// Appends what `bytes` still lacks of the range.
void Downloader::peek_rest(const std::string& file, std::int64_t first, std::int64_t count, std::string& bytes) {
  struct Enough : std::exception {};
  const std::int64_t from = first + std::ssize(bytes);
  std::optional<std::int64_t> unwanted;  // The bytes that the server has yet to send before `from`.
  const auto receive = [&](const HttpResponse& response, std::string_view piece) {
    if (!unwanted) unwanted = from - first_byte_of(response);
    require(*unwanted >= 0, "cannot download {}: asked for {} from byte {}, received it from byte {}",
            address_.repository, file, from, from - *unwanted);
    const std::int64_t skipped = std::min(*unwanted, std::ssize(piece));
    *unwanted -= skipped;
    const std::int64_t lacking = count - std::ssize(bytes);
    bytes += piece.substr(skipped, lacking);
    if (std::ssize(piece) - skipped > lacking) throw Enough();
  };
  try {
    const HttpResponse response = get_file(file, {from, first + count - 1}, receive);
    if (!response.is_success()) fail_with(response);
  } catch (const Enough&) {
    return;  // The server has ignored the range's end, and the exception has closed the connection.
  }
  if (std::ssize(bytes) < count) {
    throw NetworkError(fmt::format("{} ended after {} bytes", file, first + std::ssize(bytes)), true);
  }
}

void Downloader::download(const std::string& file, const Blob& blob) {
  const fs::path partial = cache_.blob(blob.id + ".incomplete");
  fs::create_directories(partial.parent_path());
  // What an earlier run left may be at fault, so a resumed download gets a second chance from the start.
  for (int chances = fs::exists(partial) ? 2 : 1; chances > 0; --chances) {
    with_retries([&] { download_rest(file, blob, partial); }, [&] { return size_or_zero(partial); });
    if (file_matches(partial, blob)) return fs::rename(partial, cache_.blob(blob.id));
    fs::remove(partial);
  }
  fail("cannot download {}: {} does not match its checksum {}", address_.repository, file, blob.id);
}

void Downloader::download_rest(const std::string& file, const Blob& blob, const fs::path& partial) {
  PartialFile output(partial);
  if (output.size() > blob.size) output.clear();
  const auto report = [&] {
    if (settings_.on_progress) settings_.on_progress({address_.repository, file, output.size(), blob.size});
  };
  report();
  if (output.size() == blob.size) return;

  bool started = false;
  const auto receive = [&](const HttpResponse& response, std::string_view bytes) {
    if (!std::exchange(started, true)) {
      if (response.status != 206) output.clear();  // The server has ignored the range.
      const std::int64_t first = first_byte_of(response);
      require(first == output.size(), "cannot download {}: asked for {} from byte {}, received it from byte {}",
              address_.repository, file, output.size(), first);
    }
    require(std::ssize(bytes) <= blob.size - output.size(), "cannot download {}: {} is longer than its stated {} bytes",
            address_.repository, file, blob.size);
    output.append(bytes);
    report();
  };
  const HttpResponse response = get_file(file, {.first = output.size()}, receive);
  if (response.status == 416) {
    output.clear();  // The server will not resume here.
  } else if (!response.is_success()) {
    fail_with(response);
  }
  if (output.size() < blob.size) {
    throw NetworkError(fmt::format("{} ended after {} of {} bytes", file, output.size(), blob.size), true);
  }
  output.sync();
}

void Downloader::fail_with(const HttpResponse& response) const {
  const std::string code = response.header("x-error-code");
  const std::string detail = printable(response.header("x-error-message"));
  const std::string status = fmt::format("HTTP {}{}{}", response.status, detail.empty() ? "" : ": ", detail);
  if (response.status == 408 || response.status == 429 || response.status >= 500) {
    const std::int64_t limit =
        response.status == 429 ? number_after("t=", response.header("ratelimit")).value_or(0) : 0;
    const std::int64_t pause = number_after("", response.header("retry-after")).value_or(limit);
    throw BusyError("the server answered " + status, std::chrono::seconds(std::min(pause, kLongestPauseSeconds)));
  }

  std::string cause = "the server refused";
  if (pinned_) {
    cause = pinned_->url + " refused";
  } else if (code == "RevisionNotFound") {
    cause = "there is no such revision";
  } else if (code == "GatedRepo") {
    cause = "it is gated; accept its terms on the hub, and set HF_TOKEN to that account's token";
  } else if (code == "RepoNotFound" || response.status == 401) {
    cause = http_.has_token() ? "there is no such repository, or the token does not give access to it"
                              : "there is no such repository, or it is private and needs HF_TOKEN";
  }
  fail("cannot download {}: {} ({})", address_.text(), cause, status);
}

void Downloader::with_retries(const std::function<void()>& attempt,
                              const std::function<std::int64_t()>& progress) const {
  std::int64_t furthest = progress();
  for (int failures = 1;; ++failures) {
    try {
      return attempt();
    } catch (const NetworkError& error) {
      if (progress() > furthest) failures = 1;
      furthest = std::max(furthest, progress());
      if (!error.worth_retrying || failures == settings_.most_failures_in_a_row) {
        throw NetworkError(fmt::format("cannot download {}: {}", address_.text(), error.what()), false);
      }
      std::chrono::duration<double> pause = settings_.first_retry_delay * (1 << (failures - 1));
      if (const auto* busy = dynamic_cast<const BusyError*>(&error); busy && busy->pause > pause) pause = busy->pause;
      notify(fmt::format("{}; trying again in {:g} s", error.what(), pause.count()));
      wait(pause);
    }
  }
}

void Downloader::wait(std::chrono::duration<double> time) const {
  for (; time.count() > 0; time -= kWaitStep) {
    if (settings_.on_wait) settings_.on_wait();
    std::this_thread::sleep_for(std::min(time, kWaitStep));
  }
}

void Downloader::notify(const std::string& line) const {
  if (settings_.on_notice) settings_.on_notice(line);
}

}  // namespace myna
