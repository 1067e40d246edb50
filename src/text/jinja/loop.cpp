#include "text/jinja/loop.h"

#include "core/error.h"
#include "text/jinja/operators.h"

namespace myna::jinja {
namespace {

Value cycle(const Value& index, const Arguments& arguments) {
  require(!arguments.positional.empty(), "loop.cycle needs at least one item");
  return arguments.positional[index.index() % arguments.positional.size()];
}

Value changed(const Value& last_seen, const Arguments& arguments) {
  if (equal(last_seen, arguments.positional)) return false;
  last_seen.list().change([&](Values& items) { items = arguments.positional; });
  return true;
}

}  // namespace

const Value* Loop::advance() {
  const Values& items = items_.list().items();
  return index_ + 1 < std::ssize(items) ? &items[++index_] : nullptr;
}

Value Loop::attribute(const Value& name) {
  const std::string_view wanted = name.view();
  const std::int64_t length = std::ssize(items_.list().items());
  if (wanted == "index0") return index_;
  if (wanted == "index") return index_ + 1;
  if (wanted == "first") return index_ == 0;
  if (wanted == "last") return index_ == length - 1;
  if (wanted == "length") return length;
  if (wanted == "revindex0") return length - index_ - 1;
  if (wanted == "revindex") return length - index_;
  if (wanted == "depth0") return level_;
  if (wanted == "depth") return level_ + 1;
  if (wanted == "previtem" && index_ > 0) return get_item(items_, index_ - 1);
  if (wanted == "nextitem") return get_item(items_, index_ + 1);
  if (wanted == "cycle") return make_function(index_, cycle);
  if (wanted == "changed") return make_function(last_seen_, changed);
  return Value::undefined(name);
}

}  // namespace myna::jinja
