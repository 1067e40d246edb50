#pragma once

#include <optional>

#include "server/field.h"
#include "voice/history.h"

namespace myna::server::realtime {

Json item_json(const voice::Item& item);
Json previous_id(const voice::History& history, const std::string& id);  // Null for the first item.

struct ClientItem {
  voice::Item item;
  std::optional<Field> audio;  // Of a user's message that has no text.
};

ClientItem read_item(const Field& field);

// The items that stand in for the history in one response, some of which may refer to it.
voice::Items read_input(const Field& input, const voice::History& history);

}  // namespace myna::server::realtime
