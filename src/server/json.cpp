#include "server/json.h"

#include "core/error.h"
#include "formats/client_json.h"
#include "server/api_error.h"

namespace myna::server {

Json parse_object(std::string_view text) {
  try {
    Json value = parse_client_json(text);
    require(value.is_object(), "expected a JSON object, found {}", value.type_name());
    return value;
  } catch (const Error& error) {
    throw ApiError(400, error.what(), "invalid_json");
  }
}

std::string to_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace myna::server
