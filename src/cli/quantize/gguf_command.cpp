#include <limits>
#include <memory>

#include "cli/commands.h"
#include "cli/quantize/file_progress.h"
#include "cli/quantize/overwriting.h"
#include "cli/quantize/sizes.h"
#include "cli/terminal.h"
#include "formats/gguf_parts.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  fs::path input, output;
  PartLimits limits;
};

int split_file(const Arguments& arguments) {
  PartLimits limits = arguments.limits;
  if (limits == PartLimits()) limits.tensors = 128;  // As in llama-gguf-split.
  fs::path prefix = arguments.output.empty() ? arguments.input : arguments.output;
  if (!prefix.has_filename()) prefix /= arguments.input.filename();
  if (prefix.extension() == ".gguf") prefix.replace_extension();

  std::vector<fs::path> parts;
  write_with_progress([&](const ShowProgress& show) {
    parts =
        split_gguf(arguments.input, prefix.string(), limits, [&](double fraction) { show("Splitting", fraction, ""); });
  });
  for (const fs::path& part : parts) print_result(part.string() + "\n");
  return kSuccess;
}

int merge_parts(const Arguments& arguments) {
  require_usage(!arguments.output.empty(), "expected the merged file's name, as -o FILE");
  refuse_to_overwrite({&arguments.input, 1}, "-o", arguments.output);
  write_with_progress([&](const ShowProgress& show) {
    merge_gguf(arguments.input, arguments.output, [&](double fraction) { show("Merging", fraction, ""); });
  });
  return kSuccess;
}

Command split_command() {
  const auto arguments = std::make_shared<Arguments>();
  PartLimits& limits = arguments->limits;
  return {
      .name = "split",
      .summary = "Cut a GGUF file into parts, and print their names",
      .examples = "Example:\n  myna gguf split model.gguf --max-size 2G",
      .operands = Operands{.name = "FILE", .help = "The model", .required = true, .set = name_into(arguments->input)},
      .groups = {{"Options",
                  {{"-o,--output", "PREFIX", "What the parts' names start with [FILE without .gguf]",
                    name_into(arguments->output)},
                   {"--max-size", "SIZE", "Of a part, such as 500M or 2G",
                    [&limits](const std::string& text) { limits.bytes = parse_size(text); }},
                   {"--max-tensors", "N", "In a part [128, without --max-size]",
                    integer_into(limits.tensors, 1, std::numeric_limits<int>::max() - 1)}}}},
      .run = [arguments] { return split_file(*arguments); }};
}

Command merge_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "merge",
          .summary = "Join a GGUF file's parts",
          .examples = "Example:\n  myna gguf merge model-00001-of-00003.gguf -o model.gguf",
          .operands =
              Operands{.name = "PART", .help = "Any one of them", .required = true, .set = name_into(arguments->input)},
          .groups = {{"Options", {{"-o,--output", "FILE", "The whole", name_into(arguments->output)}}}},
          .run = [arguments] { return merge_parts(*arguments); }};
}

}  // namespace

Command gguf_command() {
  return {.name = "gguf", .summary = "Split and merge GGUF files", .subcommands = {split_command(), merge_command()}};
}

}  // namespace myna::cli
