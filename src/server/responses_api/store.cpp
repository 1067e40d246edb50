#include "server/responses_api/store.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

namespace myna::server::responses_api {

StoredResponse::StoredResponse(const Json& response, std::span<const Json> input)
    : id(response.at("id")), json(to_text(response)), input_count(input.size()) {
  const std::span<const Json> output = response.at("output").get_ref<const Json::array_t&>();
  items.reserve(input.size() + output.size());
  for (const std::span part : {input, output}) {
    for (const Json& item : part) items.push_back({item.at("id"), to_text(item)});
  }
  bytes = sizeof(StoredResponse) + json.capacity();
  for (const Item& item : items) bytes += sizeof item + item.id.capacity() + item.json.capacity();
}

bool Store::add(int owner, StoredResponse response) {
  if (most_responses_ == 0 || response.bytes > most_bytes_) return false;
  const std::scoped_lock lock(mutex_);
  auto& [responses, bytes] = shelves_[owner];
  bytes += response.bytes;
  responses.push_front(std::make_shared<const StoredResponse>(std::move(response)));
  while (responses.size() > most_responses_ || bytes > most_bytes_) {
    bytes -= responses.back()->bytes;
    responses.pop_back();
  }
  return true;
}

bool Store::remove(int owner, std::string_view id) {
  const std::scoped_lock lock(mutex_);
  auto& [responses, bytes] = shelves_[owner];
  const auto found = std::ranges::find(responses, id, &StoredResponse::id);
  if (found == responses.end()) return false;
  bytes -= (*found)->bytes;
  responses.erase(found);
  return true;
}

std::shared_ptr<const StoredResponse> Store::find(int owner, std::string_view id) const {
  const Responses responses = responses_of(owner);
  const auto found = std::ranges::find(responses, id, &StoredResponse::id);
  return found == responses.end() ? nullptr : *found;
}

std::map<std::string, Json> Store::find_items(int owner, std::set<std::string> ids) const {
  std::map<std::string, Json> found;
  for (const auto& response : responses_of(owner)) {
    if (ids.empty()) break;
    for (const auto& [id, json] : response->items) {
      if (ids.erase(id) > 0) found.emplace(id, Json::parse(json));
    }
  }
  return found;
}

// A copy, so that a search holds no lock.
Store::Responses Store::responses_of(int owner) const {
  const std::scoped_lock lock(mutex_);
  const auto shelf = shelves_.find(owner);
  return shelf == shelves_.end() ? Responses() : shelf->second.responses;
}

std::string secret_id(std::string_view prefix) {
  std::array<unsigned char, 16> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) throw std::runtime_error("the system gave no random bytes");
  return fmt::format("{}{:02x}", prefix, fmt::join(bytes, ""));
}

}  // namespace myna::server::responses_api
