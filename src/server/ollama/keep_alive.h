#pragma once

#include <optional>

#include "runtime/runtime.h"
#include "server/field.h"

namespace myna::server::ollama {

// The field `keep_alive`: how long a model stays loaded after the request. Below 0, it stays until memory runs short.
class KeepAlive {
 public:
  explicit KeepAlive(const Field& fields);

  bool unloads() const { return seconds_ == 0.0; }
  void apply(Runtime& runtime, const ModelSpec& model) const;  // Call it while holding the model.

 private:
  std::optional<double> seconds_;
};

}  // namespace myna::server::ollama
