#include "asr/speakers/diarizer.h"

#include <cmath>
#include <numeric>

#include "core/error.h"

namespace myna {
namespace {

// Silence stays as it is.
void scale_to_length(std::span<float> values, double length) {
  const double squares =
      std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(), [](double value) { return value * value; });
  if (squares == 0) return;
  const double factor = length / std::sqrt(squares);
  for (float& value : values) value = static_cast<float>(value * factor);
}

}  // namespace

Diarizer::Diarizer(Ops& ops, const ModelFile& segmenter, const ModelFile& embedder, Precision precision)
    : ops_(&ops), segmenter_(ops, segmenter, precision), embedder_(ops, embedder, precision) {}

std::vector<float> Diarizer::segment(std::span<const std::span<const float>> windows) const {
  return segmenter_(*ops_, windows);
}

// The features ignore the level, but for their floor, which very quiet speech would sink below.
std::vector<float> Diarizer::embed(std::vector<float> speech) const {
  constexpr double kUsualAmplitude = 0.05;
  scale_to_length(speech, kUsualAmplitude * std::sqrt(speech.size()));
  std::vector<float> embedding = embedder_(*ops_, speech);
  scale_to_length(embedding, 1);
  require(std::isfinite(std::reduce(embedding.begin(), embedding.end())),
          "the speaker model gives values that are not finite, so its file may be damaged");
  return embedding;
}

}  // namespace myna
