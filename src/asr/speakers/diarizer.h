#pragma once

#include <span>
#include <vector>

#include "asr/speakers/networks/segmenter.h"
#include "asr/speakers/networks/speaker_embedder.h"

namespace myna {

// The two networks that tell who speaks when. One thread uses it at a time, and `ops` outlives it.
class Diarizer {
 public:
  Diarizer(Ops& ops, const ModelFile& segmenter, const ModelFile& embedder, Precision precision);

  std::vector<float> segment(std::span<const std::span<const float>> windows) const;  // As Segmenter does.
  std::vector<float> embed(std::vector<float> speech) const;  // Of length 1, however loud the speech is.

 private:
  Ops* ops_;
  Segmenter segmenter_;
  SpeakerEmbedder embedder_;
};

}  // namespace myna
