#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "core/warning.h"
#include "runtime/scheduler.h"

// Saving what a language model has computed for a text, so that another process can go on from it. Each function waits
// for a job, and throws a Refusal if the file is at fault.
namespace myna {

struct LoadedLanguageModel;

struct StatePlace {
  std::filesystem::path path;
  int owner = 0;  // As in GenerationOptions.
};

struct StateReport {
  int tokens = 0;
  std::string notes;
};

// Of the text that the owner has used last. The `notes` are the caller's own.
StateReport save_state(Scheduler& scheduler, std::shared_ptr<LoadedLanguageModel> model, const StatePlace& place,
                       std::string notes, const WarningSink& warn);

// The owner's prompts that begin like the saved text then skip that part.
StateReport load_state(Scheduler& scheduler, std::shared_ptr<LoadedLanguageModel> model, const StatePlace& place,
                       const WarningSink& warn);

// Drops all of the owner's cached texts, and tells the length of the last.
StateReport forget_states(Scheduler& scheduler, std::shared_ptr<LoadedLanguageModel> model, int owner);

}  // namespace myna
