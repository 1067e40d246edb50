#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "text/jinja/template.h"

namespace myna::jinja {

// Something that holds values, and so could come to hold itself.
class Holder : public std::enable_shared_from_this<Holder> {
 public:
  Holder() = default;
  Holder(const Holder&) = delete;
  Holder& operator=(const Holder&) = delete;
  virtual ~Holder() = default;

 protected:
  // Keeps this alive until the rendering ends and then clears it, which breaks any cycle through it.
  void keep();

 private:
  friend class Budget;
  virtual void clear() = 0;

  bool kept_ = false;
};

// What is left of one rendering's limits. While it lives, all work on its thread is charged to it, so that no string or
// list operation can forget to pay.
class Budget {
 public:
  explicit Budget(const Limits& limits);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

  static void spend(std::size_t steps);
  static void spend_on_search(std::size_t bytes) { spend(1 + bytes / 64); }
  static void spend_on_decoding(std::size_t bytes) { spend(1 + bytes / 4); }

  // Refuses a value of `count` parts before it is built.
  static void require_room(std::size_t count, std::size_t bytes_each);

 private:
  friend class Allocation;
  friend class Holder;
  friend class Nesting;

  Limits limits_;
  std::int64_t steps_ = 0;
  std::size_t live_bytes_ = 0;
  int depth_ = 0;
  std::vector<std::shared_ptr<Holder>> kept_;
};

// The memory of one value, charged for as long as the value lives.
class Allocation {
 public:
  Allocation();
  Allocation(const Allocation& other);
  Allocation(Allocation&& other) noexcept;
  Allocation& operator=(Allocation other) noexcept;
  ~Allocation();

  void resize(std::size_t bytes);

 private:
  Budget* budget_;  // Null for a template's constants.
  std::size_t bytes_ = 0;
};

// One level of recursion.
class Nesting {
 public:
  Nesting();
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting();
};

}  // namespace myna::jinja
