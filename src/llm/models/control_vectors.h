#pragma once

#include <filesystem>
#include <limits>
#include <vector>

namespace myna {

class Ops;
struct LanguageNetwork;

// Counted from 0, with both ends included.
struct LayerRange {
  int first = 0;
  int last = std::numeric_limits<int>::max();
};

// Directions that steer a model. Each is added to the residual stream after its layer.
struct ControlVectors {
  struct File {
    std::filesystem::path path;  // llama.cpp's GGUF, with a tensor "direction.N" for each layer N that it steers.
    float scale = 1;
  };

  std::vector<File> files;
  LayerRange layers;  // The others are not steered.
};

// `network` may be a part of a model, which begins at `first_layer`.
void add_control_vectors(Ops& ops, const ControlVectors& control, int first_layer, LanguageNetwork& network);

}  // namespace myna
