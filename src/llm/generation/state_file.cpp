#include "llm/generation/state_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.h"

namespace myna {
namespace {

constexpr std::string_view kStateType = "myna.state";

std::string fingerprint_text(const LanguageNetwork& network) { return fmt::format("{:016x}", network.fingerprint); }
std::string forgotten_key(std::size_t checkpoint) { return fmt::format("state.{}.forgotten", checkpoint); }

// The model's own, without its head's.
const std::vector<PagedGroup>& own_groups(const LanguageNetwork& network) {
  return network.layer_ends.back().state.groups;
}

// An empty list is left out of the file.
std::vector<int> read_list(const ModelFile& file, const std::string& key, int least, int most) {
  std::vector<int> list;
  if (!file.has(key)) return list;
  for (const std::int64_t value : file.integers(key)) {
    require(value >= least && value <= most, "{} is damaged: {} has {}, expected {} to {}", file.name, key, value,
            least, most);
    list.push_back(static_cast<int>(value));
  }
  return list;
}

void write_list(const std::string& key, std::span<const int> list, GgufMetadata& metadata) {
  if (!list.empty()) metadata[key] = GgufValue::integers({list.begin(), list.end()});
}

StateFile::Checkpoint read_checkpoint(const ModelFile& file, std::size_t index, int length,
                                      const LanguageNetwork& network) {
  StateFile::Checkpoint checkpoint{length, read_list(file, forgotten_key(index), 0, length - 1)};
  const std::vector<PagedGroup>& groups = own_groups(network);
  require(checkpoint.forgotten.size() == groups.size(), "{} is damaged: it has {} groups of layers, expected {}",
          file.name, checkpoint.forgotten.size(), groups.size());
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const PagedForm& form = groups[i].form;
    const int forgotten = checkpoint.forgotten[i];
    const bool is_possible = forgotten <= form.forgettable(length) &&
                             forgotten == form.forgettable(forgotten + (form.is_chunked ? 0 : form.window));
    require(is_possible, "{} is damaged: a text of {} tokens cannot lack its first {}", file.name, length, forgotten);
  }
  checkpoint.forgotten.resize(network.stack.state.groups.size());
  return checkpoint;
}

void require_part(const ModelFile& file, const StateFile::Part& part) {
  const auto found = file.tensors.find(part.name);
  require(found != file.tensors.end() && found->second.rows() == part.rows && found->second.columns() == part.columns &&
              !is_quantized(found->second.type),
          "{} is damaged: it has no tensor {} of {} rows of {} floats", file.name, part.name, part.rows, part.columns);
}

}  // namespace

bool StateFile::is_one(const ModelFile& file) {
  const auto type = file.metadata.find("general.type");
  return type != file.metadata.end() && type->second == ModelFile::Value(std::string(kStateType));
}

StateFile StateFile::read(const ModelFile& file, const LanguageNetwork& network) {
  require(is_one(file), "{} is not a state that Myna has saved", file.name);
  require(file.integer("state.version") == kVersion,
          "{} is a saved state of version {}, but this Myna reads version {}", file.name, file.integer("state.version"),
          kVersion);
  require(file.string("state.model") == fingerprint_text(network),
          "{} was saved with another model, or with other adapters or control vectors", file.name);
  StateFile state{.notes = file.string("state.notes")};
  if (network.later) return state;

  state.tokens = read_list(file, "state.tokens", 0, network.vocabulary_size() - 1);
  const auto count = static_cast<int>(state.tokens.size());
  if (file.has("state.adapter_scales")) {
    for (const double scale : file.numbers("state.adapter_scales"))
      state.adapter_scales.push_back(static_cast<float>(std::clamp(scale, -1e30, 1e30)));
  }
  const std::vector<int> lengths = read_list(file, "state.lengths", 1, count);
  require(lengths.size() <= kMostCheckpoints && (lengths.empty() ? 0 : lengths.front()) == count &&
              std::ranges::adjacent_find(lengths, std::less_equal()) == lengths.end(),
          "{} is damaged: its state.lengths do not fit its {} tokens", file.name, count);
  for (const int length : lengths)
    state.checkpoints.push_back(read_checkpoint(file, state.checkpoints.size(), length, network));
  for (const Part& part : state.parts(network)) {
    if (!part.is_of_head) require_part(file, part);
  }
  return state;
}

GgufMetadata StateFile::metadata(const LanguageNetwork& network) const {
  GgufMetadata keys{{"general.architecture", GgufValue::text("myna-state")},
                    {"general.type", GgufValue::text(kStateType)},
                    {"state.version", GgufValue::count(kVersion)},
                    {"state.model", GgufValue::text(fingerprint_text(network))},
                    {"state.notes", GgufValue::text(notes)}};
  write_list("state.tokens", tokens, keys);
  if (!adapter_scales.empty())
    keys["state.adapter_scales"] = GgufValue::numbers({adapter_scales.begin(), adapter_scales.end()});
  std::vector<int> lengths;
  for (const Checkpoint& checkpoint : checkpoints) {
    write_list(forgotten_key(lengths.size()), std::span(checkpoint.forgotten).first(own_groups(network).size()), keys);
    lengths.push_back(checkpoint.length);
  }
  write_list("state.lengths", lengths, keys);
  return keys;
}

bool StateFile::shares_pages(int checkpoint, int group) const {
  return checkpoint > 0 && checkpoints[checkpoint].forgotten[group] == checkpoints.front().forgotten[group];
}

std::vector<StateFile::Part> StateFile::parts(const LanguageNetwork& network) const {
  const StateLayout& layout = network.stack.state;
  std::vector<Part> all;
  for (int index = 0; index < std::ssize(checkpoints); ++index) {
    for (int group = 0; group < std::ssize(layout.groups); ++group) {
      if (shares_pages(index, group)) continue;
      const auto& [form, layers] = layout.groups[group];
      const int own_layers = group < std::ssize(own_groups(network)) ? own_groups(network)[group].layers : 0;
      for (int layer = 0; layer < layers; ++layer) {
        all.push_back({.name = fmt::format("{}.group.{}.layer.{}", index, group, layer),
                       .checkpoint = index,
                       .slot = {group, layer},
                       .rows = checkpoints[index].length - checkpoints[index].forgotten[group],
                       .columns = form.heads * (form.key_size + form.value_size),
                       .is_of_head = layer >= own_layers});
      }
    }
    if (layout.recurrent_floats > 0)
      all.push_back({fmt::format("{}.recurrent", index), index, {Part::kRecurrent}, 1, layout.recurrent_floats});
  }
  return all;
}

}  // namespace myna
