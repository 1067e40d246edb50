#pragma once

#include <cstddef>
#include <string_view>

#include "text/chat/markers.h"

namespace myna::chat {

// Reads text that may still grow. Any look past its end is noted, and whatever was concluded must then be thrown away
// and tried again with more text. So no result can depend on where the text was cut.
class Cursor {
 public:
  Cursor(std::string_view text, bool is_whole) : text_(text), is_whole_(is_whole) {}

  bool starved() const { return starved_; }
  std::size_t position() const { return position_; }
  void go_to(std::size_t position) { position_ = position; }
  std::string_view since(std::size_t position) const { return text_.substr(position, position_ - position); }

  bool at_end() {
    if (position_ < text_.size()) return false;
    starved_ |= !is_whole_;
    return true;
  }

  char peek() { return at_end() ? '\0' : text_[position_]; }
  char take() { return at_end() ? '\0' : text_[position_++]; }

  // Never accepts an empty `literal`.
  bool accept(std::string_view literal) {
    const std::string_view ahead = text_.substr(position_, literal.size());
    if (literal.empty() || !literal.starts_with(ahead)) return false;
    if (ahead.size() < literal.size()) {
      starved_ |= !is_whole_;
      return false;
    }
    position_ += literal.size();
    return true;
  }

  template <class Test>
  std::string_view take_while(Test test, std::size_t limit = std::string_view::npos) {
    const std::size_t begin = position_;
    while (position_ - begin < limit && !at_end() && test(text_[position_])) ++position_;
    return since(begin);
  }

  std::string_view skip_space() {
    return take_while([](char c) { return white_space.find(c) != std::string_view::npos; });
  }

 private:
  std::string_view text_;
  std::size_t position_ = 0;
  bool is_whole_, starved_ = false;
};

}  // namespace myna::chat
