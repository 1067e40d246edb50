// jinja2's sandbox refuses the methods that change a list or a dict, yet published templates call them, so they work.

#include <algorithm>

#include "core/error.h"
#include "text/jinja/builtins.h"

namespace myna::jinja {
namespace {

using Self = const Value&;
using Args = const Arguments&;

Value count(Self self, Args args) {
  const Value wanted = args.required(0, "value");
  return std::ranges::count_if(self.items(), [&](const Value& item) { return equal(item, wanted); });
}

Value index(Self self, Args args) {
  const Value wanted = args.required(0, "value");
  const Values items = self.items();
  const auto found = std::ranges::find_if(items, [&](const Value& item) { return equal(item, wanted); });
  require(found != items.end(), "the value is not in the list");
  return found - items.begin();
}

Value insert(Self self, std::int64_t position, const Values& added) {
  self.list().change([&](Values& items) {
    const std::int64_t size = std::ssize(items);
    position = std::clamp<std::int64_t>(position < 0 ? position + size : position, 0, size);
    Budget::spend((size - position) / 4);
    items.insert(items.begin() + position, added.begin(), added.end());
  });
  return nullptr;
}

Value pop_item(Self self, Args args) {
  Value item;
  self.list().change([&](Values& items) {
    const std::int64_t given = args.get(0, "index", -1).index(), size = std::ssize(items);
    const std::int64_t position = given < 0 ? given + size : given;
    require(position >= 0 && position < size, "a list of {} items has no item {}", size, given);
    Budget::spend((size - position) / 4);
    item = items[position];
    items.erase(items.begin() + position);
  });
  return item;
}

template <class Pick>
Value view(Self self, Pick pick) {
  Values items;
  for (const auto& [key, value] : self.dict().entries()) items.push_back(pick(key, value));
  return {std::move(items), ListKind::view};
}

Value get(Self self, Args args) {
  const Value* found = self.dict().find(args.required(0, "key"));
  return found != nullptr ? *found : args.get(1, "default", nullptr);
}

Value pop_entry(Self self, Args args) {
  const Value key = args.required(0, "key");
  const Value* found = self.dict().find(key);
  Value value = found != nullptr ? *found : args.required(1, "default");
  self.dict().erase(key);
  return value;
}

Value set_default(Self self, Args args) {
  Value value = get(self, args);
  self.dict().set(args.required(0, "key"), value);
  return value;
}

Value update(Self self, Args args) {
  for (const auto& [key, value] : to_entries(args)) self.dict().set(key, value);
  return nullptr;
}

}  // namespace

const Builtins& list_methods() {
  static const Builtins methods = {
      {"append", [](Self self, Args args) { return insert(self, self.length(), Values(1, args.required(0, "item"))); }},
      {"copy", [](Self self, Args) -> Value { return self.items(); }},
      {"count", count},
      {"extend", [](Self self, Args args) { return insert(self, self.length(), args.required(0, "items").items()); }},
      {"index", index},
      {"insert",
       [](Self self, Args args) {
         return insert(self, args.required(0, "index").index(), Values(1, args.required(1, "item")));
       }},
      {"pop", pop_item},
  };
  return methods;
}

const Builtins& dict_methods() {
  static const Builtins methods = {
      {"copy", [](Self self, Args) -> Value { return self.dict().entries(); }},
      {"get", get},
      {"items",
       [](Self self, Args) {
         return view(self, [](Self key, Self value) { return Value(Values{key, value}, ListKind::tuple); });
       }},
      {"keys", [](Self self, Args) { return view(self, [](Self key, Self) { return key; }); }},
      {"pop", pop_entry},
      {"setdefault", set_default},
      {"update", update},
      {"values", [](Self self, Args) { return view(self, [](Self, Self value) { return value; }); }},
  };
  return methods;
}

}  // namespace myna::jinja
