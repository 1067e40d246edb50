#include "server/http/dispatcher.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/scratch_file.h"
#include "formats/excerpt.h"
#include "server/json.h"

namespace myna::server {
namespace {

constexpr std::size_t kMostFormParts = 1024;

bool matches(std::string_view pattern, std::string_view path) {
  return pattern.ends_with('*') ? path.starts_with(pattern.substr(0, pattern.size() - 1)) : path == pattern;
}

void require_within(std::size_t bytes, std::size_t limit, std::string_view what) {
  if (bytes <= limit) return;
  throw ApiError(413, fmt::format("the {} is larger than the limit of {} MB", what, limit >> 20), "request_too_large");
}

}  // namespace

Protocol protocol_of(const Routes& routes, const RequestHead& head) {
  if (head.has_anthropic_version) return Protocol::anthropic;
  const auto route = std::ranges::find_if(routes.http, [&](const Route& one) { return matches(one.path, head.path); });
  return route == routes.http.end() ? Protocol::openai : route->protocol;
}

Destination find_destination(const Routes& routes, const RequestHead& head) {
  for (const SocketRoute& route : routes.sockets) {
    if (route.path != head.path) continue;
    if (!head.is_upgrade)
      throw ApiError(426, fmt::format("expected a WebSocket at {}", route.path), "upgrade_required");
    return {.path = route.path, .socket = &route};
  }
  const std::string_view method = head.method == "HEAD" ? "GET" : std::string_view(head.method);
  const Route* with_other_method = nullptr;
  for (const Route& route : routes.http) {
    if (!matches(route.path, head.path)) continue;
    const bool has_rest = route.path.ends_with('*');
    if (route.method == method && with_other_method == nullptr) {
      return {&route, route.path, has_rest ? head.path.substr(route.path.size() - 1) : ""};
    }
    if (route.method == method && !has_rest) return {&route, route.path};
    if (!has_rest) with_other_method = &route;
  }
  if (with_other_method != nullptr) {
    throw ApiError(405, fmt::format("expected {} at {}, found {}", with_other_method->method, head.path, head.method),
                   "method_not_allowed");
  }
  throw ApiError(404, fmt::format("there is no route {} {}", head.method, excerpt(head.path)), "unknown_url");
}

void check_size(const HttpOptions& options, const Route& route, const RequestHead& head) {
  constexpr std::size_t kRoomForFields = 64 << 10;
  if (!head.is_form || route.upload_field.empty()) return require_within(head.content_length, options.max_body, "body");
  if (head.content_length > kRoomForFields) {
    require_within(head.content_length - kRoomForFields, options.max_upload, "upload");
  }
}

// Small requests count for nothing, so that a few large uploads cannot shut out every other client. The limit is never
// less than one request may send.
void UploadShare::grow_to(std::size_t bytes) {
  constexpr std::size_t kFreeBytes = 1 << 20;
  if (bytes <= kFreeBytes + counted_) return;
  const std::size_t limit = std::max(options_.max_total_upload, options_.max_upload + options_.max_body);
  const std::size_t more = bytes - kFreeBytes - counted_;
  counted_ += more;
  if (total_.fetch_add(more) + more <= limit) return;
  total_ -= std::exchange(counted_, 0);  // At once, so that the uploads beside this one are not refused too.
  throw ApiError(503, fmt::format("the server already holds its limit of {} MB of uploads", limit >> 20),
                 "too_many_uploads");
}

void BodyReader::begin_part(const std::string& name) {
  is_in_upload_ = !name.empty() && name == route_.upload_field;
  if (is_in_upload_) {
    require(!request_.upload, "expected one part named {}, found several", name);
    request_.upload = std::make_shared<ScratchFile>();
  } else {
    require(request_.form.size() < kMostFormParts, "expected a form of at most {} parts", kMostFormParts);
    request_.form.push_back({.name = name});
  }
}

void BodyReader::append(std::string_view bytes) {
  share_.grow_to(bytes_in_file_ + bytes_in_memory_ + bytes.size());
  if (is_in_upload_) {
    require_within(bytes_in_file_ += bytes.size(), options_.max_upload, "upload");
    request_.upload->append(bytes);
  } else {
    require_within(bytes_in_memory_ += bytes.size(), options_.max_body, "body");
    (request_.form.empty() ? request_.body : request_.form.back().content) += bytes;
  }
}

std::string warnings_header(std::span<const std::string> warnings) {
  constexpr std::size_t kMostBytes = 3000;  // nginx gives all of an answer's headers 4 kB.
  constexpr std::size_t kMostBytesOfOne = 400;
  Json listed = Json::array();
  std::string header;
  for (const std::string& warning : warnings) {
    listed.push_back(warning.substr(0, kMostBytesOfOne));
    std::string longer = listed.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
    if (longer.size() > kMostBytes) break;
    header = std::move(longer);
  }
  return header;
}

Response error_response(const ApiError& error, Protocol protocol) {
  Response response{.status = error.status, .content_type = "application/json", .body = error.json(protocol)};
  if (error.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (error.status == 429 || error.status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

}  // namespace myna::server
