#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "runtime/jobs/transcription.h"
#include "runtime/model_spec.h"

// Myna under the name and command line of whisper.cpp's `whisper-cli`.
namespace myna::cli::whisper_cli {

// In the order that whisper.cpp writes them.
enum class Format : std::uint8_t { txt, vtt, srt, csv, json, lrc };

struct Arguments {
  std::vector<std::filesystem::path> inputs;
  std::vector<std::string> output_stems;  // Of the first inputs. The others' is their own path.
  std::set<Format> formats;
  ModelSpec model{.role = ModelRole::transcription};
  int gpu = -1;                                                             // -1: none was named.
  TranscriptionRequest request{.options = {.suppress_non_speech = false}};  // That is whisper.cpp's default.
  bool language_only = false;
  std::string language = "en";
  std::string grammar;  // A file's name, or the rules themselves.
  std::string grammar_rule = "root";

  int max_length = 0;  // Characters in a segment. 0: no limit.
  bool split_on_word = false;
  int first_number = 0;  // Added to SRT's.
  bool diarize = false;
  bool full_json = false;
  bool dtw = false;
  bool no_timestamps = false;
  bool no_prints = false;
  bool print_progress = false;
  bool help = false;
  bool version = false;
};

Arguments parse_arguments(const std::vector<std::string>& words);
std::string usage();

}  // namespace myna::cli::whisper_cli
