#pragma once

#include <optional>

#include "voice/item.h"

namespace myna::voice {

// A conversation's items, in order.
class History {
 public:
  static constexpr std::size_t kMostItems = 1024;
  static constexpr std::size_t kMostBytes = 1 << 20;

  const Items& items() const { return items_; }
  std::shared_ptr<Item> find(std::string_view id) const;  // Null if there is none.
  Item& at(std::string_view id) const;                    // Throws if there is none.
  std::optional<std::string> id_before(std::string_view id) const;

  // At the end by default, and first after "". Throws if the item's id is taken, or the other unknown.
  void insert(std::shared_ptr<Item> item, const std::optional<std::string>& after = {});
  void erase(std::string_view id);

  // Removes the oldest items that exceed the limits, system messages last, and returns their ids.
  std::vector<std::string> drop_excess();

  // Copies of the items and of a turn that may never be taken, for which nothing must be forgotten yet.
  Items supposing_turn(const std::string& text) const;

  bool awaits_answer() const;  // The last words are the user's.

 private:
  Items::const_iterator position(std::string_view id) const;

  Items items_;
};

}  // namespace myna::voice
