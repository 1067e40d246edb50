#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "cli/commands.h"
#include "cli/llm/language_flags.h"
#include "cli/quantize/calibration_data.h"
#include "cli/quantize/calibration_flags.h"
#include "cli/quantize/file_progress.h"
#include "cli/quantize/overwriting.h"
#include "cli/quantize/report_flags.h"
#include "cli/speech_flags.h"
#include "cli/terminal.h"
#include "formats/tensor_file_writer.h"
#include "hub/model_names.h"
#include "quantize/model_writer.h"
#include "quantize/speech_conversion.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  EngineSettings engine;
  const Mix* mix = &find_mix("Q4_K_M");
  bool pure = false;
  fs::path output, imatrix;
  std::vector<NamedAdapter> adapters;
  ReportSettings report;
  CalibrationSettings calibration;
};

int thread_count(const Arguments& arguments) {
  return arguments.engine.threads > 0 ? arguments.engine.threads : available_cores();
}

void protect_inputs(const Arguments& arguments, const fs::path& model, std::span<const AdapterFile> adapters) {
  std::vector<fs::path> inputs = arguments.calibration.data;
  inputs.insert(inputs.end(), {model, arguments.imatrix, arguments.report.text_file});
  for (const AdapterFile& adapter : adapters) inputs.push_back(adapter.path);
  refuse_to_overwrite(inputs, "-o", arguments.output);
  refuse_to_overwrite(inputs, "--report", arguments.report.page);
}

// Writing would refuse these too, but only after calibration.
void require_whisper_cpp_holds(const SourceModel& model, ElementType type) {
  require(model.family == ModelFamily::whisper, "{} is not a Whisper model, expected -o to end in .gguf", model.name);
  whisper_cpp_file_type(type);
  for (const SourceTensor& tensor : model.tensors) {
    require(
        !tensor.is_roundable || fitting_type(type, tensor.columns()) == type,
        "a whisper.cpp file has one type for all matrices, and {} does not fit rows of {}; choose {}, or a .gguf file",
        traits(type).name, tensor.columns(), type == ElementType::q6_k ? "Q8_0" : "Q5_0 or Q4_0");
  }
}

TensorTypes types_for(const SourceModel& model, const Arguments& arguments, const WriteOptions& options) {
  const Mix& mix = *arguments.mix;
  const bool is_bin = options.container == Container::whisper_cpp;
  if (is_bin) require_whisper_cpp_holds(model, mix.base);
  const bool has_importance = !options.rounding.importance.entries.empty() || !arguments.calibration.data.empty();
  const bool has_feedback =
      model.family == ModelFamily::language && !arguments.calibration.data.empty() && arguments.calibration.feedback;
  return choose_types(model, mix, {arguments.pure || is_bin, has_importance, has_feedback});
}

void warn_of_losses(const SourceModel& model, const TensorTypes& types) {
  for (const std::string& warning : model.warnings) print_warning(warning);
  int rounded_twice = 0;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const SourceTensor& tensor = model.tensors[i];
    rounded_twice +=
        is_quantized(tensor.type) && is_quantized(types[i]) && (types[i] != tensor.type || tensor.unchanged.empty());
  }
  if (rounded_twice > 0) {
    print_warning(fmt::format("{} tensors of {} are quantized already, and lose more than the original's would",
                              rounded_twice, model.name));
  }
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

// A speech model runs only with its codec beside it.
void write_codec_beside(const SourceModel& codec, const Arguments& arguments) {
  if (!fs::is_regular_file(arguments.output)) return;  // A device or a pipe has nothing beside it.
  const fs::path path = arguments.output.parent_path() / "qwen3-tts-tokenizer-f16.gguf";
  if (fs::exists(path)) return print_note(fmt::format("{}: kept as it is\n", path.string()));
  const Mix& mix = find_mix("F16");
  print_summary(path, write_model_with_progress("Writing the codec", codec, choose_types(codec, mix), path,
                                                thread_count(arguments), {.file_type = mix.file_type}));
}

int quantize(const Arguments& arguments) {
  require_usage(!arguments.output.empty(), "expected the new file's name, as -o FILE");
  const fs::path path = resolve_any_model(arguments.engine.model, hub_settings());
  std::vector<AdapterFile> adapters;
  adapters.reserve(arguments.adapters.size());
  for (const auto& [name, scale] : arguments.adapters) adapters.push_back({find_language_model(name), scale});
  protect_inputs(arguments, path, adapters);
  const SourceModel model = open_source_model(path, adapters);
  std::optional<SourceModel> codec;
  if (model.family == ModelFamily::speech) codec = open_source_model(codec_file_of(path));
  check_report(arguments.report, model, path, arguments.output);

  WriteOptions options{.container = arguments.output.extension() == ".bin" ? Container::whisper_cpp : Container::gguf,
                       .file_type = arguments.mix->file_type,
                       .measures_errors = !arguments.report.page.empty()};
  if (!arguments.imatrix.empty()) options.rounding.importance = read_importance_matrix(arguments.imatrix);
  TensorTypes types = types_for(model, arguments, options);
  if (!arguments.calibration.data.empty()) require_writable(arguments.output);
  const bool has_fixed_types = arguments.pure || options.container == Container::whisper_cpp;
  calibrate(arguments.calibration, {path, adapters, model, thread_count(arguments), has_fixed_types}, types,
            options.rounding);
  warn_of_losses(model, types);

  const WrittenModel written =
      write_model_with_progress("Writing", model, types, arguments.output, thread_count(arguments), options);
  print_summary(arguments.output, written);
  if (codec) write_codec_beside(*codec, arguments);
  write_report(arguments.report,
               {model, path, adapters, arguments.output, options.rounding.importance, thread_count(arguments)},
               written);
  return kSuccess;
}

Flag type_flag(const Mix*& mix) {
  std::vector<std::string_view> names;
  for (const Mix& known : all_mixes()) names.push_back(known.name);
  return {"--type", "TYPE", fmt::format("{} [Q4_K_M]", fmt::join(names, ", ")), [&mix](const std::string& name) {
            try {
              mix = &find_mix(name);
            } catch (const Error& error) {
              throw UsageError(error.what());
            }
          }};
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
                               .help = "A Hugging Face name or folder, a GGUF file or a whisper.cpp file",
                               .required = true,
                               .set = name_into(arguments->engine.model)},
          .groups = {{"Options",
                      {{"-o,--output", "FILE", "GGUF, or whisper.cpp's format if it ends in .bin",
                        name_into(arguments->output)},
                       type_flag(arguments->mix),
                       {"--pure", "", "Give no matrix more bits than the rest", turn_on(arguments->pure)},
                       {"--imatrix", "FILE", "Weigh errors by an importance matrix", name_into(arguments->imatrix)},
                       lora_flag(arguments->adapters, "Merge a LoRA adapter; may be repeated"),
                       threads_flag(arguments->engine)}},
                     calibration_flags(arguments->calibration),
                     report_flags(arguments->report)},
          .run = [arguments] { return quantize(*arguments); }};
}

}  // namespace myna::cli
