#include "quantize/quantization.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "formats/tensor_file_writer.h"
#include "quantize/calibration/calibrated_rounding.h"
#include "quantize/calibration/importances.h"
#include "quantize/calibration/type_choice.h"
#include "quantize/overwriting.h"
#include "quantize/speech_conversion.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

// Writing would refuse these too, but only after calibration.
void require_whisper_cpp_holds(const SourceModel& model, ElementType type) {
  require(model.role == ModelRole::transcription,
          "{} is not a Whisper or Parakeet model, expected the new file to end in .gguf", model.name);
  whisper_cpp_file_type(type);
  for (const SourceTensor& tensor : model.tensors) {
    require(
        !tensor.is_roundable || fitting_type(type, tensor.columns()) == type,
        "a whisper.cpp file has one type for all matrices, and {} does not fit rows of {}; choose {}, or a .gguf file",
        traits(type).name, tensor.columns(), type == ElementType::q6_k ? "Q8_0" : "Q5_0 or Q4_0");
  }
}

// Whether the file at `path` has the tensors of `codec`, but for their rounding to F16.
bool holds_codec(const fs::path& path, const SourceModel& codec) {
  const auto is_rounded = [](float held, float exact) {
    constexpr float kRelativeStep = 0x1p-10F, kSmallestStep = 0x1p-24F;
    return std::abs(held - exact) <= kRelativeStep * std::abs(exact) + kSmallestStep;
  };
  const auto is_same = [&](const SourceTensor& held, const SourceTensor& exact) {
    return held.name == exact.name && std::ranges::equal(held.values(), exact.values(), is_rounded);
  };
  try {
    return std::ranges::equal(open_source_model(path).tensors, codec.tensors, is_same);
  } catch (const Error&) {
    return false;  // It is damaged, or no model at all.
  }
}

class Quantizer {
 public:
  Quantizer(const SourceModel& model, const fs::path& output, const QuantizeOptions& options)
      : model_(model),
        output_(output),
        options_(options),
        has_fixed_types_(options.pure || container_of(output) == Container::whisper_cpp),
        pool_(usable_threads(options.threads)) {}

  Quantized run() {
    check();
    std::optional<SourceModel> codec;
    if (model_.role == ModelRole::speech) {
      codec = open_source_model(codec_file_of(model_.path));
      require_kept({&codec->path, 1});
      if (has_room_for_codec()) check_codec_path(*codec);
    }
    if (!options_.importance_matrix.empty()) rounding_.importance = read_importance_matrix(options_.importance_matrix);

    start_from_mix();
    if (options_.calibration.read_data && std::ranges::any_of(types_, is_quantized)) {
      calibrate();
    } else {
      if (options_.calibration.read_data) options_.on_warning("no tensor gets a block type, so calibration is skipped");
      refine_types({});
    }
    rounding_.search = options_.search;
    warn_of_losses();

    // The model comes last, so that after any failure its file holds what it held.
    Quantized result;
    if (codec && has_room_for_codec()) write_codec(*codec, result);
    result.model = write(QuantizeStage::writing, model_, types_, output_,
                         {container_of(output_), options_.mix->file_type, rounding_, options_.measures_errors});
    result.importance = std::move(rounding_.importance);
    return result;
  }

 private:
  void require_kept(std::span<const fs::path> inputs) const {
    require(!would_overwrite(inputs, output_), "{} is an input, expected a new file", output_.string());
  }

  void check() const {
    std::vector<fs::path> inputs{model_.path, options_.importance_matrix};
    for (const AdapterFile& adapter : model_.adapters) inputs.push_back(adapter.path);
    require_kept(inputs);
    require(!options_.target_bytes || !has_fixed_types_, "a target size needs a mix of types");
    if (container_of(output_) == Container::whisper_cpp) require_whisper_cpp_holds(model_, options_.mix->base);
  }

  void start_from_mix() {
    const bool calibrates = options_.calibration.read_data != nullptr;
    types_ = choose_types(
        model_, *options_.mix,
        {.pure = has_fixed_types_,
         .has_importance = calibrates || !rounding_.importance.entries.empty(),
         .has_feedback = calibrates && options_.calibration.feedback && model_.role == ModelRole::language});
    if (options_.target_bytes) require_reachable(model_, types_, *options_.target_bytes);
  }

  void refine_types(const Sensitivities& sensitivities) {
    if (options_.target_bytes) {
      if (sensitivities.empty())
        options_.on_warning("no sensitivities were measured, so types are chosen by relative error");
      types_ = types_for_size(pool_, model_, types_, *options_.target_bytes, rounding_.importance, sensitivities);
    } else if (!has_fixed_types_) {
      protect_output(model_, rounding_.importance, types_);
    }
  }

  void calibrate() {
    const CalibrationOptions& calibration = options_.calibration;
    require_writable(output_);
    const CalibrationData data = calibration.read_data();
    require_finite_values(model_);
    const std::unique_ptr<Ops> ops = make_ops(calibration.device, options_.threads);
    const auto workload = make_workload(*ops, model_, data, calibration.workload);

    // Error feedback measures its own importances, so before it a glance is enough to choose the types.
    const int samples = !calibration.feedback ? workload->samples() : (options_.target_bytes ? 8 : 1);
    rounding_.importance = measure_importances(*ops, *workload, model_, samples, progress(QuantizeStage::calibrating));
    Sensitivities sensitivities;
    if (options_.target_bytes) {
      WorkloadOptions in_floats = calibration.workload;
      in_floats.precision = Precision::f16;
      sensitivities = measure_sensitivities(*ops, *make_workload(*ops, model_, data, in_floats), model_,
                                            rounding_.importance, progress(QuantizeStage::measuring_sensitivity));
    }
    refine_types(sensitivities);

    if (calibration.feedback) {
      rounding_ = calibrated_rounding(
          *ops, pool_, *workload, model_, types_,
          {.search = options_.search.value_or(ScaleSearch::wide), .on_progress = progress(QuantizeStage::rounding)});
    }
    rounding_.importance.datasets = data.names;
  }

  void warn_of_losses() const {
    for (const std::string& warning : model_.warnings) options_.on_warning(warning);
    int rounded_twice = 0;
    for (std::size_t i = 0; i < types_.size(); ++i) {
      const SourceTensor& tensor = model_.tensors[i];
      rounded_twice += is_quantized(tensor.type) && is_quantized(types_[i]) && !tensor.is_copied_as(types_[i]);
    }
    if (rounded_twice == 0) return;
    options_.on_warning(fmt::format("{} tensors of {} are quantized already, and lose more than the original's would",
                                    rounded_twice, model_.name));
  }

  // A pipe or a device has nothing beside it.
  bool has_room_for_codec() const { return !fs::exists(output_) || fs::is_regular_file(output_); }

  fs::path codec_path() const { return output_.parent_path() / "qwen3-tts-tokenizer-f16.gguf"; }

  // Other models in the folder may need the codec that is there, so it is never replaced.
  void check_codec_path(const SourceModel& codec) const {
    require(output_ != codec_path(), "{} is the codec's name, expected another for the model", output_.string());
    require(!fs::exists(codec_path()) || holds_codec(codec_path(), codec),
            "{} is not the codec of {}; remove it, or write the model to another folder", codec_path().string(),
            model_.name);
  }

  void write_codec(const SourceModel& codec, Quantized& result) {
    result.codec_path = codec_path();
    if (fs::exists(result.codec_path)) return;
    require_writable(output_);
    const Mix& mix = find_mix("F16");
    result.codec = write(QuantizeStage::writing_codec, codec, choose_types(codec, mix), result.codec_path,
                         {.file_type = mix.file_type});
  }

  WrittenModel write(QuantizeStage stage, const SourceModel& model, const TensorTypes& types, const fs::path& path,
                     WriteOptions options) {
    options.on_progress = std::bind_front(options_.on_progress, stage);
    return write_model(model, types, path, pool_, options);
  }

  Progress progress(QuantizeStage stage) const {
    return [this, stage](double fraction) { options_.on_progress(stage, fraction, ""); };
  }

  const SourceModel& model_;
  const fs::path& output_;
  const QuantizeOptions& options_;
  bool has_fixed_types_;
  ThreadPool pool_;
  TensorTypes types_;
  Rounding rounding_;
};

}  // namespace

std::optional<const Mix*> parse_mix(std::string_view name) {
  try {
    return &find_mix(name);
  } catch (const Error& error) {
    throw OptionError(error.what());  // It lists the types.
  }
}

Container container_of(const fs::path& output) {
  return output.extension() == ".bin" ? Container::whisper_cpp : Container::gguf;
}

Quantized quantize_model(const SourceModel& model, const fs::path& output, const QuantizeOptions& options) {
  return Quantizer(model, output, options).run();
}

}  // namespace myna
