#include "quantize/quantization.h"

#include <algorithm>

#include "capi/arguments.h"
#include "capi/callbacks.h"
#include "capi/orders.h"
#include "hub/model_names.h"
#include "hub/whisper_vocabulary.h"

namespace myna::capi {
namespace {

QuantizeOptions quantize_options(const myna_quantize_options* given, Callbacks& callbacks) {
  QuantizeOptions quantize;
  read_options(given, quantize);
  quantize.on_warning = [&callbacks](std::string_view line) { callbacks.warn(line); };
  quantize.on_progress = [&callbacks](QuantizeStage stage, double fraction, std::string_view /*detail*/) {
    callbacks.progress("quantize", stage == QuantizeStage::writing ? fraction : 0);
  };
  return quantize;
}

}  // namespace
}  // namespace myna::capi

using namespace myna;
using namespace myna::capi;

myna_status myna_quantize(const char* name, const char* path, const myna_quantize_options* options,
                          const myna_callbacks* callbacks) {
  return guarded([&] {
    Callbacks caller(callbacks);
    const std::string source = &required(name, "a model's name");
    const std::filesystem::path output = &required(path, "a path");
    require_argument(!output.empty(), "expected a path, found an empty one");
    const QuantizeOptions quantize = quantize_options(options, caller);
    const HubSettings hub = caller.hub_settings();
    const SourceModel model = blaming(MYNA_ERROR_MODEL, [&] {
      return open_source_model(resolve_any_model(source, hub), {}, whisper_vocabularies(hub));
    });
    quantize_model(model, output, quantize);
    caller.complete("quantize");
  });
}
