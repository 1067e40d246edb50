#include "cli/quantize/calibration_flags.h"

#include <algorithm>
#include <array>

#include "cli/engine.h"
#include "cli/quantize/calibration_data.h"
#include "cli/quantize/sizes.h"
#include "cli/terminal.h"
#include "quantize/calibration/calibrated_rounding.h"
#include "quantize/calibration/importances.h"
#include "quantize/calibration/type_choice.h"

namespace myna::cli {
namespace {

ScaleSearch parse_search(const std::string& text) {
  static constexpr auto kNames = std::to_array<std::string_view>({"plain", "quick", "wide", "exact"});
  const auto* found = std::ranges::find(kNames, text);
  require_usage(found != kNames.end(), "expected plain, quick, wide or exact, found '{}'", text);
  return static_cast<ScaleSearch>(found - kNames.begin());
}

std::int64_t target_bytes(const CalibrationSettings& settings, const SourceModel& model) {
  if (settings.target_bytes) return *settings.target_bytes;
  double values = 0;
  for (const SourceTensor& tensor : model.tensors) values += static_cast<double>(tensor.size());
  return static_cast<std::int64_t>(values * *settings.bits / 8);
}

void choose_types(const CalibrationSettings& settings, const CalibrationSubject& subject,
                  const ImportanceMatrix& importance, const Sensitivities& sensitivities, TensorTypes& types) {
  if (settings.has_target()) {
    if (sensitivities.empty()) print_warning("no sensitivities were measured, so types are chosen by relative error");
    ThreadPool pool(subject.threads);
    types =
        types_for_size(pool, subject.model, types, target_bytes(settings, subject.model), importance, sensitivities);
  } else if (!subject.has_fixed_types) {
    protect_output(subject.model, importance, types);
  }
}

void calibrate_on_data(const CalibrationSettings& settings, const CalibrationSubject& subject, TensorTypes& types,
                       Rounding& rounding) {
  const SourceModel& model = subject.model;
  const CalibrationData data(settings.data, model);
  require_finite_values(model);
  const std::unique_ptr<Ops> ops = make_ops({.device = "cpu", .threads = subject.threads});
  WorkloadOptions options = settings.workload;
  options.adapters = subject.adapters;
  const auto workload = data.workload(*ops, subject.path, options);

  // Error feedback measures its own importances, so before it a glance is enough to choose the types.
  const int samples = !settings.feedback ? workload->samples() : (settings.has_target() ? 8 : 1);
  rounding.importance = measure_importances(*ops, *workload, model, samples, progress_bar("Calibrating"));
  Sensitivities sensitivities;
  if (settings.has_target()) {
    options.precision = Precision::f16;
    sensitivities = measure_sensitivities(*ops, *data.workload(*ops, subject.path, options), model, rounding.importance,
                                          progress_bar("Measuring sensitivity"));
  }
  choose_types(settings, subject, rounding.importance, sensitivities, types);

  if (settings.feedback) {
    ThreadPool pool(subject.threads);
    rounding = calibrated_rounding(
        *ops, pool, *workload, model, types,
        {.search = settings.search.value_or(ScaleSearch::wide), .on_progress = progress_bar("Rounding")});
  }
  rounding.importance.datasets = data.names();
}

}  // namespace

FlagGroup calibration_flags(CalibrationSettings& settings) {
  return {"Calibration",
          {{"--calibrate", "FILE", "Text, or for Whisper audio or a folder, to round for; may be repeated",
            append_to(settings.data)},
           chunks_flag(settings.workload),
           {"--no-feedback", "", "Use only importances, which is faster and loses more", turn_off(settings.feedback)},
           {"--search", "KIND", "For each block's scale: plain, quick, wide or exact [by type]",
            [&settings](const std::string& text) { settings.search = parse_search(text); }},
           {"--target-size", "SIZE", "Choose each tensor's type so that the file is at most this large, as in 4.5GB",
            [&settings](const std::string& text) { settings.target_bytes = parse_size(text); }},
           {"--bits", "N", "The same, in bits of the file for each weight", number_into(settings.bits, 1, 32)}}};
}

void calibrate(const CalibrationSettings& settings, const CalibrationSubject& subject, TensorTypes& types,
               Rounding& rounding) {
  require_usage(settings.data.empty() || rounding.importance.entries.empty(), "--calibrate and --imatrix conflict");
  require_usage(!settings.target_bytes || !settings.bits, "--target-size and --bits conflict");
  if (settings.has_target()) {
    require_usage(!subject.has_fixed_types, "a target size needs a mix of types, which --pure and .bin files rule out");
    require_reachable(subject.model, types, target_bytes(settings, subject.model));
  }
  if (settings.data.empty() || std::ranges::none_of(types, is_quantized)) {
    choose_types(settings, subject, rounding.importance, {}, types);
  } else {
    calibrate_on_data(settings, subject, types, rounding);
  }
  rounding.search = settings.search;
}

}  // namespace myna::cli
