#pragma once

#include <string>
#include <vector>

#include "asr/transcript.h"
#include "myna.h"

namespace myna::capi {

// What a myna_event points into.
struct Event {
  myna_event_type type = MYNA_EVENT_NONE;
  std::string text;
  double start = 0;
  double end = 0;
  Segment segment;
  std::vector<float> samples;
  int speaker = 0;
};

// Holds one event, in the form that C reads.
class EventView {
 public:
  const myna_event& show(Event event);  // Valid until the next call.

 private:
  const myna_segment& show(const Segment& segment);

  Event event_;
  myna_event view_{};
  myna_segment segment_{};
  std::vector<myna_token> tokens_;
  std::vector<myna_word> words_;
  std::vector<std::uint8_t> overlapped_;
};

}  // namespace myna::capi
