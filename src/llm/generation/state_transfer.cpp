#include "llm/generation/state_transfer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "blocks/block.h"
#include "blocks/encode.h"
#include "core/error.h"

namespace myna {
namespace {

constexpr float kLargestF16 = 65504;

bool holds_state(const std::filesystem::path& path) {
  try {
    return StateFile::is_one(open_model_file(path));
  } catch (const Error&) {
    return false;
  }
}

std::pair<Tensor, Tensor> keys_and_values(Tensor rows, const CacheShape& shape) {
  return {rows.slice_columns(0, shape.width()), rows.slice_columns(shape.width(), shape.value_width())};
}

}  // namespace

void require_place_for_state(const std::filesystem::path& path) {
  std::error_code unknown;
  const bool has_contents = is_regular_file(path, unknown) && file_size(path, unknown) > 0;
  require(!has_contents || holds_state(path), "{} is not a saved state, so it is not overwritten", path.string());
  const AtomicFile trial(path, 0);
}

void PartCursor::advance() {
  row_ += kChunkRows;
  if (row_ < part().rows) return;
  row_ = 0;
  ++index_;
}

StateSaver::StateSaver(Ops& ops, const LanguageNetwork& network, const PrefixCache& prefixes, int owner,
                       const std::filesystem::path& path, std::string notes)
    : ops_(ops) {
  require_place_for_state(path);
  PrefixCache::Text text = network.later ? PrefixCache::Text() : prefixes.latest(owner);
  states_ = std::move(text.states);
  states_.resize(std::min<std::size_t>(states_.size(), StateFile::kMostCheckpoints));
  contents_ = {.tokens = std::move(text.tokens), .adapter_scales = text.key.adapter_scales, .notes = std::move(notes)};
  for (const SequenceState& state : states_) {
    StateFile::Checkpoint& checkpoint = contents_.checkpoints.emplace_back(StateFile::Checkpoint{state.length()});
    for (const SequenceState::Group& group : state.groups()) checkpoint.forgotten.push_back(group.forgotten);
  }

  const std::vector<StateFile::Part> parts = contents_.parts(network);
  std::vector<TensorHeader> headers;
  headers.reserve(parts.size());
  for (const StateFile::Part& part : parts) headers.push_back({part.name, type_of(part), {part.rows, part.columns}});
  writer_.emplace(path, gguf_layout(contents_.metadata(network), headers));
  cursor_ = PartCursor(parts);
}

// The smallest type that loses nothing. A cache in integers has scales, whose products need more than 16 bits.
ElementType StateSaver::type_of(const StateFile::Part& part) const {
  if (part.slot.group == StateFile::Part::kRecurrent) return ElementType::f32;
  const CacheType type = states_.front().groups()[part.slot.group].pages.cache().layer(0).shape.type;
  return type == CacheType::f16 ? ElementType::f16 : ElementType::f32;
}

bool StateSaver::step() {
  if (cursor_.at_end()) {
    writer_.value().commit();
    return false;
  }
  const StateFile::Part& part = cursor_.part();
  const SequenceState& state = states_[part.checkpoint];
  if (part.slot.group == StateFile::Part::kRecurrent) {
    ops_.download(state.recurrent()->values, values_);
  } else {
    const ScratchScope scratch(ops_);
    const KvSequence& pages = state.groups()[part.slot.group].pages;
    const CacheLayer layer = pages.cache().layer(part.slot.layer);
    const Tensor rows = ops_.temporary(cursor_.chunk().rows, part.columns);
    const auto [keys, values] = keys_and_values(rows, layer.shape);
    ops_.read_cache(layer, ops_.upload_table(pages.pages().subspan(cursor_.chunk().first_row / kPageTokens)), keys,
                    values);
    ops_.download(rows, values_);
  }
  bytes_.resize(byte_count(type_of(part), std::ssize(values_)));
  encode_values(type_of(part), values_, bytes_.data());
  writer_.value().write(bytes_);
  cursor_.advance();
  return true;
}

StateLoader::StateLoader(Ops& ops, const LanguageNetwork& network, PrefixCache& prefixes, int owner, ModelFile file)
    : ops_(ops),
      prefixes_(prefixes),
      owner_(owner),
      file_(std::move(file)),
      contents_(StateFile::read(file_, network)),
      recurrent_(contents_.checkpoints.size()),
      has_room_(take_pages()),
      cursor_(contents_.parts(network)) {}

// Checkpoints for which there is no room are dropped.
bool StateLoader::take_pages() {
  for (int index = 0; index < std::ssize(contents_.checkpoints); ++index) {
    const auto& [length, forgotten] = contents_.checkpoints[index];
    std::vector<SequenceState::Group> groups = prefixes_.empty_state().groups();
    for (int group = 0; group < std::ssize(groups); ++group) {
      KvSequence& pages = groups[group].pages;
      const int held = length - (groups[group].forgotten = forgotten[group]);
      if (contents_.shares_pages(index, group)) {
        pages = groups_.front()[group].pages;
        pages.truncate(held);
      } else if (held <= pages.cache().layer(0).shape.pages * kPageTokens && prefixes_.make_room(pages, held)) {
        pages.extend(ops_, held);
      } else {
        contents_.checkpoints.resize(index);
        return index > 0;
      }
    }
    groups_.push_back(std::move(groups));
  }
  return true;
}

bool StateLoader::step() {
  if (cursor_.at_end()) {
    finish();
    return false;
  }
  const StateFile::Part& part = cursor_.part();
  const RowRange chunk = cursor_.chunk();
  if (part.slot.group == StateFile::Part::kRecurrent) {
    read_chunk(part, chunk, std::numeric_limits<float>::max());
    recurrent_[part.checkpoint] = values_;
  } else {
    const ScratchScope scratch(ops_);
    const KvSequence& pages = groups_[part.checkpoint][part.slot.group].pages;
    const CacheLayer layer = pages.cache().layer(part.slot.layer);
    read_chunk(part, chunk, layer.shape.type == CacheType::f32 ? std::numeric_limits<float>::max() : kLargestF16);
    const auto [keys, values] = keys_and_values(ops_.upload(values_, part.columns), layer.shape);
    const std::array sequence{PagedSequence{.rows = chunk.rows, .length = chunk.first_row + chunk.rows}};
    ops_.write_cache(keys, values, layer,
                     {ops_.upload_table(sequence), ops_.upload_table(pages.pages()), pages.length()});
  }
  cursor_.advance();
  return true;
}

// A value that the cache cannot hold would stay in its page as an infinity, and could reach the page's next text.
void StateLoader::read_chunk(const StateFile::Part& part, RowRange chunk, float limit) {
  values_.assign(static_cast<std::size_t>(chunk.rows) * part.columns, 0);
  const auto found = file_.tensors.find(part.name);
  if (found == file_.tensors.end()) return;
  const StoredTensor& tensor = found->second;
  if (tensor.rows() != part.rows || tensor.columns() != part.columns || is_quantized(tensor.type)) return;
  decode_values(tensor.type, tensor.row(chunk.first_row), values_);
  file_.release({.bytes = {tensor.row(chunk.first_row), tensor.row(chunk.first_row + chunk.rows)}});
  require(std::ranges::all_of(values_, [limit](float value) { return std::abs(value) <= limit; }),
          "{} is damaged: {} has a value that is too large or not a number", file_.name, part.name);
}

void StateLoader::finish() {
  require_unchanged(file_.storage);
  for (auto index = static_cast<int>(groups_.size()) - 1; index >= 0; --index) {
    const ScratchScope scratch(ops_);
    const std::vector<float>& values = recurrent_[index];
    const Tensor recurrent = values.empty() ? Tensor() : ops_.upload(values, static_cast<int>(values.size()));
    prefixes_.save({owner_, contents_.adapter_scales}, contents_.tokens,
                   prefixes_.empty_state().assembled(ops_, contents_.checkpoints[index].length,
                                                     std::move(groups_[index]), recurrent));
  }
}

}  // namespace myna
