#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/error.h"
#include "hub/settings.h"

namespace myna {

// No whole answer came.
class NetworkError : public Error {
 public:
  NetworkError(const std::string& message, bool worth_retrying) : Error(message), worth_retrying(worth_retrying) {}

  bool worth_retrying;
};

struct HttpResponse {
  // `name` is in lower case. Empty if there is no such header.
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
  bool is_success() const { return status / 100 == 2; }

  long status = 0;
  std::map<std::string, std::string> headers;
  std::string redirect;  // In full. Empty if this is not a redirect.
};

struct HttpRange {
  std::int64_t first = 0;
  std::optional<std::int64_t> last;  // Inclusive. Without it, the range runs to the file's end.
};

// Makes one request at a time and follows no redirect. Only requests to the endpoint carry the token.
class HttpClient {
 public:
  using Receiver = std::function<void(const HttpResponse& response, std::string_view bytes)>;

  explicit HttpClient(const HubSettings& settings);

  HttpResponse head(const std::string& url);

  // `receive` gets the body of a success in pieces, and may throw.
  HttpResponse get(const std::string& url, const std::optional<HttpRange>& range, const Receiver& receive);

  bool has_token() const { return !token_.empty(); }

 private:
  void prepare(const std::string& url);
  HttpResponse perform(const std::string& url, const Receiver& receive);
  HttpResponse send(const std::string& url, bool with_token, const Receiver& receive);

  const HubSettings& settings_;
  std::string origin_, token_, certificates_;
  std::unique_ptr<void, void (*)(void*)> curl_;
  bool has_connected_ = false;
};

std::string percent_encode(std::string_view text, std::string_view also_plain = "");

}  // namespace myna
