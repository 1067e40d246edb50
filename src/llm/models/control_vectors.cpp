#include "llm/models/control_vectors.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/error.h"
#include "formats/excerpt.h"
#include "llm/models/language_model.h"
#include "nn/weights.h"

namespace myna {
namespace {

using Directions = std::map<int, std::vector<float>>;  // By layer.

void add_directions(Ops& ops, const ControlVectors::File& given, const LanguageNetwork& network, Directions& sums) {
  const ModelFile file = open_model_file(given.path);
  require(!file.tensors.empty(), "{} has no directions, expected a control vector", file.name);
  for (const auto& [name, tensor] : file.tensors) {
    require(name.starts_with("direction."), "{} has the tensor {}, expected only a control vector's directions",
            file.name, excerpt(name));
  }
  const Weights weights(ops, file, Precision::f32);
  for (int layer = 0; layer < network.layers; ++layer) {
    const std::string name = fmt::format("direction.{}", layer);
    if (!weights.has(name)) continue;
    const std::vector<float> direction = weights.floats(name, {network.width()});
    std::vector<float>& sum = sums.try_emplace(layer, direction.size()).first->second;
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += given.scale / network.residual_scale * direction[i];
    require(std::ranges::all_of(sum, [](float value) { return std::isfinite(value); }),
            "{}: {} has a value that is not a number", file.name, name);
  }
  weights.ignore(fmt::format("direction.{}", network.layers));  // Some tools write one past the last layer.
  weights.require_all_used();
}

}  // namespace

void add_control_vectors(Ops& ops, const ControlVectors& control, int first_layer, LanguageNetwork& network) {
  if (control.files.empty()) return;
  Directions sums;
  for (const ControlVectors::File& file : control.files) add_directions(ops, file, network, sums);
  std::erase_if(sums,
                [&](const auto& sum) { return sum.first < control.layers.first || sum.first > control.layers.last; });
  require(!sums.empty(),
          "the control vectors have no direction for any layer that is asked for; the model's are 0 to {}",
          network.layers - 1);

  for (const auto& [layer, sum] : sums) {
    if (layer < first_layer || layer - first_layer >= std::ssize(network.layer_ends)) continue;
    Sublayer& last = network.stack.sublayers[network.layer_ends[layer - first_layer].sublayers - 1];
    last = [unsteered = std::move(last), direction = ops.constant(sum, network.width())](
               Ops& running, const StackContext& context, Tensor x) {
      unsteered(running, context, x);
      running.add(x, direction.repeated(x.rows));
    };
  }
}

}  // namespace myna
