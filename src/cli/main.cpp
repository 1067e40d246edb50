#include <cstdlib>
#include <exception>
#include <filesystem>

#include "cli/align_command.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/llama_server/run.h"
#include "cli/signals.h"
#include "cli/terminal.h"

namespace myna::cli {
namespace {

int run(std::span<char*> argv) {
  const std::vector<std::string> arguments(argv.begin() + 1, argv.end());
  const std::filesystem::path name = std::filesystem::path(argv.front()).filename();
  if (name == "whisper-cli") return run_whisper_cli(arguments);
  if (name == "llama-server") return run_llama_server(arguments);
  const Command program{
      .name = "myna",
      .summary = "Myna transcribes, speaks and runs language models, on this machine.",
      .examples = "Start with `myna transcribe talk.mp3`. Each command has its own --help.",
      .subcommands = {
          transcribe_command(), convert_command(),  align_command(),    diarize_command(),    listen_command(),
          vad_command(),        speak_command(),    voices_command(),   codec_command(),      chat_command(),
          complete_command(),   embed_command(),    tokenize_command(), template_command(),   inspect_command(),
          bench_command(),      quantize_command(), imatrix_command(),  perplexity_command(), wer_command(),
          gguf_command(),       talk_command(),     serve_command(),    models_command(),     devices_command()}};
  if (!arguments.empty() && arguments.front() == kCompletionRequest) {
    return print_completions(program, std::span(arguments).subspan(1));
  }
  return run_command_line(program, arguments);
}

int run_and_report(std::span<char*> argv) {
  try {
    return run(argv);
  } catch (const UsageError& error) {
    print_error(error.what());
    return kBadUsage;
  } catch (const std::exception& error) {
    print_error(error.what());
    return kFailure;
  }
}

}  // namespace
}  // namespace myna::cli

int main(int argc, char** argv) {
  myna::cli::handle_interrupts();
  const int status = myna::cli::run_and_report({argv, argv + argc});
  // After a failure a thread may still be opening a file, and must not outlive static objects.
  if (status != myna::cli::kSuccess) std::_Exit(status);
}
