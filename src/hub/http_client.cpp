#include "hub/http_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <exception>

#include "core/ascii.h"
#include "core/files.h"
#include "hub/address.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxTokenBytes = 1 << 16;
constexpr std::size_t kMaxCertificateBytes = 1 << 24;

// scheme://host:port, and so without a password or a signature. Empty if `url` is malformed.
std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return std::string(text != nullptr ? text : "");
  };
  return fmt::format("{}://{}:{}", part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT));
}

std::string read_token(const HubSettings& settings) {
  std::string token = settings.token;
  std::error_code absent;
  if (token.empty() && fs::exists(settings.token_file, absent)) token = read_file(settings.token_file, kMaxTokenBytes);
  if (token.starts_with("\xEF\xBB\xBF")) token.erase(0, 3);
  token.erase(0, token.find_first_not_of(" \t\r\n"));
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  require(std::ranges::all_of(token, [](unsigned char letter) { return letter > ' ' && letter <= '~'; }),
          "expected the Hugging Face token to be one word, found a space or a control character in it");
  return token;
}

HttpResponse response_so_far(CURL* curl) {
  HttpResponse response;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  for (curl_header* header = nullptr; (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr;) {
    response.headers.emplace(lower_case(header->name), header->value);
  }
  char* redirect = nullptr;
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) response.redirect = redirect;
  return response;
}

// Hands a body to its receiver, and carries an exception round libcurl's C frames.
struct Delivery {
  static std::size_t write(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& delivery = *static_cast<Delivery*>(self);
    try {
      if (delivery.response.status == 0) delivery.response = response_so_far(delivery.curl);
      if (delivery.response.is_success()) delivery.receive(delivery.response, {bytes, count});
      return count;
    } catch (...) {
      delivery.failure = std::current_exception();
      return count + 1;  // Any other count ends the transfer.
    }
  }

  // libcurl calls this about once a second even if nothing arrives.
  static int tick(void* self, curl_off_t /*expected*/, curl_off_t /*received*/, curl_off_t /*to_send*/,
                  curl_off_t /*sent*/) {
    auto& delivery = *static_cast<Delivery*>(self);
    try {
      if (delivery.on_wait && !delivery.failure) delivery.on_wait();
      return 0;
    } catch (...) {
      delivery.failure = std::current_exception();
      return 1;
    }
  }

  CURL* curl;
  const HttpClient::Receiver& receive;
  const std::function<void()>& on_wait;
  HttpResponse response;
  std::exception_ptr failure;
};

// A host that has never answered is most likely out of reach, and the user should hear so at once.
bool is_passing(CURLcode code, bool has_connected) {
  switch (code) {
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SSL_CONNECT_ERROR: return has_connected;
    case CURLE_GOT_NOTHING:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR: return true;
    default: return false;
  }
}

}  // namespace

HttpClient::HttpClient(const HubSettings& settings)
    : settings_(settings),
      origin_(origin_of(settings.endpoint)),
      token_(read_token(settings)),
      curl_(curl_easy_init(), curl_easy_cleanup) {
  require(curl_ != nullptr, "cannot start libcurl");
  require(origin_.starts_with("http://") || origin_.starts_with("https://"),
          "expected HF_ENDPOINT to be an address like https://huggingface.co, found \"{}\"",
          printable(settings.endpoint));
  for (const fs::path& file : settings.certificate_files) certificates_ += read_file(file, kMaxCertificateBytes) + '\n';
}

HttpResponse HttpClient::head(const std::string& url) {
  prepare(url);
  curl_easy_setopt(curl_.get(), CURLOPT_NOBODY, 1L);
  curl_easy_setopt(curl_.get(), CURLOPT_TIMEOUT, static_cast<long>(settings_.metadata_timeout.count()));
  return perform(url, [](const HttpResponse&, std::string_view) {});
}

HttpResponse HttpClient::get(const std::string& url, const std::optional<HttpRange>& range, const Receiver& receive) {
  prepare(url);
  const long stall_seconds = settings_.stall_timeout.count();
  curl_easy_setopt(curl_.get(), CURLOPT_CONNECTTIMEOUT, stall_seconds);
  curl_easy_setopt(curl_.get(), CURLOPT_LOW_SPEED_TIME, stall_seconds);
  curl_easy_setopt(curl_.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl_.get(), CURLOPT_BUFFERSIZE, 1L << 18);
  if (range) {
    const std::string last = range->last ? std::to_string(*range->last) : "";
    curl_easy_setopt(curl_.get(), CURLOPT_RANGE, fmt::format("{}-{}", range->first, last).c_str());
  }
  return perform(url, receive);
}

// libcurl reads the proxy variables itself, but not those for certificates.
void HttpClient::prepare(const std::string& url) {
  CURL* curl = curl_.get();
  curl_easy_reset(curl);  // Keeps open connections.
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "myna");
  if (!certificates_.empty()) {
    curl_blob blob{.data = certificates_.data(), .len = certificates_.size(), .flags = CURL_BLOB_NOCOPY};
    curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob);
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO_BLOB, &blob);
  }
  if (!settings_.certificate_folder.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAPATH, settings_.certificate_folder.c_str());
    curl_easy_setopt(curl, CURLOPT_PROXY_CAPATH, settings_.certificate_folder.c_str());
  }
}

// The hub rejects an expired token even for a public model. A token in the token file may be long forgotten, so it is
// given up if that helps. One in HF_TOKEN was set on purpose, and its rejection is an error.
HttpResponse HttpClient::perform(const std::string& url, const Receiver& receive) {
  const bool with_token = has_token() && origin_of(url) == origin_;
  HttpResponse response = send(url, with_token, receive);
  if (response.status != 401 || !with_token || !settings_.token.empty()) return response;
  HttpResponse anonymous = send(url, /*with_token=*/false, receive);
  if (anonymous.status == 401) return response;
  token_.clear();
  if (settings_.on_notice) {
    settings_.on_notice(fmt::format("the hub rejected the token in {}, which may have expired; going on without it",
                                    settings_.token_file.string()));
  }
  return anonymous;
}

HttpResponse HttpClient::send(const std::string& url, bool with_token, const Receiver& receive) {
  CURL* curl = curl_.get();
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, "Accept-Encoding: identity"), curl_slist_free_all);
  if (with_token) curl_slist_append(headers.get(), ("Authorization: Bearer " + token_).c_str());
  Delivery delivery{.curl = curl, .receive = receive, .on_wait = settings_.on_wait};
  std::array<char, CURL_ERROR_SIZE> cause{};
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Delivery::write);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &delivery);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, Delivery::tick);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &delivery);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause.data());
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 1L);  // Closing a connection may report progress too.
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);

  if (delivery.failure) std::rethrow_exception(delivery.failure);
  if (code != CURLE_OK) {
    const std::string reason = printable(cause.front() != '\0' ? cause.data() : curl_easy_strerror(code));
    throw NetworkError(fmt::format("{}: {}", origin_of(url), reason), is_passing(code, has_connected_));
  }
  has_connected_ = true;
  return response_so_far(curl);
}

std::string percent_encode(std::string_view text, std::string_view also_plain) {
  const std::string plain = "-._~" + std::string(also_plain);
  std::string encoded;
  for (const unsigned char letter : text) {
    const bool is_plain = (letter < 0x80 && std::isalnum(letter) != 0) || plain.find(letter) != std::string::npos;
    encoded += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", letter);
  }
  return encoded;
}

}  // namespace myna
