#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace myna {

// Changes the pace of speech and keeps its pitch, by overlapping stretches whose waveforms agree (WSOLA, by Verhelst
// and Roelands). n samples become n / speed, however they are cut into chunks. At speed 1 they pass unchanged.
class TimeStretch {
 public:
  TimeStretch(int rate, double speed);

  // Both append to `output`.
  void push(std::span<const float> samples, std::vector<float>& output);
  void finish(std::vector<float>& output);  // A new stream may follow.

 private:
  std::int64_t nominal_start() const;
  std::int64_t best_start() const;
  void stretch(std::int64_t until, std::vector<float>& output);
  const float* at(std::int64_t position) const { return input_.data() + (position - dropped_); }

  double speed_;
  int hop_;    // Samples of each cross-fade.
  int reach_;  // How far a stretch may lie from its nominal place.

  // Positions count samples from the start of the stream.
  std::vector<float> input_;
  std::int64_t dropped_ = 0;
  std::int64_t continuation_ = 0;  // What would follow the output so far, if nothing were cut or repeated.
  std::int64_t made_ = 0;
};

}  // namespace myna
