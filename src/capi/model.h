#pragma once

#include <memory>
#include <string>
#include <vector>

#include "capi/arguments.h"
#include "myna.h"
#include "runtime/loaded_models.h"

struct myna_model {
  std::shared_ptr<myna::LoadedModel> loaded;
  std::shared_ptr<myna::Scheduler> scheduler;  // Its jobs share it, and so may outlive this handle.

  myna_model_info info{};
  std::vector<const char*> languages, voices;  // What `info` points into, apart from the loaded model.
};

namespace myna::capi {

// `wanted` is for the message, such as "a speech model".
template <class Loaded>
std::shared_ptr<Loaded> loaded_as(const myna_model* model, std::string_view wanted) {
  auto loaded = std::dynamic_pointer_cast<Loaded>(required(model, wanted).loaded);
  require_argument(loaded != nullptr, "expected {}, found one of another kind", wanted);
  return loaded;
}

}  // namespace myna::capi
