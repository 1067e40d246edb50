#pragma once

#include <list>
#include <nlohmann/json.hpp>
#include <vector>

#include "support/model_writers.h"

namespace myna::test {

// The weights of tests/oracles/formula.py. Each of `recipes` is a tensor's centre, its spread and then its shape.
struct FormulaTensors {
  explicit FormulaTensors(const nlohmann::json& recipes) {
    for (const auto& [name, recipe] : recipes.items()) {
      StoredTensor tensor{.shape = std::vector<std::int64_t>(recipe.begin() + 2, recipe.end())};
      std::uint32_t seed = 0;
      for (const char letter : name) seed = seed * 31 + letter;
      const double centre = recipe[0], spread = recipe[1];
      for (float& value : storage.emplace_back(tensor.size())) {
        std::uint32_t bits = seed;
        for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 16)) * 0x45D9F3BU;
        value = static_cast<float>(centre + spread * (bits / 0x1p31 - 1));
        seed += 0x9E3779B1U;
      }
      tensors[name] = stored_floats(storage.back(), tensor.shape);
    }
  }

  std::list<std::vector<float>> storage;
  NamedTensors tensors;
};

}  // namespace myna::test
