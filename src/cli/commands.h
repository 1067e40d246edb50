#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/flags.h"

namespace myna::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kBadUsage = 2;

// The arguments that are not flags.
struct Operands {
  std::string name;
  std::string help;
  bool required = false;
  bool many = false;
  Setter set;
};

struct Command {
  std::string name;
  std::string summary;
  std::string examples;
  std::optional<Operands> operands;
  std::vector<FlagGroup> groups;
  std::function<int()> run;  // Returns the exit status, and owns what the setters write to.
  std::vector<Command> subcommands;
};

// Null if the command has no flag of that name that takes a value.
const Flag* flag_with_value(const Command& command, std::string_view name);

Command transcribe_command();
Command convert_command();
Command diarize_command();
Command listen_command();
Command talk_command();
Command vad_command();
Command speak_command();
Command voices_command();
Command codec_command();
Command chat_command();
Command complete_command();
Command embed_command();
Command tokenize_command();
Command template_command();
Command inspect_command();
Command bench_command();
Command quantize_command();
Command imatrix_command();
Command perplexity_command();
Command wer_command();
Command gguf_command();
Command serve_command();
Command models_command();
Command devices_command();

// Both take the arguments after the program's name, and return the exit status.
int run_command_line(const Command& program, std::span<const std::string> arguments);
int run_whisper_cli(std::vector<std::string> arguments);

}  // namespace myna::cli
