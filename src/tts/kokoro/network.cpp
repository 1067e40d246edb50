#include "tts/kokoro/network.h"

#include <array>
#include <string>

#include "core/error.h"

namespace myna::kokoro {
namespace {

std::string tensor_name(const std::string& stored) {
  // The weights that are named after their nodes lack the predictor in their path.
  static constexpr auto kReplacements = std::to_array<Replacement>({{"encoder.F0.", "encoder.predictor.F0."},
                                                                    {"encoder.N.", "encoder.predictor.N."},
                                                                    {"encoder.shared.", "encoder.predictor.shared."},
                                                                    {"decoder.decoder.", "decoder."},
                                                                    {".gamma", ".weight"},
                                                                    {".beta", ".bias"}});
  const bool is_weight = stored.starts_with("encoder.") || stored.starts_with("decoder.");
  return is_weight ? replace_parts(stored, kReplacements) : "";
}

}  // namespace

bool is_kokoro(const ModelFile& file) { return file.tensors.contains("encoder.bert_encoder.bias"); }

Network load_network(Ops& ops, const ModelFile& file, Precision precision) {
  const Weights exact(ops, file, Precision::f32, tensor_name);
  const Weights rounded = exact.in(precision);
  require(exact.has("encoder.bert_encoder.weight"),
          "{} is a quantized Kokoro, expected onnx/model.onnx, which Myna rounds as it loads", file.name);
  const int width = exact.rows("encoder.bert_encoder.bias", kMaxWidth);
  require(width % 8 == 0, "{}: the network's width is {}, expected a multiple of 8", file.name, width);

  const Weights generator = rounded["decoder.generator"];
  Network network{.durations = {exact["encoder"], kSymbols, width},
                  .contours = {rounded["encoder.predictor"], width},
                  .text_encoder = {rounded["encoder.text_encoder"], kSymbols, width},
                  .decoder = {rounded["decoder"], width},
                  .source = HarmonicSource(generator["m_source"]),
                  .vocoder = {generator, width}};
  generator.ignore("stft.");
  exact.require_all_used();
  exact.release_file();
  return network;
}

}  // namespace myna::kokoro
