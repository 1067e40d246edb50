// Holds conversations in simulated rooms, and prints how often they go wrong. docs/voice.md describes the trials.
#include <CLI/CLI.hpp>
#include <iostream>

#include "room/trials.h"

int main(int argc, char** argv) try {
  myna::room::Settings settings;
  CLI::App app("Holds conversations in simulated rooms, and prints how often they go wrong");
  app.add_option("--speech", settings.sources.speech, "The folder of clean speech")->required();
  app.add_option("--field", settings.sources.field, "The folder with accented, meetings and no-speech")->required();
  app.add_option("--coughs", settings.sources.coughs, "A folder of coughs and laughs, to add to the sneezes");
  app.add_flag("--tuning", settings.sources.is_for_tuning, "Use the other half of the recordings, and other rooms");
  app.add_option("--trials", settings.trials, "For each figure")->check(CLI::PositiveNumber);
  app.add_option("--first", settings.first, "The number of the first trial");
  app.add_option("--only", settings.only, "Some of the kinds of trial")
      ->check(CLI::IsMember(myna::room::trial_kinds()));
  app.add_option("--asr", settings.asr);
  app.add_option("--llm", settings.llm);
  app.add_option("--tts", settings.tts);
  app.add_flag("--detect-language", settings.detects_language, "Name no language, in place of English");
  app.add_flag("--plain", settings.is_plain, "No echo cancellation, interruption by any sound, and a fixed silence");
  app.add_flag("-v,--verbose", settings.is_verbose, "Print each trial");
  CLI11_PARSE(app, argc, argv);
  myna::room::run_trials(settings);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
