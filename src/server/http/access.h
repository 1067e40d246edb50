#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace myna::server {

// A bearer token, or else the key among a WebSocket's subprotocols. Empty if there is neither.
std::string_view offered_key(std::string_view authorization, std::string_view subprotocols);

// Who may use the server. Each check throws an ApiError. A header that is missing is given as empty.
struct AccessPolicy {
  // A web page can point its own name at this machine, and so become of the same origin. No page can do that with an
  // address or with localhost, so only other names have to be allowed.
  void check_host(std::string_view host) const;

  void check_origin(std::string_view origin, std::string_view host) const;
  bool lists_origin(std::string_view origin) const;

  // The key is a bearer token or, from Anthropic's clients, the header X-Api-Key. A browser cannot give a WebSocket
  // headers, so it offers its key as a subprotocol. Returns the key's number from 1, or 0 if no key is needed. So work
  // whose owner was never set is shared with no key.
  int check_key(std::string_view authorization, std::string_view api_key, std::string_view subprotocols) const;

  std::vector<std::string> keys;  // With none, no key is needed.

  // Such as "https://example.org". "localhost" allows any port of this machine, and "*" all, as among the hosts.
  std::vector<std::string> origins;
  std::vector<std::string> hosts;
};

}  // namespace myna::server
