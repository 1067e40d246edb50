#pragma once

#include <span>
#include <string>

#include "voice/item.h"

namespace myna::voice {

class Response;

// Hears what happens in a conversation, as it happens. It may read the conversation, but not change it.
// Times are seconds since the user's first sample.
class Observer {
 public:
  virtual ~Observer() = default;

  // The user's turn. It has its id before it is in the history.
  virtual void speech_started(const std::string& /*id*/, double /*time*/) {}
  virtual void words_heard(const std::string& /*id*/, const std::string& /*words*/) {}
  virtual void speech_stopped(const std::string& /*id*/, double /*time*/) {}
  virtual void silence_timed_out(const std::string& /*id*/, double /*from*/, double /*to*/) {}
  virtual void turn_committed(const Item& /*turn*/) {}
  virtual void turn_transcribed(const Item& /*turn*/) {}

  // The assistant's. Each "output" is the response's last.
  virtual void response_started(const Response& /*response*/) {}
  virtual void output_started(const Response& /*response*/) {}
  virtual void output_grew(const Response& /*response*/, const std::string& /*text*/,
                           std::span<const float> /*samples*/) {}
  virtual void output_ended(const Response& /*response*/) {}
  virtual void response_ended(const Response& /*response*/) {}

  virtual void item_dropped(const std::string& /*id*/) {}  // The history was full.

  virtual void warned(const std::string& /*line*/) {}  // From the transcription of a turn, or the speech of a reply.

  virtual bool has_room() const { return true; }  // Responses hold their output back while this is false.
};

}  // namespace myna::voice
