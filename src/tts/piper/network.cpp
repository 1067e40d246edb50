#include "tts/piper/network.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "core/error.h"

namespace myna::piper {
namespace {

constexpr int kMaxWidth = 512;
constexpr int kMaxSpeakers = 1 << 16;
constexpr int kSpeakerWidth = 512;

std::string tensor_name(const std::string& stored) {
  // In a voice with one speaker, the exporter gives the name of the missing input to the first weight.
  if (stored == "sid") return "enc_p.emb.weight";
  if (stored.starts_with("onnx::Exp_")) return "dp.flows.0.negated_logs";
  if (stored == "/dp/flows.0/Exp_output_0") return "dp.flows.0.scale";

  static constexpr std::array kModules{"enc_p.", "dp.", "flow.", "dec.", "emb_g."};
  static constexpr auto kNormNames = std::to_array<Replacement>({{".gamma", ".weight"}, {".beta", ".bias"}});
  const bool is_weight = std::ranges::any_of(kModules, [&](const char* module) { return stored.starts_with(module); });
  return is_weight ? replace_parts(stored, kNormNames) : "";
}

// The first half of a gated filter's outputs are its signal and the rest its gate. Each half becomes a layer.
ModelFile with_gated_filters_halved(ModelFile file) {
  std::map<std::string, StoredTensor> halves;
  std::erase_if(file.tensors, [&](const auto& entry) {
    const auto& [name, tensor] = entry;
    if (!name.starts_with("flow.") || name.find(".in_layers.") == std::string::npos || tensor.rows() % 2 != 0)
      return false;
    StoredTensor half = tensor;
    half.shape.front() /= 2;
    half.bytes = tensor.bytes.first(tensor.bytes.size() / 2);
    halves[std::string(name).insert(name.rfind('.'), ".signal")] = half;
    half.bytes = tensor.bytes.last(tensor.bytes.size() / 2);
    halves[std::string(name).insert(name.rfind('.'), ".gate")] = half;
    return true;
  });
  file.tensors.merge(halves);
  return file;
}

}  // namespace

Network load_network(Ops& ops, const ModelFile& stored, Precision precision) {
  const ModelFile file = with_gated_filters_halved(stored);
  const Weights exact(ops, file, Precision::f32, tensor_name);
  const Weights rounded = exact.in(precision);
  require(exact.has("enc_p.proj.weight"), "{} is not a Piper voice: it has no enc_p.proj.weight", file.name);
  const int width = exact.rows("enc_p.proj.weight", 2 * kMaxWidth) / 2;
  require(width > 0 && width % 2 == 0, "{}: the network's width is {}, expected an even one", file.name, width);

  Buffer speakers;
  if (exact.has("emb_g.weight")) {
    speakers = exact.tensor("emb_g.weight", exact.rows("emb_g.weight", kMaxSpeakers), kSpeakerWidth);
  }
  Network network{
      .width = width,
      .speakers = speakers,
      .encoder = {exact["enc_p"], width},
      .durations = {exact["dp"], width, speakers.columns},
      .flow = {rounded["flow"], width, speakers.columns},
      .generator = {rounded["dec"], file, width, speakers.columns},
  };
  exact.require_all_used();
  return network;
}

}  // namespace myna::piper
