#include "voice/item.h"

#include <algorithm>

namespace myna::voice {
namespace {

// Bytes of text in a second of unhurried speech: 15 Latin letters, or 5 Chinese characters.
constexpr double kBytesPerSecond = 15;

}  // namespace

void Item::add_speech(std::string_view piece, double duration) {
  if (!piece.empty()) marks.push_back({text.size(), seconds});
  text += piece;
  seconds += duration;
}

void Item::keep_heard(double second) {
  const bool is_whole = status == Status::completed;
  if (is_whole && second >= seconds) return;

  const auto unheard = std::ranges::find_if(marks, [&](const Mark& mark) { return mark.second >= second; });
  const bool knows_end = is_whole || unheard != marks.end();
  const Mark end = unheard == marks.end() ? Mark{text.size(), seconds} : *unheard;
  marks.erase(unheard, marks.end());

  std::size_t kept = 0;
  if (!marks.empty()) {
    const Mark start = marks.back();
    const double pace =
        knows_end ? static_cast<double>(end.byte - start.byte) / (end.second - start.second) : kBytesPerSecond;
    const auto reached = start.byte + static_cast<std::size_t>(pace * (second - start.second));
    const std::size_t space = text.rfind(' ', reached);
    kept = reached >= end.byte ? end.byte : std::max(start.byte, space == std::string::npos ? 0 : space);
  }
  text.resize(kept);
  seconds = std::min(seconds, second);
  status = Status::incomplete;
}

Items copies_of(Items items) {
  for (auto& item : items) item = std::make_shared<Item>(*item);
  return items;
}

}  // namespace myna::voice
