#pragma once

#include <span>

#include "server/http/routes.h"
#include "server/json.h"

namespace myna::server {

// The names of the query's parameters that give the ids between which a page lies, and the greatest `limit`.
struct Paging {
  const char* after;
  const char* before;
  int most;
};

// {"data", "first_id", "last_id", "has_more"}, with the part of `items` that the query asks for. Each item has an "id".
Json page_of(std::span<const Json> items, const Request& request, const Paging& paging);

}  // namespace myna::server
