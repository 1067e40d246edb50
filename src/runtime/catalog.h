#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/model_role.h"

namespace myna {

struct ServedModel {
  ModelRole role = ModelRole::language;
  std::string source;  // A path, or a name that the hub knows.
  std::string name;    // What clients call it. Empty: its source, or a path's last part.
};

// A client named a model or a voice that is not served.
class UnknownName : public Error {
 public:
  UnknownName(const char* of_what, const std::string& message) : Error(message), kind(of_what) {}

  const char* kind;  // "model" or "voice".
};

// The models that the operator allows. A client's name only ever selects one of them.
class Catalog {
 public:
  explicit Catalog(std::vector<ServedModel> models);  // The first of each role is its default.

  std::span<const ServedModel> models() const { return models_; }

  // No name, "default" and the names of OpenAI's models mean the role's default. Throws UnknownName.
  const ServedModel& choose(ModelRole role, std::string_view name) const;

  const ServedModel* find(ModelRole role, std::string_view name) const;  // By its own name alone. May be null.

 private:
  std::vector<ServedModel> models_;
};

}  // namespace myna
