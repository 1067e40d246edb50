#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/json.h"

namespace myna::server::responses_api {

// It is held as text, which takes far less memory than JSON's values and whose size is known.
struct StoredResponse {
  struct Item {
    std::string id;
    std::string json;
  };

  StoredResponse(const Json& response, std::span<const Json> input);

  std::string id;
  std::string json;
  std::vector<Item> items;  // The whole conversation, so that it outlives the earlier responses.
  std::size_t input_count;  // The output's items follow these.
  std::size_t bytes = 0;
};

// The latest responses of each API key, in memory. Any thread may use it.
class Store {
 public:
  // The limits hold for each key, so that no client can push out another's responses.
  Store(std::size_t most_responses, std::size_t most_bytes)
      : most_responses_(most_responses), most_bytes_(most_bytes) {}

  // Forgets the oldest as needed. False if this one alone is past the limits, and is not kept.
  bool add(int owner, StoredResponse response);
  bool remove(int owner, std::string_view id);

  std::shared_ptr<const StoredResponse> find(int owner, std::string_view id) const;    // May be null.
  std::map<std::string, Json> find_items(int owner, std::set<std::string> ids) const;  // Those that it has.

 private:
  using Responses = std::deque<std::shared_ptr<const StoredResponse>>;

  struct Shelf {
    Responses responses;  // The newest first.
    std::size_t bytes = 0;
  };

  Responses responses_of(int owner) const;

  std::size_t most_responses_;
  std::size_t most_bytes_;
  mutable std::mutex mutex_;
  std::map<int, Shelf> shelves_;
};

// An id that nobody can guess. Where clients share a key, or need none, it is all that keeps their responses apart.
std::string secret_id(std::string_view prefix);

}  // namespace myna::server::responses_api
