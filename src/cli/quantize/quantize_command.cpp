#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/quantize/calibration_flags.h"
#include "cli/quantize/file_progress.h"
#include "cli/quantize/overwriting.h"
#include "cli/quantize/report_flags.h"
#include "cli/terminal.h"
#include "hub/model_names.h"
#include "hub/whisper_vocabulary.h"
#include "runtime/ollama_spec.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  ModelSpec model;
  QuantizeOptions options;
  fs::path output;
  ReportSettings report;
  CalibrationSettings calibration;
};

void protect_inputs(const Arguments& arguments, const fs::path& model, std::span<const AdapterFile> adapters) {
  std::vector<fs::path> inputs = arguments.calibration.data;
  inputs.insert(inputs.end(), {model, arguments.options.importance_matrix, arguments.report.text_file});
  for (const AdapterFile& adapter : adapters) inputs.push_back(adapter.path);
  refuse_to_overwrite(inputs, "-o", arguments.output);
  refuse_to_overwrite(inputs, "--report", arguments.report.page);
}

// "out.gguf: 105 MB, 6.27 bits a weight (Q5_0 62%, Q8_0 26%, ...)"
void print_summary(const fs::path& path, const WrittenModel& written) {
  std::map<ElementType, std::int64_t> by_type;
  for (const WrittenTensor& tensor : written.tensors) by_type[tensor.type] += tensor.values;
  std::vector<std::pair<std::int64_t, ElementType>> shares;
  shares.reserve(by_type.size());
  for (const auto& [type, values] : by_type) shares.emplace_back(values, type);
  std::ranges::sort(shares, std::greater());

  std::vector<std::string> parts;
  for (const auto& [values, type] : shares) {
    const std::int64_t percent = (100 * values + written.values / 2) / written.values;
    if (percent > 0) parts.push_back(fmt::format("{} {}%", traits(type).name, percent));
  }
  print_note(fmt::format("{}: {}, {:.2f} bits a weight ({})\n", path.string(), readable_size(written.bytes),
                         written.bits_per_value(), fmt::join(parts, ", ")));
}

Quantized quantize_with_progress(const SourceModel& model, const fs::path& output, QuantizeOptions options) {
  static constexpr auto kLabels = std::to_array<std::string_view>(  // In the order of QuantizeStage.
      {"Calibrating", "Measuring sensitivity", "Rounding", "Writing the codec", "Writing"});
  Quantized quantized;
  write_with_progress([&](const ShowProgress& show_writing) {
    options.on_progress = [&](QuantizeStage stage, double fraction, std::string_view detail) {
      const std::string_view label = kLabels.at(static_cast<std::size_t>(stage));
      if (stage < QuantizeStage::writing_codec) return show_progress(label, fraction, detail);
      show_writing(label, fraction, detail);
    };
    quantized = quantize_model(model, output, options);
  });
  return quantized;
}

int quantize(const Arguments& arguments) {
  require_usage(!arguments.output.empty(), "expected the new file's name, as -o FILE");
  const fs::path path = resolve_any_model(arguments.model.name, hub_settings());
  const std::vector<AdapterFile> adapters =
      locate_adapters(with_ollama_layers(arguments.model, hub_settings()), hub_settings());
  protect_inputs(arguments, path, adapters);
  const SourceModel model = open_source_model(path, adapters, whisper_vocabularies(hub_settings()));
  check_report(arguments.report, model, arguments.output);

  QuantizeOptions options = arguments.options;
  options.measures_errors = !arguments.report.page.empty();
  options.on_warning = print_warning;
  apply_calibration(arguments.calibration, model, arguments.output, options);
  if (options.calibration.read_data) {
    options.calibration.device = device_for(arguments.model, load_context());
    options.calibration.workload.precision = precision_for(arguments.model, options.calibration.device);
  }

  const Quantized quantized = quantize_with_progress(model, arguments.output, options);
  print_summary(arguments.output, quantized.model);
  if (quantized.codec) {
    print_summary(quantized.codec_path, *quantized.codec);
  } else if (!quantized.codec_path.empty()) {
    print_note(fmt::format("{}: kept as it is\n", quantized.codec_path.string()));
  }
  write_report(arguments.report, {.device = arguments.model.device, .threads = options.threads}, model,
               arguments.output, quantized);
  return kSuccess;
}

FlagGroup rounding_flags(Arguments& arguments) {
  const Options options = bind_options(arguments.options, kQuantizeFields);
  std::vector<std::string_view> names;
  for (const Mix& known : all_mixes()) names.push_back(known.name);
  return {"Options",
          {{"-o,--output", "FILE", "GGUF, or whisper.cpp's format if it ends in .bin", name_into(arguments.output)},
           {"--type", "TYPE", fmt::format("{} [{}]", fmt::join(names, ", "), arguments.options.mix->name),
            options.at("type").set}},
          options.without({"type"}) + bind_options(arguments.model, kLanguageModelFields).only({"lora"}) +
              device_options(arguments.model).only({"device"})};
}

}  // namespace

Command quantize_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "quantize",
          .summary = "Convert a model to GGUF or to whisper.cpp's format, in fewer bits",
          .examples =
              "Examples:\n"
              "  myna quantize HuggingFaceTB/SmolLM2-135M-Instruct --type Q4_K_M --calibrate book.txt -o smol.gguf\n"
              "  myna quantize openai/whisper-base --type Q5_0 -o ggml-base-q5_0.bin\n"
              "  myna quantize my-model/ --lora my-adapter/ --type F16 -o merged.gguf",
          .operands = Operands{.name = "MODEL",
                               .help = "A Hugging Face name or folder, a GGUF or whisper.cpp file, or Whisper's .pt",
                               .required = true,
                               .set = name_into(arguments->model.name)},
          .groups = {rounding_flags(*arguments), calibration_flags(arguments->calibration, arguments->options),
                     report_flags(arguments->report)},
          .run = [arguments] { return quantize(*arguments); }};
}

}  // namespace myna::cli
