#pragma once

#include "asr/live_captioner.h"
#include "asr/options.h"
#include "asr/output/writer.h"
#include "myna.h"

namespace myna::capi {

struct TranscriptionOrder {
  TranscribeOptions transcribe;
  LiveOptions live;
  const FormatInfo* format = nullptr;  // Of the document, if one is wanted.
};

TranscriptionOrder read_options(const myna_transcribe_options* given);
VadOptions read_options(const myna_vad_options* given, const VadOptions& defaults);

}  // namespace myna::capi
