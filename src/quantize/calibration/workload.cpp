#include "quantize/calibration/workload.h"

#include "core/error.h"

namespace myna {

std::unique_ptr<Workload> make_workload(Ops& ops, const SourceModel& model, const CalibrationData& data,
                                        WorkloadOptions options) {
  require(model.role != ModelRole::codec, "{} is a codec, which has no matrices to calibrate", model.name);
  require(!model.is_parakeet, "{} is a Parakeet model, which Myna quantizes only without calibration", model.name);
  if (model.role == ModelRole::transcription) return whisper_workload(ops, model, data.audio, options);
  if (model.role == ModelRole::speech) return speech_workload(ops, model.path, data.text, options);
  options.adapters = model.adapters;
  return language_workload(ops, model.path, data.text, options);
}

}  // namespace myna
