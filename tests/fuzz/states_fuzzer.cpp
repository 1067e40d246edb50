// Saved states, for a model with a window, full attention, a head's layer and a recurrent state.

#include "llm/generation/state_file.h"
#include "target.h"

namespace myna::fuzz {
namespace {

LanguageNetwork stand_in() {
  LanguageNetwork network;
  const auto output = std::make_shared<PackedMatrix>();
  output->outputs = 100;
  network.output = {output};
  StateLayout& layout = network.stack.state;
  layout = {{{{.heads = 1, .key_size = 1, .window = 2}, 1}, {{.heads = 1, .key_size = 1}, 1}}, 2, true};
  network.layer_ends = {{.state = layout}};
  ++layout.groups.back().layers;
  return network;
}

}  // namespace

void try_input(std::string_view input) {
  static const LanguageNetwork network = stand_in();
  succeeds([&] {
    const ModelFile file = parse_model_file(std::as_bytes(std::span(input)), "state");
    const StateFile state = StateFile::read(file, network);
    for (const StateFile::Checkpoint& checkpoint : state.checkpoints) {
      check(checkpoint.length <= std::ssize(state.tokens), "a checkpoint has its tokens");
      check(checkpoint.forgotten[0] % PagedForm::kForgetStep == 0 && checkpoint.forgotten[1] == 0,
            "only a window forgets, and in whole steps");
    }
    for (const StateFile::Part& part : state.parts(network)) {
      check(part.rows > 0, "a part has rows");
      check(part.is_of_head || file.tensors.at(part.name).size() == part.rows * part.columns, "a part has its values");
    }
    state.metadata(network);
  });
}

}  // namespace myna::fuzz
