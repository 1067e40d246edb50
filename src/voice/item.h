#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace myna::voice {

// One entry of a conversation.
struct Item {
  enum class Kind : std::uint8_t { system, user, assistant, call, result };
  enum class Status : std::uint8_t { completed, in_progress, incomplete };

  // Where a part of the text begins, in the text and in the sound.
  struct Mark {
    std::size_t byte = 0;
    double second = 0;
  };

  void add_speech(std::string_view piece, double duration);  // The sound starts with the piece, if there is one.

  // Keeps the sound before `second`, and the words that it held. Within a piece these are estimated, on the low side.
  void keep_heard(double second);

  std::string id;
  Kind kind = Kind::user;
  Status status = Status::completed;
  std::string text;  // A message, a call's arguments as a JSON object, or its result.
  std::string call_id, tool;

  bool is_spoken = false;
  bool awaits_transcript = false;
  double seconds = 0;
  std::vector<Mark> marks;

  bool is_forgotten = false;  // It no longer fits in the model's context.
};

using Items = std::vector<std::shared_ptr<Item>>;

Items copies_of(Items items);  // Which can change without the originals.

}  // namespace myna::voice
