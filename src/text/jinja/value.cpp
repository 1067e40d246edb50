#include "text/jinja/value.h"

#include <algorithm>
#include <array>
#include <list>

#include "core/error.h"

namespace myna::jinja {
namespace {

using Type = Value::Type;

constexpr int max_value_depth = 256;

int depth_around(const Value& contents) {
  require(contents.depth() < max_value_depth, "a value nests more than {} levels deep", max_value_depth);
  return contents.depth() + 1;
}

std::size_t position_of(const Entries& entries, const Value& key) {
  Budget::spend(entries.size() / 8);
  const auto found = std::ranges::find_if(entries, [&](const auto& entry) { return equal(entry.first, key); });
  return found - entries.begin();
}

bool equal_dicts(const Dict& left, const Dict& right) {
  const Nesting nesting;
  return left.entries().size() == right.entries().size() && std::ranges::all_of(left.entries(), [&](const auto& entry) {
           const Value* other = right.find(entry.first);
           return other != nullptr && equal(entry.second, *other);
         });
}

bool equal_lists(const List& left, const List& right) {
  const Nesting nesting;
  Budget::spend(std::min(left.items().size(), right.items().size()));
  return left.kind() == right.kind() && std::ranges::equal(left.items(), right.items(), equal);
}

const Value* find_named(const Entries& named, std::string_view name) {
  Budget::spend(named.size() * (1 + name.size() / 256) / 8);
  const auto found = std::ranges::find_if(named, [&](const auto& entry) { return entry.first.view() == name; });
  return found != named.end() ? &found->second : nullptr;
}

class Function : public Object {
 public:
  using Body = std::function<Value(const Value&, const Arguments&)>;

  Function(const Value& self, Body body) : Object(self), self_(self), body_(std::move(body)) {}

  std::string_view type_name() const override { return "function"; }
  Value call(const Arguments& arguments) override { return body_(self_, arguments); }

 private:
  Value self_;
  Body body_;
};

}  // namespace

Value::Value(Text text) : data_(std::make_shared<const String>(String{std::move(text)})) {}
Value::Value(Values items, ListKind kind) : data_(std::make_shared<List>(std::move(items), kind)) {}
Value::Value(Entries entries) : data_(std::make_shared<Dict>(std::move(entries))) {}

Value Value::undefined(const Value& name) {
  Value value;
  if (name.is_string()) value.data_ = Undefined{std::get<std::shared_ptr<const String>>(name.data_)};
  return value;
}

Value Value::markup(Text text) {
  Value value;
  value.data_ = std::make_shared<const String>(String{std::move(text), true});
  return value;
}

std::string_view Value::type_name() const {
  constexpr std::array names = {"Undefined", "None", "bool", "int", "float", "str", "list", "dict"};
  return is_object() ? object().type_name() : names.at(data_.index());
}

bool Value::is_markup() const { return is_string() && std::get<std::shared_ptr<const String>>(data_)->is_markup; }
bool Value::is_list(ListKind kind) const { return is_list() && list().kind() == kind; }

void Value::reject(std::string_view expected) const {
  if (const auto* undefined = std::get_if<Undefined>(&data_); undefined != nullptr && undefined->name) {
    fail("'{:.80}' is undefined", undefined->name->text.view());
  }
  fail("expected {}, found {}", expected, type_name());
}

Integer Value::integer() const {
  if (!is_whole()) reject("an integer");
  return type() == Type::boolean ? std::get<bool>(data_) : std::get<Integer>(data_);
}

std::int64_t Value::index() const {
  constexpr Integer limit = Integer{1} << 60;
  return static_cast<std::int64_t>(std::clamp(integer(), -limit, limit));
}

double Value::real() const {
  if (!is_number()) reject("a number");
  return is_whole() ? static_cast<double>(integer()) : std::get<double>(data_);
}

const Text& Value::text() const {
  if (!is_string()) reject("a string");
  return std::get<std::shared_ptr<const String>>(data_)->text;
}

List& Value::list() const {
  if (!is_list()) reject("a list");
  return *std::get<std::shared_ptr<List>>(data_);
}

Dict& Value::dict() const {
  if (!is_dict()) reject("a dict");
  return *std::get<std::shared_ptr<Dict>>(data_);
}

Object& Value::object() const {
  if (!is_object()) reject("a function");
  return *std::get<std::shared_ptr<Object>>(data_);
}

bool Value::truthy() const {
  if (is_number()) return real() != 0;
  if (is_string()) return !text().empty();
  if (is_list() || is_dict()) return is_list(ListKind::iterator) || length() > 0;
  return is_object();
}

std::size_t Value::length() const {
  if (is_string()) return character_offsets(view()).size() - 1;
  if (is_list()) return list().items().size();
  if (is_dict()) return dict().entries().size();
  if (!is_undefined()) reject("a value with a length");
  return 0;
}

Values Value::items() const {
  if (is_list()) return list().read(length());
  Values items;
  if (is_dict()) {
    Budget::spend(length());
    for (const auto& entry : dict().entries()) items.push_back(entry.first);
  } else if (is_string()) {
    const auto offsets = character_offsets(view());
    Budget::require_room(offsets.size(), sizeof(Value));
    Budget::spend(offsets.size());
    for (std::size_t i = 1; i < offsets.size(); ++i) items.emplace_back(text().slice(offsets[i - 1], offsets[i]));
  } else if (!is_undefined()) {
    reject("a value to iterate over");
  }
  return items;
}

int Value::depth() const {
  if (is_list()) return list().depth();
  if (is_dict()) return dict().depth();
  return is_object() ? object().depth() : 0;
}

bool equal(const Value& left, const Value& right) {
  if (left.is_whole() && right.is_whole()) return left.integer() == right.integer();
  if (left.is_number() && right.is_number()) return left.real() == right.real();
  if (left.type() != right.type()) return false;
  switch (left.type()) {
    case Type::string:
      if (left.text().size() != right.text().size()) return false;
      Budget::spend(left.text().size() / 256);
      return left.view() == right.view();
    case Type::list: return equal_lists(left.list(), right.list());
    case Type::dict: return equal_dicts(left.dict(), right.dict());
    case Type::object: return &left.object() == &right.object();
    default: return true;
  }
}

bool less(const Value& left, const Value& right) {
  if (left.is_whole() && right.is_whole()) return left.integer() < right.integer();
  if (left.is_string()) {
    Budget::spend_on_search(std::min(left.text().size(), right.text().size()));
    return left.view() < right.view();
  }
  if (!left.is_list()) return left.real() < right.real();
  const Nesting nesting;
  const Values &first = left.list().items(), &second = right.list().items();
  const auto [a, b] = std::ranges::mismatch(first, second, equal);
  Budget::spend(a - first.begin());
  return b != second.end() && (a == first.end() || less(*a, *b));
}

List::List(Values items, ListKind kind) : items_(std::move(items)), kind_(kind) {
  allocation_.resize(items_.size() * sizeof(Value));
  Budget::spend(items_.size() / 4);
  for (const Value& item : items_) depth_ = std::max(depth_, depth_around(item));
}

void List::change(const std::function<void(Values&)>& edit) {
  require(kind_ == ListKind::list, "only a list can be changed");
  keep();
  edit(items_);
  allocation_.resize(items_.size() * sizeof(Value));
}

Values List::read(std::size_t count) {
  const auto end = items_.begin() + std::min(count, items_.size());
  Values items(items_.begin(), end);
  Budget::spend((kind_ == ListKind::iterator ? items_.size() : items.size()) / 4);
  if (kind_ == ListKind::iterator) items_.erase(items_.begin(), end);
  return items;
}

Dict::Dict(Entries entries) : entries_(std::move(entries)) {
  allocation_.resize(entries_.size() * 2 * sizeof(Value));
  Budget::spend(entries_.size());
  for (const auto& [key, value] : entries_) depth_ = std::max({depth_, depth_around(key), depth_around(value)});
}

const Value* Dict::find(const Value& key) const {
  const std::size_t position = position_of(entries_, key);
  return position < entries_.size() ? &entries_[position].second : nullptr;
}

void Dict::set(const Value& key, const Value& value) {
  keep();
  put(entries_, key, value);
  allocation_.resize(entries_.size() * 2 * sizeof(Value));
}

void Dict::erase(const Value& key) {
  const std::size_t position = position_of(entries_, key);
  if (position < entries_.size()) entries_.erase(entries_.begin() + position);
}

void put(Entries& entries, const Value& key, const Value& value) {
  const std::size_t position = position_of(entries, key);
  if (position < entries.size()) {
    entries[position].second = value;
  } else {
    entries.emplace_back(key, value);
  }
}

Entries sorted_by_key(const Entries& entries, bool reversed) {
  // A list's sort is stable, and stays in bounds even if NaN makes the order inconsistent.
  std::list<Entries::value_type> sorted(entries.begin(), entries.end());
  sorted.sort([&](const auto& a, const auto& b) {
    Budget::spend(1);
    return reversed ? less(b.first, a.first) : less(a.first, b.first);
  });
  return {sorted.begin(), sorted.end()};
}

Value Arguments::get(std::size_t position, std::string_view name, const Value& fallback) const {
  if (position < positional.size()) return positional[position];
  const Value* found = find_named(named, name);
  return found != nullptr ? *found : fallback;
}

Value Arguments::required(std::size_t position, std::string_view name) const {
  require(position < positional.size() || find_named(named, name) != nullptr, "the argument '{:.80}' is missing", name);
  return get(position, name, {});
}

Object::Object(const Value& contents) : depth_(depth_around(contents)) { allocation_.resize(0); }

Value Object::call(const Arguments&) { fail("expected a function, found {}", type_name()); }

Value Namespace::attribute(const Value& name) {
  const Value* found = attributes_.dict().find(name);
  return found != nullptr ? *found : Value::undefined(name);
}

Value make_function(const Value& self, std::function<Value(const Value&, const Arguments&)> body) {
  return {std::make_shared<Function>(self, std::move(body))};
}

}  // namespace myna::jinja
