#pragma once

#include <string>
#include <vector>

#include "room/sources.h"

namespace myna::room {

struct Settings {
  Sources sources;
  int trials = 50, first = 0;
  std::vector<std::string> only;
  std::string asr = "base", llm = "HuggingFaceTB/SmolLM2-135M-Instruct", tts = "en_US-ljspeech-medium";
  bool detects_language = false;
  bool is_plain = false, is_verbose = false;
};

std::vector<std::string> trial_kinds();
void run_trials(const Settings& settings);  // Prints a table.

}  // namespace myna::room
