#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "text/jinja/text.h"

namespace myna::jinja {

class Dict;
class List;
class Object;
class Value;

using Integer = __int128;  // Python's are unbounded; this holds any integer that the JSON library reads.
using Values = std::vector<Value>;
using Entries = std::vector<std::pair<Value, Value>>;

// Python's sequences differ in how they print and in what they allow. A view is what dict.items() and the like give. An
// iterator is what filters such as `map` give: it is always true, and is used up by reading it.
enum class ListKind : std::uint8_t { list, tuple, view, iterator };

// A Python value, or Jinja's Undefined. Copies share their contents.
class Value {
 public:
  enum class Type : std::uint8_t { undefined, none, boolean, integer, real, string, list, dict, object };

  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor,misc-explicit-constructor): filters return plain values.
  Value(std::nullptr_t) : data_(nullptr) {}
  template <std::integral T>
  Value(T number) : data_(std::conditional_t<std::same_as<T, bool>, bool, Integer>(number)) {}
  Value(Integer number) : data_(number) {}
  Value(double number) : data_(number) {}
  Value(Text text);
  Value(const char* text) : Value(Text(text)) {}
  Value(Values items, ListKind kind = ListKind::list);
  Value(Entries entries);  // Whose keys differ.
  Value(std::shared_ptr<Object> object) : data_(std::move(object)) {}
  // NOLINTEND(google-explicit-constructor,misc-explicit-constructor)

  // `name` is what was looked up in vain.
  static Value undefined(const Value& name);

  // What the filters `safe` and `escape` give. A plain string that is added to it gets escaped for HTML.
  static Value markup(Text text);

  Type type() const { return static_cast<Type>(data_.index()); }
  std::string_view type_name() const;
  bool is_undefined() const { return type() == Type::undefined; }
  bool is_none() const { return type() == Type::none; }
  bool is_whole() const { return type() == Type::boolean || type() == Type::integer; }
  bool is_number() const { return is_whole() || type() == Type::real; }
  bool is_string() const { return type() == Type::string; }
  bool is_markup() const;
  bool is_list() const { return type() == Type::list; }
  bool is_list(ListKind kind) const;
  bool is_dict() const { return type() == Type::dict; }
  bool is_object() const { return type() == Type::object; }

  // Each fails on a value of another type.
  Integer integer() const;
  std::int64_t index() const;  // An integer, clamped to where sums cannot overflow.
  double real() const;
  const Text& text() const;
  std::string_view view() const { return text().view(); }
  List& list() const;
  Dict& dict() const;
  Object& object() const;

  // Says that this is not `expected`, or which name is undefined.
  [[noreturn]] void reject(std::string_view expected) const;

  bool truthy() const;
  std::size_t length() const;

  // What a loop over this visits.
  Values items() const;

  // How many containers lie within each other here. It is limited, because freeing them recurses.
  int depth() const;

 private:
  struct String {
    Text text;
    bool is_markup = false;
  };
  struct Undefined {
    std::shared_ptr<const String> name;
  };

  std::variant<Undefined, std::nullptr_t, bool, Integer, double, std::shared_ptr<const String>, std::shared_ptr<List>,
               std::shared_ptr<Dict>, std::shared_ptr<Object>>
      data_;
};

// As Python's == and <.
bool equal(const Value& left, const Value& right);
bool less(const Value& left, const Value& right);

class List : public Holder {
 public:
  List(Values items, ListKind kind);

  const Values& items() const { return items_; }
  ListKind kind() const { return kind_; }
  int depth() const { return depth_; }

  void change(const std::function<void(Values&)>& edit);

  // Up to `count` items from the start. An iterator loses them.
  Values read(std::size_t count);

 private:
  void clear() override { items_.clear(); }

  Values items_;
  ListKind kind_;
  int depth_ = 1;
  Allocation allocation_;
};

class Dict : public Holder {
 public:
  explicit Dict(Entries entries);

  const Entries& entries() const { return entries_; }
  int depth() const { return depth_; }

  const Value* find(const Value& key) const;
  void set(const Value& key, const Value& value);
  void erase(const Value& key);

 private:
  void clear() override { entries_.clear(); }

  Entries entries_;
  int depth_ = 1;
  Allocation allocation_;
};

// A later entry with the same key replaces the earlier one's value.
void put(Entries& entries, const Value& key, const Value& value);

// Entries with equal keys keep their order.
Entries sorted_by_key(const Entries& entries, bool reversed);

struct Arguments {
  Values positional;
  Entries named = {};

  // The argument given at this position or by this name.
  Value get(std::size_t position, std::string_view name, const Value& fallback) const;
  Value required(std::size_t position, std::string_view name) const;
};

// A function, a namespace or a loop's state.
class Object {
 public:
  // `contents` is the deepest value that the object holds.
  explicit Object(const Value& contents = {});
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  virtual std::string_view type_name() const = 0;
  virtual Value attribute(const Value& name) { return Value::undefined(name); }
  virtual Value call(const Arguments& arguments);
  int depth() const { return depth_; }

 private:
  int depth_;
  Allocation allocation_;
};

class Namespace : public Object {
 public:
  explicit Namespace(Value attributes) : Object(attributes), attributes_(std::move(attributes)) {}

  std::string_view type_name() const override { return "Namespace"; }
  Value attribute(const Value& name) override;
  const Value& attributes() const { return attributes_; }

 private:
  Value attributes_;  // A dict.
};

// A function that passes `self` to `body`, before the caller's arguments.
Value make_function(const Value& self, std::function<Value(const Value& self, const Arguments&)> body);

}  // namespace myna::jinja
