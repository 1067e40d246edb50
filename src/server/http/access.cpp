#include "server/http/access.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <array>

#include "core/ascii.h"
#include "formats/excerpt.h"
#include "server/api_error.h"
#include "text/utf8.h"

namespace myna::server {
namespace {

bool lists(const std::vector<std::string>& allowed, std::string_view name) {
  return std::ranges::any_of(allowed, [name](std::string_view entry) {
    if (entry.ends_with('/')) entry.remove_suffix(1);  // As an address bar shows an origin.
    return entry == "*" || lower_case(entry) == lower_case(name);
  });
}

bool is_address(const std::string& name, int family) {
  in6_addr address{};
  return inet_pton(family, name.c_str(), &address) == 1;
}

std::string without_port(std::string_view host) {
  return lower_case(host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':')));
}

bool is_of_this_machine(std::string_view origin) {
  if (!origin.starts_with("http://") && !origin.starts_with("https://")) return false;
  const std::string name = without_port(origin.substr(origin.find("//") + 2));
  return name == "localhost" || name == "127.0.0.1" || name == "::1";
}

}  // namespace

std::string_view offered_key(std::string_view authorization, std::string_view subprotocols) {
  constexpr std::string_view kScheme = "bearer ";
  constexpr std::string_view kProtocol = "openai-insecure-api-key.";
  if (lower_case(authorization).starts_with(kScheme)) return trim(authorization.substr(kScheme.size()));
  const std::size_t start = subprotocols.find(kProtocol);
  if (start == std::string_view::npos) return {};
  subprotocols.remove_prefix(start + kProtocol.size());
  return trim(subprotocols.substr(0, subprotocols.find(',')));
}

void AccessPolicy::check_host(std::string_view host) const {
  const std::string name = without_port(host);
  if (host.empty() || is_address(name, host.starts_with('[') ? AF_INET6 : AF_INET)) return;
  if (name == "localhost" || name.ends_with(".localhost") || lists(hosts, name)) return;
  throw ApiError(403, fmt::format("the host {} is not allowed; see --allow-host", excerpt(name)), "host_not_allowed");
}

void AccessPolicy::check_origin(std::string_view origin, std::string_view host) const {
  const std::string own = lower_case(host);
  const std::string given = lower_case(origin);
  if (given.empty() || given == "http://" + own || given == "https://" + own || lists_origin(given)) return;
  throw ApiError(403, fmt::format("the origin {} is not allowed; see --allow-origin", excerpt(origin)),
                 "origin_not_allowed");
}

bool AccessPolicy::lists_origin(std::string_view origin) const {
  if (origin.empty()) return false;
  return lists(origins, origin) || (std::ranges::count(origins, "localhost") > 0 && is_of_this_machine(origin));
}

int AccessPolicy::check_key(std::string_view authorization, std::string_view api_key,
                            std::string_view subprotocols) const {
  if (keys.empty()) return 0;
  const std::array offers{offered_key(authorization, subprotocols), api_key};
  for (const std::string_view offered : offers) {
    const auto found = std::ranges::find_if(keys, [offered](const std::string& key) {
      return key.size() == offered.size() && CRYPTO_memcmp(key.data(), offered.data(), key.size()) == 0;
    });
    if (found != keys.end()) return 1 + static_cast<int>(found - keys.begin());
  }
  const bool has_none = offers[0].empty() && offers[1].empty();
  throw ApiError(401, has_none ? "expected an API key, as \"Authorization: Bearer KEY\"" : "the API key is wrong",
                 "invalid_api_key");
}

}  // namespace myna::server
