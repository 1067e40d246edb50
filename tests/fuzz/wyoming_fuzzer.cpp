#include <algorithm>
#include <optional>
#include <vector>

#include "server/wyoming/framing.h"
#include "target.h"

namespace myna::fuzz {
namespace {

using server::wyoming::Event;

struct Outcome {
  bool operator==(const Outcome&) const = default;

  std::vector<Event> events;
  bool is_sound = false;
};

Outcome read_in_pieces(std::string_view stream, std::size_t piece) {
  server::wyoming::EventReader reader;
  Outcome outcome;
  outcome.is_sound = succeeds([&] {
    for (; !stream.empty(); stream.remove_prefix(std::min(piece, stream.size()))) {
      reader.push(stream.substr(0, piece));
      while (const std::optional<Event> event = reader.take()) outcome.events.push_back(*event);
    }
  });
  return outcome;
}

}  // namespace

// An input is what a client sends.
void try_input(std::string_view input) {
  const Outcome whole = read_in_pieces(input, input.size());
  check(read_in_pieces(input, 1 + input.size() % 7) == whole, "how the stream is cut makes no difference");
  for (const Event& event : whole.events) {
    const std::string bytes = framed(event);
    check(read_in_pieces(bytes, bytes.size()) == Outcome{{event}, true}, "an event that is written reads the same");
  }
}

}  // namespace myna::fuzz
