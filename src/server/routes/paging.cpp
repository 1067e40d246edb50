#include "server/routes/paging.h"

#include <algorithm>

#include "server/field.h"

namespace myna::server {

Json page_of(std::span<const Json> items, const Request& request, const Paging& paging) {
  constexpr int kUsualLimit = 20;
  const Json parameters = request.query;
  const Field query = Field::of_form(parameters);
  const auto place_of = [&items](const Field& id) {
    const auto item = std::ranges::find_if(items, [&](const Json& one) { return one.at("id") == id.json(); });
    id.expect(item != items.end(), "an id from the list");
    return item - items.begin();
  };
  const Field after = query[paging.after];
  const Field before = query[paging.before];
  if (after) items = items.subspan(place_of(after) + 1);
  if (before) items = items.first(place_of(before));

  const std::size_t count = std::min<std::size_t>(items.size(), query["limit"].integer_or(kUsualLimit, 1, paging.most));
  const std::span page = before ? items.last(count) : items.first(count);
  return {{"data", Json::array_t(page.begin(), page.end())},
          {"first_id", page.empty() ? Json() : page.front().at("id")},
          {"last_id", page.empty() ? Json() : page.back().at("id")},
          {"has_more", count < items.size()}};
}

}  // namespace myna::server
