#pragma once

#include <cstdint>
#include <functional>

#include "text/jinja/value.h"

namespace myna::jinja {

// The variable `loop`.
class Loop : public Object {
 public:
  // Renders the loop again, over other items.
  using Recursion = std::function<Text(const Value& items)>;

  // `level` counts the recursive calls that led here.
  Loop(const Value& items, int level, Recursion recurse)
      : Object(items), items_(items), level_(level), recurse_(std::move(recurse)) {}

  // Moves to the next item. Null after the last.
  const Value* advance();

  std::string_view type_name() const override { return "LoopContext"; }
  Value attribute(const Value& name) override;
  Value call(const Arguments& arguments) override { return recurse_(arguments.required(0, "items")); }

 private:
  Value items_;
  std::int64_t index_ = -1;
  int level_;
  Recursion recurse_;
  Value last_seen_ = Values();  // Holds the arguments of the last call of changed().
};

}  // namespace myna::jinja
