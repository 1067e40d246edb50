#pragma once

#include "hub/settings.h"
#include "runtime/model_spec.h"

namespace myna {

// If `spec` names a language model in Ollama's store, this adds what its Modelfile said: the adapters, the sampling,
// and the defaults of a chat. The spec's own settings override those.
ModelSpec with_ollama_layers(ModelSpec spec, const HubSettings& hub);

}  // namespace myna
