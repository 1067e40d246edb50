#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "runtime/model_spec.h"

namespace myna {

inline constexpr std::array kServedRoles{ModelRole::transcription, ModelRole::language, ModelRole::speech,
                                         ModelRole::embedding, ModelRole::reranking};

// What a server offers in a role for which its operator names no model.
inline ModelSpec default_served_model(ModelRole role) {
  return {.role = role, .name = role == ModelRole::transcription ? kInteractiveTranscriptionModel : ""};
}

// The last part of a path that exists, and otherwise the name as it is. Clients need not learn where files lie.
std::string usual_name(const std::string& source);

// A client named a model or a voice that is not served.
class UnknownName : public Error {
 public:
  UnknownName(const char* of_what, const std::string& message) : Error(message), kind(of_what) {}

  const char* kind;  // "model" or "voice".
};

// The models that the operator allows. A client's name only ever selects one of them.
class Catalog {
 public:
  // The first of each role is its default. A model without an alias is called by its name, or by a path's last part.
  // With `takes_any_name`, a name that is not served means the default too.
  explicit Catalog(std::vector<ModelSpec> models, bool takes_any_name = false);

  std::span<const ModelSpec> models() const { return models_; }

  // A name may leave out its owner, as e5-small-v2 does, if only one model then has it.
  // No name, "default" and the names of OpenAI's and Anthropic's models mean the role's default. Throws UnknownName.
  const ModelSpec& choose(ModelRole role, std::string_view name) const;

  const ModelSpec* find(ModelRole role, std::string_view name) const;  // By its aliases alone. May be null.

 private:
  std::vector<ModelSpec> models_;
  bool takes_any_name_;
};

}  // namespace myna
