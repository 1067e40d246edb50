#include "text/sampling/stop_matcher.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "text/utf8.h"

namespace myna {

StopMatcher::StopMatcher(std::span<const std::string> stops, int min_indent)
    : stops_(stops.begin(), stops.end()), finder_(stops, "stop strings"), min_indent_(min_indent) {
  require(std::ranges::all_of(stops, is_valid_utf8), "one of the stop strings is not UTF-8");
}

std::string StopMatcher::push(std::string_view bytes) {
  if (stopped()) return {};
  incomplete_ += bytes;
  const std::size_t length = complete_prefix_length(incomplete_);
  const std::string text = valid_utf8(std::string_view(incomplete_).substr(0, length));
  incomplete_.erase(0, length);
  return scan(text);
}

std::string StopMatcher::finish() {
  if (stopped()) return {};
  std::string text = scan(valid_utf8(std::exchange(incomplete_, {})));
  if (!stopped()) text += std::string_view(text_).substr(released_);
  text_.clear();
  released_ = state_ = 0;
  return text;
}

// A blank line has no indentation to speak of.
void StopMatcher::follow_indent(char byte) {
  if (byte == '\n') {
    missing_indent_ = min_indent_;
  } else if (byte == ' ' || byte == '\t') {
    missing_indent_ = std::max(missing_indent_ - 1, 0);
  } else {
    is_outdented_ = byte != '\r' && missing_indent_ > 0;
  }
}

std::string StopMatcher::scan(std::string_view text) {
  for (const char byte : text) {
    follow_indent(byte);
    if (is_outdented_) break;
    text_ += byte;
    state_ = finder_.next(state_, byte);
    stop_index_ = finder_.found(state_);
    if (stopped()) break;
  }
  const std::size_t held = stopped() ? stop_string().size() : finder_.partial_length(state_);
  std::string certain = text_.substr(released_, text_.size() - held - released_);
  released_ += certain.size();
  // Moving the held bytes only once as many have gone keeps the time linear.
  if (released_ >= held) text_.erase(0, std::exchange(released_, 0));
  return certain;
}

}  // namespace myna
