#include <algorithm>

#include "core/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace myna::jinja {
namespace {

using Self = const Value&;
using Args = const Arguments&;

Value iterator(Values items) { return {std::move(items), ListKind::iterator}; }

// `path` is None for the item itself, an index, or names and indices joined by dots.
Value follow(Value item, Self path) {
  if (path.is_none()) return item;
  if (!path.is_string()) return get_item(item, path);
  for (const Value& part : call_method(path, "split", {Values(1, ".")}).items()) {
    item = get_item(item, call_method(part, "isdigit").truthy() ? apply_filter("int", part) : part);
  }
  return item;
}

// What the filters that order items compare them by.
struct SortKey {
  Value path;
  bool case_sensitive = false;

  Value operator()(Self item) const {
    const Value key = follow(item, path);
    return key.is_string() && !case_sensitive ? call_method(key, "lower") : key;
  }
};

// For a filter whose arguments `case_sensitive` and `attribute` begin at `position`.
SortKey sort_key(Args args, std::size_t position) {
  return {args.get(position + 1, "attribute", nullptr), args.get(position, "case_sensitive", false).truthy()};
}

Values sorted(Values items, const SortKey& key, bool reversed) {
  Entries keyed;
  for (const Value& item : items) keyed.emplace_back(key(item), item);
  std::ranges::transform(sorted_by_key(keyed, reversed), items.begin(), &Entries::value_type::second);
  return items;
}

Value sort(Self self, Args args) {
  return sorted(self.items(), sort_key(args, 1), args.get(0, "reverse", false).truthy());
}

Value sort_dict(Self self, Args args) {
  const SortKey key{args.get(1, "by", "key").view() == "value" ? 1 : 0, args.get(0, "case_sensitive", false).truthy()};
  return sorted(call_method(self, "items").items(), key, args.get(2, "reverse", false).truthy());
}

Value group_by(Self self, Args args) {
  const SortKey key{args.required(0, "attribute"), args.get(2, "case_sensitive", false).truthy()};
  const Values items = sorted(self.items(), key, false);
  Values groups;
  for (auto begin = items.begin(); begin != items.end();) {
    const auto end = std::find_if(begin + 1, items.end(), [&](Self item) { return !equal(key(item), key(*begin)); });
    groups.emplace_back(Values{follow(*begin, key.path), Values(begin, end)}, ListKind::tuple);
    begin = end;
  }
  return groups;
}

template <bool Largest>
Value extreme(Self self, Args args) {
  const Values items = sorted(self.items(), sort_key(args, 0), Largest);
  return items.empty() ? Value() : items.front();
}

Value unique(Self self, Args args) {
  const SortKey key = sort_key(args, 0);
  Entries seen;
  Values items;
  for (const Value& item : self.items()) {
    put(seen, key(item), nullptr);
    if (seen.size() > items.size()) items.push_back(item);
  }
  return iterator(std::move(items));
}

Arguments without_first(Args args, std::size_t count) {
  Budget::spend((args.positional.size() + args.named.size()) / 4);
  return {Values(args.positional.begin() + std::min(count, args.positional.size()), args.positional.end()), args.named};
}

Value map(Self self, Args args) {
  if (!self.truthy()) return iterator({});
  Values items = self.items();
  const Arguments rest = without_first(args, 1);
  const Value fallback = args.get(Text::npos, "default", nullptr);
  for (Value& item : items) {
    if (args.positional.empty()) {
      item = follow(item, args.required(0, "attribute"));
      if (item.is_undefined() && !fallback.is_none()) item = fallback;
    } else {
      item = apply_filter(args.positional[0].view(), item, rest);
    }
  }
  return iterator(std::move(items));
}

template <bool Keeps, bool ByAttribute>
Value select(Self self, Args args) {
  if (!self.truthy()) return iterator({});
  constexpr std::size_t test = ByAttribute ? 1 : 0;
  const Value path = ByAttribute ? args.required(0, "attribute") : nullptr;
  const Arguments rest = without_first(args, test + 1);
  Values items = self.items();
  std::erase_if(items, [&](Self item) {
    const Value subject = follow(item, path);
    const bool has_test = test < args.positional.size();
    return (has_test ? apply_test(args.positional[test].view(), subject, rest) : subject.truthy()) != Keeps;
  });
  return iterator(std::move(items));
}

Value join(Self self, Args args) {
  const Value path = args.get(1, "attribute", nullptr);
  Values items = self.items();
  for (Value& item : items) item = to_string(follow(item, path));
  return call_method(to_string(args.get(0, "d", "")), "join", {Values(1, std::move(items))});
}

Value sum(Self self, Args args) {
  const Value path = args.get(0, "attribute", nullptr);
  Value total = args.get(1, "start", 0);
  for (const Value& item : self.items()) total = add(total, follow(item, path));
  return total;
}

Value first(Self self, Args) {
  if (self.is_string()) return get_item(self, 0);
  const Values items = self.is_list() ? self.list().read(1) : self.items();
  return items.empty() ? Value() : items.front();
}

Value last(Self self, Args) {
  return get_item(self.is_string() || self.is_list(ListKind::list) ? self : self.items(), -1);
}

Value reverse(Self self, Args) {
  if (self.is_string()) return get_slice(self, nullptr, nullptr, -1);
  Values items = self.items();
  std::ranges::reverse(items);
  return {std::move(items), self.is_list(ListKind::iterator) ? ListKind::list : ListKind::iterator};
}

Value batch(Self self, Args args) {
  const std::int64_t size = args.required(0, "linecount").index();
  require(size > 0, "expected a positive size for a batch, found {}", size);
  const Value filler = args.get(1, "fill_with", nullptr);
  if (!filler.is_none()) Budget::require_room(size, sizeof(Value));
  const Values items = self.items();
  Values batches;
  for (std::int64_t begin = 0; begin < std::ssize(items); begin += size) {
    Values part(items.begin() + begin, items.begin() + std::min<std::int64_t>(begin + size, std::ssize(items)));
    if (!filler.is_none()) part.resize(size, filler);
    batches.emplace_back(std::move(part));
  }
  return iterator(std::move(batches));
}

Value items(Self self, Args) { return iterator(self.is_undefined() ? Values() : call_method(self, "items").items()); }
Value length(Self self, Args) { return self.is_object() ? get_attribute(self, "length") : self.length(); }

}  // namespace

const Builtins& sequence_filters() {
  static const Builtins filters = {
      {"batch", batch},
      {"count", length},
      {"dictsort", sort_dict},
      {"first", first},
      {"groupby", group_by},
      {"items", items},
      {"join", join},
      {"last", last},
      {"length", length},
      {"list", [](Self self, Args) -> Value { return self.items(); }},
      {"map", map},
      {"max", extreme<true>},
      {"min", extreme<false>},
      {"reject", select<false, false>},
      {"rejectattr", select<false, true>},
      {"reverse", reverse},
      {"select", select<true, false>},
      {"selectattr", select<true, true>},
      {"sort", sort},
      {"sum", sum},
      {"unique", unique},
  };
  return filters;
}

}  // namespace myna::jinja
