#pragma once

#include <memory>
#include <span>
#include <vector>

#include "asr/whisper/model.h"
#include "asr/windows/window.h"

namespace myna {

struct AlignmentRequest {
  std::span<const int> opening;  // The task, without times.
  std::span<const int> text;
  const KvSequence& audio;
  int frames;  // Those of the audio that are not padding.
};

// Where in the window each text token starts, and where it ends if a pause follows it. The starts never go back.
// It reads the text to the decoder again and follows where the alignment heads look.
std::vector<Range> align_tokens(Ops& ops, const Whisper& model, const AlignmentRequest& request,
                                const std::shared_ptr<KvCache>& texts);

// The frame, with its fraction, by which a quarter of one token's attention has come.
double onset_in(std::span<const float> attention);

// Dynamic time warping: the column at which the best path through `gains`, [rows, columns], enters each row.
std::vector<int> warp(std::span<const float> gains, int columns);

}  // namespace myna
