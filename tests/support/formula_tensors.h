#pragma once

#include <list>
#include <nlohmann/json.hpp>
#include <vector>

#include "support/formula.h"
#include "support/model_writers.h"

namespace myna::test {

// Each of `recipes` is a tensor's centre, its spread and then its shape.
struct FormulaTensors {
  explicit FormulaTensors(const nlohmann::json& recipes) {
    for (const auto& [name, recipe] : recipes.items()) {
      StoredTensor tensor{.shape = std::vector<std::int64_t>(recipe.begin() + 2, recipe.end())};
      storage.push_back(formula_values(name, recipe[0], recipe[1], tensor.size()));
      tensors[name] = stored_floats(storage.back(), tensor.shape);
    }
  }

  std::list<std::vector<float>> storage;
  NamedTensors tensors;
};

}  // namespace myna::test
