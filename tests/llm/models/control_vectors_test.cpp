#include "core/files.h"
#include "llm/generation/tiny_generator.h"
#include "support/formula_tensors.h"

namespace myna::test {
namespace {

class ControlVector : public testing::Test {
 protected:
  // Directions of the tiny models' width, in which each value is `value`.
  ControlVectors::File write(const std::string& name, const std::map<std::string, double>& values, float scale,
                             int width = 64) const {
    nlohmann::json recipes;
    for (const auto& [tensor, value] : values) recipes[tensor] = {value, 0, width};
    write_file_atomically(folder / name, gguf_file({}, FormulaTensors(recipes).tensors));
    return {folder / name, scale};
  }

  std::vector<float> logits(const ControlVectors& control, int ranks = 1) {
    options.control = control;
    options.part = {};
    ThreadRanks others(ranks, folder.path(), options);
    LoadOptions own = options;
    own.part = first_part(*ops, folder.path(), options, others.first());
    const LanguageNetwork network = load_language_network(*ops, folder.path(), own);
    return Text(*ops, network).feed(std::array{3, 1, 4, 1, 5});
  }

  // Without control vectors, but with that much more in the bias that ends each of those layers.
  std::vector<float> logits_with_biases(const std::map<int, double>& added) {
    nlohmann::json tensors = record["tensors"];
    for (const auto& [layer, value] : added) {
      nlohmann::json& centre = tensors.at(fmt::format("model.layers.{}.mlp.down_proj.bias", layer))[0];
      centre = centre.get<double>() + value;
    }
    write_safetensors(folder / "model.safetensors", tensors);
    return logits({});
  }

  std::unique_ptr<Ops> ops = make_cpu_ops({.threads = 1});
  TemporaryFolder folder;
  const nlohmann::json& record = from_transformers()["cases"]["llama"];
  LoadOptions options = write_folder_case(folder.path(), record, "new");
};

TEST_F(ControlVector, IsAddedAfterItsLayersInAnyPartOfAModel) {
  ControlVectors control{
      {write("a", {{"direction.0", 0.5}, {"direction.1", 1}}, 2), write("b", {{"direction.1", 3}}, -1)}};
  const std::vector<float> steered = logits(control);
  EXPECT_EQ(logits(control, 3), steered);
  control.layers = {1, 1};
  const std::vector<float> in_range = logits(control);
  EXPECT_GT(relative_error(in_range, logits({})), 0.1);
  EXPECT_LT(relative_error(steered, logits_with_biases({{0, 1}, {1, -1}})), 1e-5);
  EXPECT_LT(relative_error(in_range, logits_with_biases({{1, -1}})), 1e-5);
}

TEST_F(ControlVector, OfAnotherModelIsRefused) {
  EXPECT_ERROR(logits({{write("a", {{"direction.1", 1}}, 1, 32)}}), "direction.1 is [32], expected [64]");
  EXPECT_ERROR(logits({{write("a", {{"direction.1", 1}, {"direction.9", 1}}, 1)}}), "direction.9");
  EXPECT_ERROR(logits({{write("a", {{"weight", 1}}, 1)}}), "expected only a control vector's directions");
  EXPECT_ERROR(logits({{write("a", {{"direction.1", 1e38}}, 100)}}), "not a number");
  EXPECT_ERROR(logits({{write("a", {{"direction.1", 1}}, 1)}, {0, 0}}), "no direction for any layer that is asked for");
}

}  // namespace
}  // namespace myna::test
