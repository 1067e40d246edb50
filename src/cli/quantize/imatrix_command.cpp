#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/quantize/calibration_data.h"
#include "cli/quantize/calibration_flags.h"
#include "cli/quantize/overwriting.h"
#include "cli/terminal.h"
#include "hub/model_names.h"
#include "hub/whisper_vocabulary.h"
#include "quantize/calibration/importances.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  ModelSpec model;
  std::vector<fs::path> data, earlier;
  fs::path output;
  WorkloadOptions workload;
};

ImportanceMatrix measure(const Arguments& arguments) {
  const fs::path path = resolve_any_model(arguments.model.name, hub_settings());
  refuse_to_overwrite({&path, 1}, "-o", arguments.output);
  refuse_to_overwrite(arguments.data, "-o", arguments.output);  // An --in-file may be, since the result includes it.
  const SourceModel model = open_source_model(path, {}, whisper_vocabularies(hub_settings()));
  const CalibrationData data = read_calibration_data(arguments.data, model);
  const Device device = device_for(arguments.model, load_context());
  const std::unique_ptr<Ops> ops = make_ops(device, arguments.model.threads);
  WorkloadOptions options = arguments.workload;
  options.precision = precision_for(arguments.model, device);
  const auto workload = make_workload(*ops, model, data, options);
  const auto show = [](double fraction) { show_progress("Calibrating", fraction, ""); };
  ImportanceMatrix importance = measure_importances(*ops, *workload, model, workload->samples(), show);
  importance.datasets = data.names;
  return importance;
}

int write_importances(const Arguments& arguments) {
  require_usage(!arguments.output.empty(), "expected the new file's name, as -o FILE");
  require_usage(arguments.model.name.empty() == arguments.data.empty(), "expected -m MODEL and -f FILE together");
  require_usage(!arguments.data.empty() || !arguments.earlier.empty(),
                "expected -m MODEL and -f FILE, or --in-file FILE");
  require_writable(arguments.output);
  ImportanceMatrix sum;
  for (const fs::path& file : arguments.earlier) merge_importances(read_importance_matrix(file), sum);
  if (!arguments.data.empty()) merge_importances(measure(arguments), sum);
  write_importance_matrix(sum, arguments.output,
                          arguments.output.extension() == ".dat" ? ImportanceFormat::dat : ImportanceFormat::gguf);
  print_note(
      fmt::format("{}: {} tensors, from {} chunks\n", arguments.output.string(), sum.entries.size(), sum.chunk_count));
  return kSuccess;
}

}  // namespace

Command imatrix_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "imatrix",
      .summary = "Measure how strongly data drives each column of a model's matrices, for quantizing",
      .examples =
          "Examples:\n"
          "  myna imatrix -m model.gguf -f book.txt -o imatrix.gguf\n"
          "  myna imatrix --in-file prose.gguf --in-file code.dat -o both.gguf",
      .groups = {{"Options",
                  {{"-m,--model", "MODEL", "A language model, Whisper or Qwen3-TTS", name_into(arguments->model.name)},
                   {"-f,--file", "FILE", "Text, or for Whisper audio or a folder; may be repeated",
                    append_to(arguments->data)},
                   {"--in-file", "FILE", "Add an importance matrix of either format; may be repeated",
                    append_to(arguments->earlier)},
                   {"-o,--output", "FILE", "GGUF, or llama.cpp's older format if it ends in .dat",
                    name_into(arguments->output)},
                   chunks_flag(arguments->workload),
                   {"-c,--context", "N", "Tokens in a language model's chunk [512]",
                    integer_into(arguments->workload.chunk_tokens, 4, 1 << 20)}},
                  device_options(arguments->model)}},
      .run = [arguments] { return write_importances(*arguments); }};
}

}  // namespace myna::cli
