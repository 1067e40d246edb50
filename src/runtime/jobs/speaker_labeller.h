#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "asr/speakers/diarization.h"

namespace myna {

struct LoadedDiarizer;

// The stage of a job that tells voices apart. It holds the job's segments back until their speakers are known.
class SpeakerLabeller {
 public:
  struct Labelled {
    std::vector<Segment> segments;
    std::vector<SpeakerTurn> turns;
  };

  SpeakerLabeller(std::shared_ptr<LoadedDiarizer> diarizer, DiarizeOptions options);

  void push(std::span<const float> samples) { diarization_.push(samples); }
  void hold(std::vector<Segment> segments);

  // From now on, `take` gives all up to that time as soon as no step is left.
  void settle(double until);

  bool step();
  std::optional<Labelled> take();
  std::vector<std::string> warnings(const Labelled& whole) const { return diarization_.warnings(whole.turns); }

 private:
  std::shared_ptr<LoadedDiarizer> diarizer_;
  Diarization diarization_;
  std::vector<Segment> held_;
  std::vector<SpeakerTurn>
      last_turn_;  // If there has been one. It claims a phrase in which the segmenter heard nobody.
  bool is_settling_ = false;
  bool is_idle_ = false;
};

}  // namespace myna
