#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace myna::test {

inline constexpr const char* kSmol = "HuggingFaceTB/SmolLM2-135M-Instruct";

struct Outcome {
  int status = 0;  // As a shell gives it: 128 more than a fatal signal.
  std::string out, err;
};

// Runs bash in an empty folder, offline, with the built programs on its path. `transcribe` and `listen` stand for
// those commands with the tiny model, in English; `complete` and `chat` run `$smol` greedily. The folder holds:
//   man.wav     3.0 s  "he was not an ill disposed young man"
//   might.wav   3.3 s  "he might even have been made amiable himself"
// and `make_talk` adds talk.wav, in which the second starts at 6 s.
class Shell : public ::testing::Test {
 protected:
  Shell();

  Outcome run(std::string_view script) const;
  std::string output_of(std::string_view script) const;  // Expects success, and nothing on standard error.

  // Expects `status`, nothing on standard output, and one line on standard error.
  void expect_error(std::string_view script, int status, std::string_view cause) const;

  std::filesystem::path path_of(std::string_view name) const;
  std::string file(std::string_view name) const;
  std::vector<std::string> files_in(std::string_view name) const;  // At any depth, sorted.

 private:
  TemporaryFolder folder_;
};

std::string words_of(std::string_view text);  // In lower case, with single spaces and no punctuation.
std::vector<std::string> lines_of(std::string_view text);

MATCHER_P(Says, words, "") { return words_of(arg).find(words) != std::string::npos; }

}  // namespace myna::test
