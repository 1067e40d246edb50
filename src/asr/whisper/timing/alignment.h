#pragma once

#include <memory>
#include <span>
#include <vector>

#include "asr/whisper/model.h"

namespace myna {

struct AlignmentRequest {
  std::span<const int> opening;  // The task, without times.
  std::span<const int> text;
  const KvSequence& audio;
  int frames;  // Those of the audio that are not padding.
};

// The encoder frame at which each text token starts, and then the one at which the last ends. They never go back.
// It reads the text to the decoder again and follows where the alignment heads look.
std::vector<int> align_tokens(Ops& ops, const Whisper& model, const AlignmentRequest& request,
                              const std::shared_ptr<KvCache>& texts);

// Dynamic time warping: the column at which the best path through `gains`, [rows, columns], enters each row.
std::vector<int> warp(std::span<const float> gains, int columns);

}  // namespace myna
