#include "voice/history.h"

#include <algorithm>
#include <ranges>

#include "core/error.h"

namespace myna::voice {
namespace {

std::string_view id_of(const std::shared_ptr<Item>& item) { return item->id; }

}  // namespace

std::shared_ptr<Item> History::find(std::string_view id) const {
  const auto found = std::ranges::find(items_, id, id_of);
  return found == items_.end() ? nullptr : *found;
}

Items::const_iterator History::position(std::string_view id) const {
  const auto found = std::ranges::find(items_, id, id_of);
  require(found != items_.end(), "the conversation has no item '{}'", id);
  return found;
}

Item& History::at(std::string_view id) const { return **position(id); }

std::optional<std::string> History::id_before(std::string_view id) const {
  const auto found = position(id);
  return found == items_.begin() ? std::nullopt : std::optional((*std::prev(found))->id);
}

void History::insert(std::shared_ptr<Item> item, const std::optional<std::string>& after) {
  require(!find(item->id), "the conversation already has an item '{}'", item->id);
  const auto place = !after ? items_.cend() : after->empty() ? items_.cbegin() : std::next(position(*after));
  items_.insert(place, std::move(item));
}

void History::erase(std::string_view id) { items_.erase(position(id)); }

std::vector<std::string> History::drop_excess() {
  std::size_t bytes = 0;
  for (const auto& item : items_) bytes += item->text.size();

  std::vector<std::string> dropped;
  for (const bool spares_system : {true, false}) {
    for (std::size_t i = 0; i + 1 < items_.size() && (items_.size() > kMostItems || bytes > kMostBytes);) {
      const Item& item = *items_[i];
      if (item.status == Item::Status::in_progress || (spares_system && item.kind == Item::Kind::system)) {
        ++i;
        continue;
      }
      bytes -= item.text.size();
      dropped.push_back(item.id);
      items_.erase(items_.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }
  return dropped;
}

Items History::supposing_turn(const std::string& text) const {
  Items items = copies_of(items_);
  items.push_back(std::make_shared<Item>(Item{.text = text}));
  return items;
}

bool History::awaits_answer() const {
  for (const auto& item : std::views::reverse(items_)) {
    if (!item->text.empty()) return item->kind != Item::Kind::assistant && item->kind != Item::Kind::call;
  }
  return false;
}

}  // namespace myna::voice
