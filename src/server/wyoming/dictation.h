#pragma once

#include <memory>
#include <string>

#include "asr/options.h"
#include "runtime/jobs/captioning.h"
#include "runtime/task.h"

namespace myna::server::wyoming {

struct Dictated {
  std::string text;  // All of it so far. The final text may differ from the earlier ones.
  bool is_final = false;
};

// Transcribes all of a feed as one turn of a conversation: whole, and at each pause, so that the text is mostly ready
// when the feed ends. It is a live job. Wake it after adding to `audio`.
Task<Dictated> start_dictation(Scheduler& scheduler, std::shared_ptr<LoadedRecognizer> model, TranscribeOptions options,
                               std::shared_ptr<SampleFeed> audio);

}  // namespace myna::server::wyoming
